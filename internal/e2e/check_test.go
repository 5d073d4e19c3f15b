package e2e

import (
	"os"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestCheckDecidesWhatIsOK(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		c = c.repo("sum.txt", "5\n", "test.sh", "grep -qx 4 sum.txt || { echo FAIL: want 4; exit 1; }\n")

		liar := model.Script(kit.Reply{Text: "All tests pass.", Repeat: true})
		id := c.start(liar, "--check", "sh test.sh", "--rounds", "2")
		contains(t, c.run(1, "wait", id).stdout, "failed (check)", "FAIL: want 4", "changed: nothing")
		task := c.ends(api.Failed, id)
		assert.Equal(t, "check", *task.Check, api.Check{Command: "sh test.sh", ExitCode: 1, Output: "FAIL: want 4"})
		assert.Equal(t, "model calls", liar.Calls(), 2)

		// Queued text waits for the check to pass.
		gate := make(chan struct{})
		fixer := model.Script(kit.Reply{Text: "Done.", Gate: gate}, kit.Bash("echo 4 >sum.txt"), kit.Say("Fixed."), kit.Say("And more."))
		id = c.start(fixer, "--check", "sh test.sh")
		c.run(0, "send", id, "next thing", "--queue")
		close(gate)
		assert.Equal(t, "history", statuses(c.ends(api.OK, id).History), []api.Status{api.Failed, api.OK, api.OK})
		contains(t, fixer.Requests()[1].Last("user"), "FAIL: want 4")
		assert.Equal(t, "the queued text", fixer.Requests()[3].Last("user"), "next thing")

		c.write("sum.txt", "5\n")
		out := c.run(0, "--prompt", does("echo true >test.sh").Prompt, "--check", "sh test.sh", "--wait").stdout
		contains(t, out, "check: sh test.sh (exit 0)\nchanged: M test.sh +1 -1\n")
		contains(t, c.run(0, "diff", strings.Fields(out)[1]).stdout, "+true")
	})
}

func TestACheckEndsWithItsCommandAndCanBeStopped(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		answers := model.Script(kit.Reply{Text: "done", Repeat: true})
		command, pid := sleeper(t)
		c.finish(api.OK, answers, "--check", command+" & echo started")
		signal(t, pid(), os.Kill)

		// Stopped, it must not count as passed, whatever it then exits with.
		command, pid = sleeper(t)
		id := c.start(answers, "--check", "trap 'exit 0' TERM; "+command+" & wait")
		sleep := pid()
		contains(t, c.run(0, "status", id).stdout, "running", "check trap")
		c.run(0, "cancel", id)
		assert.Equal(t, "the check still runs", alive(sleep), false)
		assert.Equal(t, "exit code", c.ends(api.Cancelled, id).Check.ExitCode, -1)

		command, pid = sleeper(t)
		second := t.TempDir() + "/second"
		id = c.start(answers, "--check", "test -e "+second+" || "+command)
		sleep = pid()
		c.write(second, "")
		task := c.task(0, "send", id, "again", "--wait")
		assert.Equal(t, "history, and the check still runs", []any{statuses(task.History), alive(sleep)}, []any{[]api.Status{api.Interrupted, api.OK}, false})

		task = c.finish(api.Failed, answers, "--check", "trap 'exit 0' TERM; sleep 300 & wait", "--rounds", "1", "--timeout", "20")
		failedWith(t, task, api.KindCheck)
		contains(t, string(task.Error), "did not finish")
	})
}

func TestRecoveryRunsTheCheckThatACrashCutShort(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode).repo()
	command, pid := sleeper(t)
	second := t.TempDir() + "/second"
	script := does("echo work >work.txt")
	id := c.start(script, "--worktree", "--rounds", "1", "--check", "test -e "+second+" && exit 9; "+command)
	sleep := pid()
	_, _, supervisor := c.family(id)
	signal(t, supervisor, os.Kill)
	gone(t, sleep)
	contains(t, c.run(2, "apply", id).stderr, "de-run recover")
	c.write(second, "")
	c.run(0, "recover")
	task := c.ends(api.Failed, id)
	assert.Equal(t, "check, changed and calls", []int{task.Check.ExitCode, len(task.Changed), script.Calls()}, []int{9, 1, 2})
}

func TestSchemaGivesJSONOrSaysWhyNot(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		schema := c.write(t.TempDir()+"/schema.json", `{"type": "object", "required": ["bugs"], "properties": {"bugs": {"type": "integer"}}}`)
		wrapped := model.Script(kit.Say("Here it is [1]:\n```json\n{\n  \"bugs\": 2, \"注\": \"<a>\"\n}\n```\nAnything else?"))
		id := c.finish(api.OK, wrapped, "--schema", schema).TaskID
		assert.Equal(t, "raw", c.run(0, "result", id, "--raw").stdout, `{"bugs":2,"注":"<a>"}`+"\n")
		contains(t, wrapped.Requests()[0].Last("user"), `"required":["bugs"]`)

		repaired := model.Script(kit.Say(`{"bugs": "two"}`), kit.Say(`{"bugs": 2}`))
		task := c.finish(api.OK, repaired, "--schema", schema, "--check", "true")
		assert.Equal(t, "history", statuses(task.History), []api.Status{api.Incomplete, api.OK})
		assert.Equal(t, "checks", []bool{task.History[0].Check != nil, task.History[1].Check != nil}, []bool{false, true})
		contains(t, repaired.Requests()[1].Last("user"), "integer")

		wrong := model.Script(kit.Reply{Text: `{"bugs": "two"}`, Repeat: true})
		task = c.finish(api.Incomplete, wrong, "--schema", schema)
		failedWith(t, task, api.KindSchema)
		assert.Equal(t, "calls and output", []any{wrong.Calls(), string(task.Output)}, []any{2, "null"})
		out := c.run(1, "result", task.TaskID, "--raw")
		assert.Equal(t, "raw", out.stdout, "")
		contains(t, out.stderr, "schema")
	})
}

func TestABudgetStopsALoopAndKeepsItsWork(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		c = c.repo()
		loop := kit.Bash("echo again >>loop.txt")
		loop.Repeat, loop.Text = true, "Once more."
		for _, flags := range [][]string{{"--max-steps", "3"}, {"--max-tokens", "40"}} {
			// The loop is a child's, which counts too.
			task := c.finish(api.Incomplete, model.Script(kit.Reply{Text: "Delegating.", Tools: kit.Delegate(model.Script(loop).Prompt).Tools}), flags...)
			failedWith(t, task, api.KindBudget)
			contains(t, string(task.Error), flags[0])
			assert.Equal(t, "text and changed", []string{*task.FinalResult, task.Changed[0].Path}, []string{"Delegating.", "loop.txt"})

			// The budget is each round's.
			written := c.file("loop.txt")
			c.run(0, "send", task.TaskID, model.Script(kit.Bash("true"), kit.Say("stopped")).Prompt, "--wait")
			assert.Equal(t, "the file after the stop", c.file("loop.txt"), written)
		}
	})
}
