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

func changedPaths(task api.Task) (paths []string) {
	for _, change := range task.Changed {
		paths = append(paths, change.Path)
	}
	return paths
}

func TestASyncHasTheTaskResolveItsConflicts(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n")
	script := model.Script(
		kit.Bash("echo theirs >a.txt"), kit.Say("done"),
		kit.Say("I see no conflict"), kit.Say("nor now"),
		kit.Bash("printf 'mine\\ntheirs\\n' >a.txt"), kit.Say("resolved"))
	id := c.RunToEnd(api.OK, script, "--worktree").TaskID
	c.Write("a.txt", "mine\n")
	c.Write("new.txt", "the caller's\n")
	c.Run(1, "apply", id)

	task := c.Task(1, "send", id, "--sync", "--wait")
	harness.FailedWith(t, task, api.KindWorkspace)
	assert.Contains(t, string(task.Error), "markers", "a.txt")
	assert.Contains(t, script.Requests()[2].Last("user"), "conflict markers: a.txt")
	assert.Equal(t, "rounds", harness.Statuses(task.History), []api.Status{api.OK, api.Failed, api.Failed})

	task = c.Task(0, "send", id, "Resolve them", "--wait")
	assert.Equal(t, "the task's own work, and its warnings", []any{task.Changed, task.Warnings},
		[]any{[]api.Change{{Path: "a.txt", Status: "modified", Additions: 1}}, []string{}})
	c.Run(0, "apply", id)
	assert.Equal(t, "files", c.Read("a.txt")+c.Read("new.txt"), "mine\ntheirs\nthe caller's\n")
	c.Run(0, "undo", id)
	task = c.Task(0, "status", id)
	assert.Equal(t, "after undo", []any{c.Read("a.txt"), *task.Work, changedPaths(task)}, []any{"mine\n", api.WorkUnapplied, []string{"a.txt"}})
}

func TestACleanSyncRunsTheCheckAgainWithoutTheModel(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("rule.txt", "one\n")
	script := model.Script(kit.Bash("cp rule.txt made.txt"), kit.Say("the answer"), kit.Bash("cp rule.txt made.txt"), kit.Say("fixed"))
	id := c.RunToEnd(api.OK, script, "--worktree", "--check", "cmp rule.txt made.txt").TaskID

	c.Write("other.txt", "x\n")
	task := c.Task(0, "send", id, "--sync", "--wait")
	assert.Equal(t, "answer, check, calls and changes", []any{task.Answer, task.Check.ExitCode, script.Calls(), changedPaths(task)},
		[]any{"the answer", 0, 2, []string{"made.txt"}})
	assert.Equal(t, "the merged file", c.Read(*task.Worktree+"/other.txt"), "x\n")

	c.Run(0, "apply", id)
	c.Write("rule.txt", "two\n")
	task = c.Task(0, "send", id, "--sync", "--wait")
	assert.Equal(t, "after a check that the merge broke", []any{task.Answer, changedPaths(task), *task.Work}, []any{"fixed", []string{"made.txt"}, api.WorkUnapplied})
	c.Run(0, "apply", id)
	assert.Equal(t, "the caller's file", c.Read("made.txt"), "two\n")
}

func TestASyncInterruptsARoundAndTellsOfWhatItCannotMerge(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("image.bin", "\x00base")
	command, pid := harness.SleepCommand(t)
	id := c.Start(model.Script(kit.Bash(`printf '\0theirs' >image.bin; `+command)), "--worktree")
	sleeper := pid()
	c.Write("image.bin", "\x00mine")
	next := runsCommand("git show HEAD:image.bin >image.bin")
	task := c.Task(0, "send", id, "--sync", next.Prompt, "--wait")
	assert.Equal(t, "the old command runs", harness.Alive(sleeper), false)
	assert.Contains(t, next.Requests()[0].Last("user")+strings.Join(task.Warnings, ""), "could not be merged", "could not merge image.bin")
	c.Run(0, "apply", id)
	assert.Equal(t, "the caller's file", c.Read("image.bin"), "\x00mine")
}

func TestASyncIsRefusedWhereItCannotWork(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	inPlace := c.RunToEnd(api.OK, runsCommand("true")).TaskID
	assert.Contains(t, c.Receipt(2, "send", inPlace, "--sync").Error, "worktree")

	c.Write("b.txt", "b\n")
	c.Git("add", "b.txt")
	c.Git("commit", "-qm", "second")
	strayed := c.RunToEnd(api.OK, runsCommand("git checkout -q HEAD~1"), "--worktree").TaskID
	task := c.Task(1, "send", strayed, "--sync", "--wait")
	harness.FailedWith(t, task, api.KindWorkspace)
	assert.Contains(t, string(task.Error), "b.txt")
	c.Run(0, "send", strayed, runsCommand("git checkout -q -").Prompt, "--wait")
}

func TestACheckAfterASyncIsRunAgainAfterACrash(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "a\n")
	command, pid := harness.SleepCommand(t)
	script := model.Script(kit.Say("the answer"))
	id := c.RunToEnd(api.OK, script, "--worktree", "--check", `if test -e slow; then rm slow; `+command+`; fi`).TaskID
	_, _, supervisor := c.PIDsBehind(id)
	c.Write("slow", "")
	c.Run(0, "send", id, "--sync")
	sleeper := pid()
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor, sleeper)
	c.Run(0, "recover")
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "answer, rounds and model calls", []any{task.Answer, task.Round, script.Calls()}, []any{"the answer", 2, 1})
}

func TestCopyAndSyncWorkOverMCP(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo(".gitignore", ".env\n*.local\n")
	c.Write(".env", "secret\n")
	h := overMCP(c)
	script := runsCommand("cp .env seen.txt; touch made.local")
	id := h.startTasks(toolArgs{"prompt": script.Prompt, "dir": c.Dir, "worktree": true, "copy": []string{".env"}}).Tasks[0].TaskID
	assert.Contains(t, h.await(false, id).shown, "A seen.txt +1", "unapplied", "warning: ", "made.local")

	c.Write("new.txt", "new\n")
	assert.Contains(t, h.callTool(true, "send", toolArgs{"id": id}).shown, "prompt")
	h.callTool(false, "send", toolArgs{"id": id, "sync": true})
	assert.Equal(t, "the merged file", c.Read(*h.await(false, id).Tasks[0].Worktree+"/new.txt"), "new\n")
}
