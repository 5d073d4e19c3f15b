package product

import (
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

const commitAll = "git add -A; git -c user.name=t -c user.email= commit -qm work"

func TestEveryReportSaysWhereTheWorkIs(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	workOf := func(id string) api.Work { return api.Value(c.Task(0, "status", id).Work) }

	inPlace := c.RunToEnd(api.OK, runsCommand("echo b >b.txt"))
	assert.Equal(t, "in place", []any{inPlace.Work, inPlace.Warnings}, []any{(*api.Work)(nil), []string{}})
	id := c.RunToEnd(api.OK, runsCommand("true"), "--worktree").TaskID
	assert.Equal(t, "with no change", workOf(id), api.WorkNone)

	c.Run(0, "send", id, runsCommand("echo c >c.txt").Prompt, "--wait")
	assert.Equal(t, "after a change", workOf(id), api.WorkUnapplied)
	assert.Contains(t, c.Run(0, "status", id).Stdout, "unapplied", "diff|apply|discard")
	assert.Contains(t, c.Run(0, "list", "--dir", ".").Stdout, "[unapplied]")

	c.Run(0, "apply", id)
	applied := c.Task(0, "result", id)
	assert.Equal(t, "after apply", []any{*applied.Work, len(applied.Changed)}, []any{api.WorkApplied, 1})
	assert.Contains(t, c.Run(0, "list", "--dir", ".").Stdout, "[applied]")
	assert.Equal(t, "apply is still offered", strings.Contains(c.Run(0, "result", id).Stdout, "diff|apply"), false)

	assert.Contains(t, c.Run(0, "send", id, runsCommand("rm c.txt").Prompt, "--wait").Stdout, "changed: nothing", "unapplied")

	c.Run(0, "undo", inPlace.TaskID)
	assert.Equal(t, "in place, after undo", workOf(inPlace.TaskID), api.WorkUnapplied)
	assert.Contains(t, c.Run(0, "result", inPlace.TaskID).Stdout, "A b.txt", "undone", "de-run apply "+inPlace.TaskID)

	c.Run(0, "discard", id)
	assert.Equal(t, "after discard", workOf(id), api.WorkDiscarded)
}

func TestWarningsNameIgnoredFilesAndDeliveredBranches(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo(".gitignore", "lib/\n")
	const work = "mkdir -p src/lib; echo x >src/lib/util.ts; git checkout -qb feature; echo y >y.txt; " + commitAll
	task := c.RunToEnd(api.OK, runsCommand(work), "--worktree", "--check", "test -e src/lib/util.ts")
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "src/lib/util.ts", *task.Worktree, "feature")
	for _, verb := range []string{"status", "wait", "result"} {
		assert.Contains(t, c.Run(0, verb, task.TaskID).Stdout, "warning: ", "src/lib/util.ts", "feature")
	}
	raw := c.Run(0, "result", task.TaskID, "--raw")
	assert.Equal(t, "the raw answer", raw.Stdout, "done\n")
	assert.Contains(t, raw.Stderr, "src/lib/util.ts")
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(0, "result", task.TaskID).Stdout, "警告", "src/lib/util.ts")
	assert.Equal(t, "the delivered branch", c.Git("show", "feature:y.txt"), "y\n")

	// A warning goes when its cause does, and the branch follows each round.
	task = c.Task(0, "send", task.TaskID, runsCommand("git add -f src/lib/util.ts; echo '!lib/' >.gitignore; "+commitAll).Prompt, "--wait")
	assert.Equal(t, "the ignored file is still named", strings.Contains(strings.Join(task.Warnings, "\n"), "util.ts"), false)
	assert.Equal(t, "the moved branch", c.Git("show", "feature:src/lib/util.ts"), "x\n")
}

func TestATaskWhoseCopyIsDeletedFails(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n", "b.txt", "b\n", "c.txt", "c\n")
	const deleteCopy = `rm -rf "$PWD"`
	harness.FailedWith(t, c.RunToEnd(api.Failed, runsCommand(deleteCopy), "--worktree"), api.KindWorkspace)
	harness.FailedWith(t, c.RunToEnd(api.Failed, runsCommand(deleteCopy+`; mkdir "$PWD"; echo x >"$PWD/x"`), "--worktree"), api.KindWorkspace)
	harness.FailedWith(t, c.RunToEnd(api.Failed, runsCommand("true"), "--worktree", "--check", deleteCopy), api.KindWorkspace)
}
