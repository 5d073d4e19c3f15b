package product

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestNoDeviceWithholdsDevEcosDeviceTools(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	offered := func(script *kit.Script) []string {
		watched := []string{"build_project", "start_app", "hdc_log", "verify_ui", "save_ui_screenshot", "get_ui_verification_log", "bash"}
		return slices.DeleteFunc(watched, func(name string) bool { return !slices.Contains(script.Requests()[0].Tools, name) })
	}
	child := says("child")
	first := model.Script(kit.Delegate(child.Prompt), kit.Say("done"))
	later := says("again")
	c.Write("tasks.json", fmt.Sprintf(`[{"prompt": %q, "no_device": true}]`, first.Prompt))
	task := c.Task(0, "--tasks", "tasks.json", "--wait")
	c.Run(0, "shutdown")
	c.Run(0, "send", task.TaskID, later.Prompt, "--wait")
	for _, script := range []*kit.Script{first, child, later} {
		assert.Equal(t, "tools", offered(script), []string{"build_project", "bash"})
	}
	assert.Contains(t, later.Requests()[0].Last("system"), "No phone or emulator")

	free := says("hi")
	c.RunToEnd(api.OK, free)
	assert.Equal(t, "tools without the flag", len(offered(free)), 7)
	reader := says("hi")
	c.RunToEnd(api.OK, reader, "--no-device", "--read-only")
	assert.Equal(t, "tools of a reader", offered(reader), []string{})

	assert.Contains(t, c.Run(2, "--prompt", "x", "--no-device", "--session", *task.SessionID).Stderr, "--no-device cannot be used with --session")
	for _, key := range []string{"device", "no_phone", "useEmulator", "hdc", "不用设备"} {
		c.Write("tasks.json", fmt.Sprintf(`[{"prompt": "x", %q: false}]`, key))
		assert.Contains(t, c.Run(2, "--tasks", "tasks.json").Stderr, key)
	}
}

func TestNoDeviceWithholdsChildrenThatWouldNotInheritIt(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	c.set(kit.ReportVersion, "0.1.0")
	script := says("hi")
	c.RunToEnd(api.OK, script, "--no-device")
	assert.Equal(t, "task is offered", slices.Contains(script.Requests()[0].Tools, "task"), false)
}

func TestTasksThatMayShareThePhoneAreWarned(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	c.installStudio("Studio", "true")
	plain := c.InNewDir("plain").Dir
	stalls := kit.InlinePrompt(kit.Reply{Stall: true})
	start := func(flags string) (runID string, isWarned bool) {
		started := c.Snapshot(0, strings.Fields(strings.ReplaceAll(flags, "TASK", "--prompt "+stalls))...)
		warnings := strings.Join(started.Warnings, "\n")
		return started.RunID, strings.Contains(warnings, "--no-device") && strings.Contains(warnings, "--lock phone")
	}
	for _, test := range []struct {
		// earlier is a run that is still live.
		earlier, flags string
		want           bool
	}{
		{flags: "TASK"},
		{flags: "TASK TASK", want: true},
		{flags: "TASK TASK --dir . --dir entry/src", want: true},
		{flags: "TASK TASK --dir . --dir " + plain},
		{flags: "TASK TASK --no-device"},
		{flags: "TASK TASK --read-only"},
		{flags: "TASK TASK --max-parallel 1"},
		{flags: "TASK TASK --lock phone"},
		{flags: "TASK TASK --lock builds=2", want: true},
		{earlier: "TASK --lock Phone=2", flags: "TASK --lock phone"},
		{earlier: "TASK", flags: "TASK", want: true},
		{earlier: "TASK", flags: "TASK --no-device"},
		{earlier: "TASK --no-device", flags: "TASK"},
		{earlier: "TASK --lock phone=1", flags: "TASK --lock phone"},
		{earlier: "TASK --lock database", flags: "TASK --lock phone", want: true},
	} {
		var runIDs []string
		if test.earlier != "" {
			earlier, _ := start(test.earlier)
			runIDs = append(runIDs, earlier)
		}
		runID, isWarned := start(test.flags)
		assert.Equal(t, test.earlier+", then "+test.flags, isWarned, test.want)
		for _, id := range append(runIDs, runID) {
			c.Run(0, "cancel", id)
		}
	}
}
