package product

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestSteeringRefusesWhatNeedsANewRound(t *testing.T) {
	t.Parallel()
	c := shared(t)
	script := model.Script(kit.Say("done"))
	id := c.RunToEnd(api.OK, script).TaskID
	for flag, cause := range map[string]string{"--queue": "--queue", "--sync": "--sync", "--max-steps=3": "a limit"} {
		assert.Contains(t, c.Run(2, "send", id, "x", "--steer", flag).Stderr, "--steer", cause)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(2, "send", id, "x", "--steer", "--queue").Stderr, "不能与 --queue 同用")
	assert.Equal(t, "calls", script.Calls(), 1)
}

func TestSteeringOverMCPLetsACheckFinishAndReportsTheLaterAnswer(t *testing.T) {
	t.Parallel()
	c := shared(t)
	release := filepath.Join(t.TempDir(), "release")
	script := model.Script(kit.Say("early"), kit.Say("late"))
	id := c.Start(script, "--check", "until [ -e "+release+" ]; do sleep 0.05; done")
	c.Await(id, func(task api.Task) bool { return task.Activity != nil && len(task.Activity.Calls) > 0 })

	sent := overMCP(c).callTool(false, "send", toolArgs{"id": id, "prompt": "USE TABS", "steer": true})
	assert.Contains(t, sent.shown, "running", "steered")
	assert.Equal(t, "pending", c.Task(0, "status", id).Pending, []string{"USE TABS"})
	c.Write(release, "")
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "rounds", harness.Statuses(task.History), []api.Status{api.Interrupted, api.OK})
	assert.Equal(t, "the first check", task.History[0].Check.ExitCode, 0)
	assert.Equal(t, "the end", []any{task.Answer, script.TimesShown("USE TABS")}, []any{"late", []int{0, 1}})
}

func TestSteeredTextOutlastsACrashAndIsShownOnce(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"engine", "supervisor"} {
		c := private(t)
		gate := make(chan struct{})
		first := kit.Bash("true")
		first.Gate = gate
		command, sleepPID := harness.SleepCommand(t)
		script := model.Script(first, kit.Bash(command), kit.Say("done"))
		id := c.Start(script)
		harness.AwaitCalls(t, script, 1)
		c.Steer(id, "SEEN")
		close(gate)
		sleepPID()
		c.Await(id, func(task api.Task) bool { return len(task.Pending) == 0 })
		c.Steer(id, "MISSED")

		engine, _, supervisor := c.PIDsBehind(id)
		if victim == "engine" {
			harness.Signal(t, engine, os.Kill)
		} else {
			harness.Signal(t, supervisor, os.Kill)
			assert.Equal(t, "an orphan's pending text", c.AwaitEnd(api.Orphaned, id).Pending, []string{"MISSED"})
			c.Run(0, "recover")
		}
		task := c.AwaitEnd(api.Failed, id)
		assert.Equal(t, victim, []any{task.Pending, task.TotalActions, script.Calls()}, []any{[]string{"MISSED"}, 2, 2})
		assert.Contains(t, c.Run(1, "wait", id).Stdout, "MISSED")

		c.Run(0, "retry", id)
		assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "done")
		assert.Equal(t, victim, [][]int{script.TimesShown("SEEN"), script.TimesShown("MISSED")}, [][]int{{0, 1, 1}, {0, 0, 1}})
	}
}
