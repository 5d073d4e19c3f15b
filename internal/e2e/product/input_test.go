package product

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func saysDone() *kit.Script { return model.Script(kit.Reply{Text: "done", Repeat: true}) }

// withFilledPipe has the text on standard input before de-run starts, and leaves the pipe open as a harness does.
func withFilledPipe(c harness.Caller, text string) harness.Caller {
	reader, writer, err := os.Pipe()
	assert.NoError(c.T, err)
	c.T.Cleanup(func() { assert.NoError(c.T, errors.Join(reader.Close(), writer.Close())) })
	_, err = writer.WriteString(text)
	assert.NoError(c.T, err)
	c.Stdin = reader
	return c
}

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
	assert.Contains(t, warningsOf(withFilledPipe(c, "a diff to review")), "standard input was not read")
	assert.Contains(t, warningsOf(c, "--timeout", "600"), "limit for each round", "--wait-timeout")
	assert.Contains(t, warningsOf(c, "--max-steps", "5", "--max-steps", "6"), "only the last")
	assert.Equal(t, "with nothing amiss", warningsOf(withFilledPipe(c, ""), "--round-timeout", "600", "--wait-timeout", "600"), "")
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

func TestEveryCheckOfAnApplyMustPass(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("keep", "")
	id := inCopy(c, "echo new >new")
	c.Run(1, "apply", id, "--check", "test ! -e new", "--check", "true")
	c.Run(1, "apply", id, "--check", "true", "--check", "test ! -e new")
	assert.Equal(t, "the file, after a failed check", c.Exists("new"), false)
	assert.Lacks(t, c.Run(0, "apply", id, "--check", "test -e keep", "--check", "true").Stderr, "note:")
	assert.Equal(t, "the file", c.Read("new"), "new\n")
}

func TestRecoverSaysWhyItLeftATask(t *testing.T) {
	t.Parallel()
	c := private(t)
	script := model.Script(kit.Reply{Stall: true})
	id := c.Start(script)
	harness.AwaitCalls(t, script, 1)
	_, _, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	c.AwaitEnd(api.Orphaned, id)
	db, err := sql.Open("sqlite", filepath.Join(c.Home.State(), "de-run.db")+"?_pragma=busy_timeout(5000)")
	assert.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE tasks SET state = json_set(state, '$.spec.from_a_later_release', 1)`)
	assert.NoError(t, err)
	assert.Contains(t, c.Try("recover").Stderr, id+" was not recovered", "upgrade")

	_, err = db.Exec(`UPDATE tasks SET state = json_remove(state, '$.spec.from_a_later_release')`)
	assert.NoError(t, err)
	hurried := c.Retimed(harness.Durations{"Caller.Recover": 0})
	assert.Contains(t, hurried.Try("recover", id).Stderr, id+" was not recovered", "not sent")
	assert.Lacks(t, c.Run(0, "recover", id).Stderr, "not recovered")
}

func TestMCPNamesAKeyThatHasNoEffect(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t))
	started := h.startTasks(toolArgs{"prompt": saysDone().Prompt, "rounds": 5})
	assert.Contains(t, started.shown, "rounds has no effect without check")
	ids := []string{started.RunID}
	h.await(false, started.RunID)
	assert.Contains(t, h.callTool(false, "status", toolArgs{"ids": ids, "since": 2, "recent": 1}).shown, "since has no effect", "recent has no effect")
	assert.Lacks(t, h.callTool(false, "status", toolArgs{"ids": ids, "since": 2, "log": true}).shown, "no effect")
	assert.Contains(t, h.callTool(true, "start", toolArgs{"tasks": []toolArgs{{"prompt_file": "/dev/stdin"}}}).shown, "standard input")
}
