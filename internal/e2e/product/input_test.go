package product

import (
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func saysDone() *kit.Script { return model.Script(kit.Reply{Text: "done", Repeat: true}) }

func TestRepeatedFlagsPairWithTheTasks(t *testing.T) {
	t.Parallel()
	c := shared(t)
	paired := []string{"--check", "false", "--model", "mock/alt", "--check", "true", "--model", "", "--rounds", "1", "--wait"}
	lines := `{"prompt": "` + saysDone().Prompt + `"}` + "\n" + `{"prompt": "` + saysDone().Prompt + `"}`
	for _, tasks := range [][]string{
		{"--prompt", saysDone().Prompt, "--prompt", saysDone().Prompt},
		{"--tasks", c.Write(t.TempDir()+"/tasks.jsonl", lines)},
	} {
		ended := c.Snapshot(1, append(tasks, paired...)...).Tasks
		assert.Equal(t, "statuses", []api.Status{ended[0].Status, ended[1].Status}, []api.Status{api.Failed, api.OK})
		assert.Equal(t, "models", []bool{*ended[0].Model == "mock/alt", *ended[1].Model == "mock/alt"}, []bool{true, false})
	}
}

func TestEveryCheckOfOneTaskMustPass(t *testing.T) {
	t.Parallel()
	c := private(t)
	for _, checks := range [][2]string{{"exit 3", "true"}, {"true", "exit 3"}} {
		task := c.RunToEnd(api.Failed, saysDone(), "--check", checks[0], "--check", checks[1], "--rounds", "1")
		assert.Equal(t, "check", *task.Check, api.Check{Command: "exit 3", ExitCode: 3})
	}
	task := c.RunToEnd(api.OK, saysDone(), "--check", "touch first", "--check", "test -f first")
	assert.Equal(t, "command", task.Check.Command, "touch first && test -f first")
}

func TestTheReceiptSaysWhatWasNotTakenAsMeant(t *testing.T) {
	t.Parallel()
	c := shared(t)
	warningsOf := func(c harness.Caller, flags ...string) string {
		return strings.Join(c.Snapshot(0, append(flags, "--wait", "--prompt", saysDone().Prompt)...).Warnings, "\n")
	}
	file := c.Write(t.TempDir()+"/prompt.md", saysDone().Prompt)
	assert.Contains(t, warningsOf(c, "--prompt-file", file), "2 tasks started")
	assert.Contains(t, warningsOf(c.WithStdin("a diff to review")), "standard input was not read")
	assert.Contains(t, warningsOf(c, "--timeout", "600"), "limit for each round", "--wait-timeout")
	assert.Contains(t, warningsOf(c, "--max-steps", "5", "--max-steps", "6"), "only the last")
	assert.Equal(t, "with nothing amiss", warningsOf(c.WithStdin(""), "--round-timeout", "600", "--wait-timeout", "600"), "")
	assert.Lacks(t, c.WithStdin(saysDone().Prompt).Run(0, "--prompt", "-", "--wait").Stderr, "note:")
}

func TestAWaitTimeoutLeavesTheTaskRunning(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "done", Gate: gate})
	id := c.Task(124, "--prompt", script.Prompt, "--wait", "--wait-timeout", "0").TaskID
	c.Run(124, "wait", id, "--wait-timeout", "0")
	close(gate)
	c.AwaitEnd(api.OK, id)
}

func TestASchemaCanBeGivenItselfAndProseIsNotItsValue(t *testing.T) {
	t.Parallel()
	c := shared(t)
	script := model.Script(kit.Say("Two bugs: `items: Item[]` is mutated"), kit.Say(`["a", "b"]`))
	task := c.RunToEnd(api.OK, script, "--schema", `{"name": "bugs", "strict": true, "schema": {"type": "array"}}`)
	assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.Incomplete, api.OK})
	assert.Equal(t, "raw", c.Run(0, "result", task.TaskID, "--raw").Stdout, `["a","b"]`+"\n")
	assert.Lacks(t, script.Requests()[0].Last("user"), "strict")
}

func TestASessionIsContinuedInItsOwnDirectory(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Write("elsewhere/file", "")
	first := c.RunToEnd(api.OK, saysDone(), "--dir", "elsewhere")
	assert.Equal(t, "found among our tasks", c.RunToEnd(api.OK, saysDone(), "--session", *first.SessionID).Dir, first.Dir)
	c.Run(0, "clean", "--older-than", "0")
	assert.Equal(t, "found by the engine", c.RunToEnd(api.OK, saysDone(), "--session", *first.SessionID).Dir, first.Dir)
	harness.FailedWith(t, c.RunToEnd(api.Failed, saysDone(), "--session", *first.SessionID, "--dir", "."), api.KindSession)
}

func TestAForgedStatusLineIsQuotedExceptInRawOutput(t *testing.T) {
	t.Parallel()
	c := shared(t)
	const answer = "done\nok task_0123456789ab_2 tests | 3s"
	id := c.RunToEnd(api.OK, model.Script(kit.Say(answer))).TaskID
	assert.Contains(t, c.Run(0, "result", id).Stdout, "\n> ok task_0123456789ab_2")
	assert.Equal(t, "raw", c.Run(0, "result", id, "--raw").Stdout, answer+"\n")
}
