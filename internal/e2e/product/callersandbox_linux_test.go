package product

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

const (
	codexRule     = `prefix_rule(pattern=["de-run"], decision="allow")`
	claudeSetting = `"sandbox": {"excludedCommands": ["de-run *"]}`
	wouldDie      = "would kill the work when the command ends"
)

// inNamespace runs each command in a PID namespace of its own, whose first process has the name.
func inNamespace(c harness.Caller, firstProcess string) harness.Caller {
	c.T.Helper()
	wrapper := filepath.Join(c.T.TempDir(), "de-run")
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' '%s' '%s' \"$@\"\n", c.Helper("namespace"), firstProcess, c.Program)
	assert.NoError(c.T, kit.WriteProgram(wrapper, script))
	return c.Using(wrapper)
}

// runInOneNamespace runs a shell script, in which $0 is de-run.
func runInOneNamespace(c harness.Caller, firstProcess string, code int, script string, args ...string) harness.Output {
	c.T.Helper()
	return inNamespace(c.Using("/bin/sh"), firstProcess).Run(code, append([]string{"-c", script, c.Program}, args...)...)
}

func TestADetachedStartThatWouldDieIsRefused(t *testing.T) {
	t.Parallel()
	c := private(t)
	script := model.Script(kit.Say("never"))
	for _, sandbox := range []struct{ firstProcess, variable, setting, file string }{
		{"codex", "A=1", codexRule, "~/.codex/rules/de-run.rules"},
		{"codex", "CODEX_HOME=/elsewhere", codexRule, "/elsewhere/rules/de-run.rules"},
		{"bwrap", "CLAUDECODE=1", claudeSetting, "~/.claude/settings.json"},
		{"unheard-of", "A=1", "exempt de-run", "de-run mcp"},
		{"-", "A=1", "exempt de-run", "In a container"},
	} {
		inside := inNamespace(c, sandbox.firstProcess).WithEnv(sandbox.variable)
		failure := harness.RunJSON[api.Failure](inside, 2, "--prompt", script.Prompt)
		assert.Contains(t, failure.Error, wouldDie)
		assert.Contains(t, failure.ErrorHint, "--wait", sandbox.setting, sandbox.file, "full rights")
	}
	assert.Equal(t, "a state folder was made", c.Exists(c.Home.State()), false)

	codex := inNamespace(c, "codex")
	assert.Contains(t, codex.Run(1, "doctor").Stdout, "only with --wait", codexRule, "full rights")
	assert.Contains(t, codex.WithEnv("DE_RUN_LANG=zh").Run(2, "--prompt", "x").Stderr, codexRule, "全部权限")
	// The first start leaves a supervisor in the namespace, which must refuse the second.
	twoStarts := runInOneNamespace(c, "codex", 2, `"$0" --prompt "$1" --wait && "$0" --prompt "$2"`, model.Script(kit.Say("waited for")).Prompt, script.Prompt)
	assert.Contains(t, twoStarts.Stdout, "waited for")
	assert.Contains(t, twoStarts.Stderr, wouldDie, codexRule)
	assert.Equal(t, "calls", script.Calls(), 0)
}

func TestAContainerTakesDetachedTasks(t *testing.T) {
	t.Parallel()
	const startThenWait = `"$0" --prompt "$1" --name "$2" && "$0" wait "$2"`
	c := private(t)
	prompt := model.Script(kit.Reply{Text: "outlived its start", Repeat: true}).Prompt
	underInit := runInOneNamespace(c, "tini", 0, startThenWait, prompt, "first")
	assert.Contains(t, underInit.Stdout, "outlived its start")
	assert.Lacks(t, underInit.Stderr, "sandbox")
	saidToLast := runInOneNamespace(c.WithEnv("DE_RUN_LASTING_SANDBOX=1"), "bwrap", 0, startThenWait, prompt, "second")
	assert.Contains(t, saidToLast.Stdout, "outlived its start")
}

func TestASupervisorOutsideTakesASandboxesDetachedTasks(t *testing.T) {
	t.Parallel()
	c := private(t)
	old := c.AtVersion("v1.0.0")
	engine, _, supervisor := c.PIDsBehind(old.RunToEnd(api.OK, model.Script(kit.Say("warm"))).TaskID)
	// A newer caller would have the idle supervisor make way, if it were free.
	inside := inNamespace(c.AtVersion("v1.1.0"), "codex")
	gate := make(chan struct{})
	id := inside.Start(model.Script(kit.Reply{Text: "one", Gate: gate}, kit.Say("two")))
	assert.Contains(t, inside.Run(124, "wait", id, "--timeout", "0").Stdout, "the tasks go on")
	close(gate)
	inside.AwaitEnd(api.OK, id)
	inside.Run(0, "send", id, "more")
	assert.Equal(t, "answer", inside.AwaitEnd(api.OK, id).Answer, "two")
	assert.Contains(t, inside.Run(0, "doctor").Stdout, "the supervisor is outside", codexRule)
	assert.Equal(t, "the first supervisor and engine run", []bool{harness.Alive(supervisor), harness.Alive(engine)}, []bool{true, true})

	sameBuild := inNamespace(old, "bwrap").RunToEnd(api.OK, model.Script(kit.Say("shared")))
	assert.Equal(t, "the engine of a sandboxed caller", c.EnginePID(sameBuild.TaskID), engine)
}

func TestAWaitThatEndsEarlyInASandboxSaysWhatBecomesOfTheTask(t *testing.T) {
	t.Parallel()
	c := private(t)
	inside := inNamespace(c, "codex")
	script := model.Script(kit.Reply{Text: "done", Repeat: true})
	id := inside.Task(0, "--prompt", script.Prompt, "--wait").TaskID
	stalling := model.Script(kit.Reply{Stall: true, Repeat: true})
	expired := inside.Run(124, "--prompt", stalling.Prompt, "--wait", "--wait-timeout", "0")
	assert.Contains(t, expired.Stdout, "do not go on", "orphaned", "next: de-run recover run_")
	assert.Lacks(t, expired.Stdout, "de-run wait")

	// The check holds the task until the test lets it pass, so the wait must run out first.
	late := inside.Snapshot(124, "--prompt", script.Prompt, "--check", "until test -e pass; do sleep 0.05; done", "--wait", "--wait-timeout", "0")
	assert.Contains(t, strings.Join(late.Warnings, "\n"), "do not go on")
	orphan := late.Tasks[0].TaskID
	assert.Equal(t, "status", c.Task(0, "status", orphan).Status, api.Orphaned)
	for _, args := range [][]string{{"recover", orphan}, {"recover"}, {"send", id, "more"}, {"send", id, "more", "--queue"}, {"answer", id, "--allow"}, {"retry", orphan}} {
		assert.Contains(t, inside.Run(2, args...).Stderr, wouldDie, codexRule)
	}
	c.Write("pass", "")
	// Whether the prompt had gone out decides whether recover alone finishes the task.
	assert.Lacks(t, inside.Try("recover", late.RunID, "--wait").Stdout, "orphaned")
	assert.Equal(t, "answer", inside.Task(0, "send", orphan, "continue", "--wait").Answer, "done")
}

func TestAnAskInASandboxIsAnsweredWithWait(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("opencode.json", `{"permission": {"bash": "ask"}}`)
	script := model.Script(kit.Bash("touch made"), kit.Say("allowed and done"))
	const steps = `"$0" --prompt "$1" --name asker --ask --wait; "$0" answer asker --allow; "$0" answer asker --allow --wait`
	out := runInOneNamespace(c, "codex", 0, steps, script.Prompt)
	assert.Contains(t, out.Stderr, "do not go on", wouldDie)
	assert.Contains(t, out.Stdout, "allowed and done")
}

func TestASandboxedSupervisorWorksForNoOtherCaller(t *testing.T) {
	t.Parallel()
	c := private(t)
	ended := c.RunToEnd(api.OK, model.Script(kit.Say("ended"))).TaskID
	c.Run(0, "shutdown")
	gate := make(chan struct{})
	own := model.Script(kit.Reply{Text: "the owner's", Gate: gate})
	var printed bytes.Buffer
	owner := inNamespace(c, "codex").Command("--prompt", own.Prompt, "--wait")
	owner.Stdout = &printed
	assert.NoError(t, owner.Start())
	harness.AwaitCalls(t, own, 1)

	other := model.Script(kit.Say("the other's"))
	for _, args := range [][]string{{"--prompt", other.Prompt}, {"--prompt", other.Prompt, "--wait"}, {"send", ended, "more"}, {"models"}, {"clean"}} {
		assert.Contains(t, c.Run(2, args...).Stderr, "another command's sandbox", "list --active")
	}
	assert.Contains(t, inNamespace(c, "codex").Run(2, "--prompt", other.Prompt, "--wait").Stderr, "another command's sandbox", codexRule)
	assert.Contains(t, c.Run(1, "doctor").Stdout, "another command's")
	close(gate)
	assert.NoError(t, owner.Wait())
	assert.Contains(t, printed.String(), "the owner's")
	assert.Equal(t, "calls", other.Calls(), 0)
	c.RunToEnd(api.OK, other)
}

func TestMCPWorksInASandboxAndItsIdleSupervisorMakesWay(t *testing.T) {
	t.Parallel()
	c := private(t)
	server := overMCP(inNamespace(c, "bwrap"))
	started := server.startTasks(toolArgs{"prompt": model.Script(kit.Say("over MCP")).Prompt})
	assert.Contains(t, started.shown, "kills them if this command or MCP server ends")
	assert.Contains(t, server.await(false, started.RunID).shown, "over MCP")
	stalled := server.startTasks(toolArgs{"prompt": model.Script(kit.Reply{Stall: true}).Prompt})
	c.Run(0, "cancel", stalled.RunID)

	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "outlived the server", Gate: gate})
	id := c.Start(script)
	harness.AwaitCalls(t, script, 1)
	assert.NoError(t, server.session.Close())
	close(gate)
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "outlived the server")
}

// On macOS a sandbox is inherited and ends nothing. Its harness's variable is all that tells of it, on any system.
func TestAnInheritedSandboxKeepsItsTasksAndTakesNoOthers(t *testing.T) {
	t.Parallel()
	c := private(t)
	inside := c.WithEnv("CODEX_SANDBOX=seatbelt", "CODEX_SESSION_ID=one")
	prompt := model.Script(kit.Reply{Stall: true, Repeat: true}).Prompt
	first := inside.Snapshot(0, "--prompt", prompt)
	assert.Contains(t, strings.Join(first.Warnings, "\n"), "inside this command's sandbox")
	second := inside.Snapshot(0, "--prompt", prompt)
	for _, outsider := range []harness.Caller{c, inside.WithEnv("CODEX_SESSION_ID=two")} {
		assert.Contains(t, outsider.Run(2, "--prompt", prompt).Stderr, "another command's sandbox")
	}
	inside.Run(0, "cancel", first.RunID)
	inside.Run(0, "cancel", second.RunID)
	script := model.Script(kit.Bash("env"), kit.Say("free"))
	c.RunToEnd(api.OK, script)
	assert.Lacks(t, script.Requests()[1].Last("tool"), "SANDBOX")
}

func TestASandboxCannotProveThatWorkOutsideItHasStopped(t *testing.T) {
	t.Parallel()
	c := private(t)
	script := model.Script(kit.Reply{Stall: true})
	id := c.Start(script)
	harness.AwaitCalls(t, script, 1)
	_, _, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor)
	out := inNamespace(c, "codex").Run(1, "recover", id, "--wait")
	assert.Contains(t, out.Stdout+out.Stderr, "orphaned", "outside the sandbox")
	c.Run(0, "recover", id)
}

func TestDoctorFailsAStateFolderThatCannotBeMade(t *testing.T) {
	t.Parallel()
	c := private(t)
	// Not even root can make a folder in /proc.
	unmakable := c.WithEnv("DE_RUN_HOME=/proc/absent/state")
	state := harness.RunJSON[api.Diagnosis](unmakable, 1, "doctor").Checks[1]
	assert.Equal(t, "the check", []any{state.Name, state.OK}, []any{"state", false})
	assert.Contains(t, inNamespace(unmakable, "codex").Run(2, "--prompt", "x", "--wait").Stderr, "cannot start the supervisor", codexRule)
	inSandbox := inNamespace(unmakable, "codex").Run(1, "doctor").Stdout
	assert.Contains(t, inSandbox, "cannot write to /proc/absent/state", codexRule)
	assert.Lacks(t, inSandbox, "--wait", "allow writes")
	// The flag names de-run's own sandbox, of which doctor always tells.
	assert.Lacks(t, strings.ReplaceAll(c.Run(0, "doctor").Stdout, "--sandbox", ""), "sandbox")
}
