package product

import (
	"os"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestCheckDecidesWhatIsOK(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("sum.txt", "5\n", "test.sh", "grep -qx 4 sum.txt || { echo FAIL: want 4; exit 1; }\n")

	liar := model.Script(kit.Reply{Text: "All tests pass.", Repeat: true})
	id := c.Start(liar, "--check", "sh test.sh", "--rounds", "2")
	assert.Contains(t, c.Run(1, "wait", id).Stdout, "failed (check)", "FAIL: want 4", "changed: nothing")
	task := c.AwaitEnd(api.Failed, id)
	assert.Equal(t, "check", *task.Check, api.Check{Command: "sh test.sh", ExitCode: 1, Output: "FAIL: want 4"})
	assert.Equal(t, "model calls", liar.Calls(), 2)

	// Queued text waits for the check to pass.
	gate := make(chan struct{})
	fixer := model.Script(kit.Reply{Text: "Done.", Gate: gate}, kit.Bash("echo 4 >sum.txt"), kit.Say("Fixed."), kit.Say("And more."))
	id = c.Start(fixer, "--check", "sh test.sh")
	c.Run(0, "send", id, "next thing", "--queue")
	close(gate)
	assert.Equal(t, "history", harness.Statuses(c.AwaitEnd(api.OK, id).History), []api.Status{api.Failed, api.OK, api.OK})
	assert.Contains(t, fixer.Requests()[1].Last("user"), "FAIL: want 4")
	assert.Equal(t, "the queued text", fixer.Requests()[3].Last("user"), "next thing")

	c.Write("sum.txt", "5\n")
	out := c.Run(0, "--prompt", runsCommand("echo true >test.sh").Prompt, "--check", "sh test.sh", "--wait").Stdout
	assert.Contains(t, out, "check: sh test.sh (exit 0)\nchanged: M test.sh +1 -1\n")
	assert.Contains(t, c.Run(0, "diff", strings.Fields(out)[1]).Stdout, "+true")
}

func TestACheckEndsWithItsCommandAndCanBeStopped(t *testing.T) {
	t.Parallel()
	c := shared(t)
	answers := model.Script(kit.Reply{Text: "done", Repeat: true})
	command, pid := harness.SleepCommand(t)
	c.RunToEnd(api.OK, answers, "--check", command+" & echo started")
	harness.Signal(t, pid(), os.Kill)

	// Stopped, it must not count as passed, whatever it then exits with.
	command, pid = harness.SleepCommand(t)
	id := c.Start(answers, "--check", "trap 'exit 0' TERM; "+command+" & wait")
	sleep := pid()
	assert.Contains(t, c.Run(0, "status", id).Stdout, "running", "check trap")
	c.Run(0, "cancel", id)
	assert.Equal(t, "the check still runs", harness.Alive(sleep), false)
	assert.Equal(t, "exit code", c.AwaitEnd(api.Cancelled, id).Check.ExitCode, -1)

	command, pid = harness.SleepCommand(t)
	second := t.TempDir() + "/second"
	id = c.Start(answers, "--check", "test -e "+second+" || "+command)
	sleep = pid()
	c.Write(second, "")
	task := c.Task(0, "send", id, "again", "--wait")
	assert.Equal(t, "history, and the check still runs", []any{harness.Statuses(task.History), harness.Alive(sleep)}, []any{[]api.Status{api.Interrupted, api.OK}, false})

	task = c.RunToEnd(api.Failed, answers, "--check", "trap 'exit 0' TERM; sleep 300 & wait", "--rounds", "1", "--timeout", c.ShortTimeout())
	harness.FailedWith(t, task, api.KindCheck)
	assert.Contains(t, string(task.Error), "did not finish")
}

func TestRecoveryRunsTheCheckThatACrashCutShort(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo()
	command, pid := harness.SleepCommand(t)
	second := t.TempDir() + "/second"
	script := runsCommand("echo work >work.txt")
	id := c.Start(script, "--worktree", "--rounds", "1", "--check", "test -e "+second+" && exit 9; "+command)
	sleep := pid()
	_, _, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, sleep)
	assert.Contains(t, c.Run(2, "apply", id).Stderr, "de-run recover")
	c.Write(second, "")
	c.Run(0, "recover")
	task := c.AwaitEnd(api.Failed, id)
	assert.Equal(t, "check, changed and calls", []int{task.Check.ExitCode, len(task.Changed), script.Calls()}, []int{9, 1, 2})
}

func TestSchemaGivesJSONOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	c := shared(t)
	schema := c.Write(t.TempDir()+"/schema.json", `{"type": "object", "required": ["bugs"], "properties": {"bugs": {"type": "integer"}}}`)
	wrapped := model.Script(kit.Say("Here it is [1]:\n```json\n{\n  \"bugs\": 2, \"注\": \"<a>\"\n}\n```\nAnything else?"))
	id := c.RunToEnd(api.OK, wrapped, "--schema", schema).TaskID
	assert.Equal(t, "raw", c.Run(0, "result", id, "--raw").Stdout, `{"bugs":2,"注":"<a>"}`+"\n")
	assert.Contains(t, wrapped.Requests()[0].Last("user"), `"required":["bugs"]`)

	repaired := model.Script(kit.Say(`{"bugs": "two"}`), kit.Say(`{"bugs": 2}`))
	task := c.RunToEnd(api.OK, repaired, "--schema", schema, "--check", "true")
	assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.Incomplete, api.OK})
	assert.Equal(t, "checks", []bool{task.History[0].Check != nil, task.History[1].Check != nil}, []bool{false, true})
	assert.Contains(t, repaired.Requests()[1].Last("user"), "integer")

	wrong := model.Script(kit.Reply{Text: `{"bugs": "two"}`, Repeat: true})
	task = c.RunToEnd(api.Incomplete, wrong, "--schema", schema)
	harness.FailedWith(t, task, api.KindSchema)
	assert.Equal(t, "calls and output", []any{wrong.Calls(), string(task.Output)}, []any{2, "null"})
	out := c.Run(1, "result", task.TaskID, "--raw")
	assert.Equal(t, "raw", out.Stdout, "")
	assert.Contains(t, out.Stderr, "schema")
}
