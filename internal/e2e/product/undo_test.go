package product

import (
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

const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func cleanProject(c harness.Caller) api.Cleaned {
	return harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dir", ".")
}

func TestUndoKeepsLaterEditsAndStopsAtAConflict(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", tenLines, "gone", "x\n")
	id := inCopy(c, "echo task >>a; rm gone; for n in $(seq 20); do echo >new$n; done")
	assert.Contains(t, c.Run(0, "undo", id).Stdout, "nothing to undo")
	c.Run(0, "apply", id)

	c.Write("a", tenLines+"task, improved\n")
	refused := harness.RunJSON[api.Undone](c, 1, "undo", id)
	assert.Equal(t, "a conflict", []any{refused.Undone, refused.Conflicts, c.Exists("new1")}, []any{false, []string{"a"}, true})

	c.Write("a", "mine\n"+tenLines+"task\n")
	out := c.Run(0, "undo", id).Stdout
	assert.Contains(t, out, "M  a ", "A  gone ")
	assert.Equal(t, "files named", strings.Count(out, "D  new"), 20)
	assert.Equal(t, "files", []string{c.Read("a"), c.Git("status", "--porcelain")}, []string{"mine\n" + tenLines, " M a\n"})
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 1)

	c.Run(0, "apply", id)
	assert.Equal(t, "applied again", c.Read("a"), "mine\n"+tenLines+"task\n")
}

func TestUndoneWorkOfADiscardedRunIsKeptUntilItIsDiscardedAgain(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	run := runInCopies(c, "echo >1", "echo >2")
	id := api.TaskID(run, 1)
	c.Run(0, "apply", run)
	c.Run(0, "discard", run)
	c.Run(0, "undo", id)
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 1)

	assert.Lacks(t, c.Run(1, "apply", run, "--check", "test ! -e 1").Stdout, "de-run send")
	assert.Equal(t, "after a failed check", c.Git("status", "--porcelain"), "?? 2\n")
	c.Run(0, "apply", run, "--check", "true")
	assert.Equal(t, "applied again", c.Git("status", "--porcelain"), "?? 1\n?? 2\n")

	c.Run(0, "undo", id)
	assert.Contains(t, c.Run(0, "discard", run).Stdout, "tasks discarded: 1", "unapplied work went with "+id)
	assert.Contains(t, c.Run(2, "apply", id).Stderr, "was discarded")
}

func TestWhatATaskDidInPlaceIsUndoneAndBroughtBack(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n")
	c.Write("a", "uncommitted\n")
	c.Write("untracked", "mine\n")
	id := c.RunToEnd(api.OK, runsCommand("git checkout -- .; git clean -fdq; echo >new")).TaskID
	assert.Contains(t, c.Run(2, "apply", id).Stderr+c.Run(2, "discard", id).Stderr, "has no worktree")
	files := func() []string { return []string{c.Read("a"), c.Read("untracked"), c.Read("new")} }
	undone := []string{"uncommitted\n", "mine\n", ""}

	c.Run(0, "undo", id)
	assert.Equal(t, "undone", files(), undone)
	assert.Contains(t, c.Run(0, "undo", id).Stdout, "nothing to undo")
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 1)
	assert.Contains(t, c.Run(1, "apply", id, "--check", "test ! -e new").Stdout, "taken back")
	assert.Equal(t, "after a failed check", files(), undone)
	c.Run(0, "apply", id)
	assert.Equal(t, "applied", files(), []string{"base\n", "", "\n"})

	c.Run(0, "undo", id)
	c.Run(0, "discard", id)
	assert.Equal(t, "removed by clean", len(cleanProject(c).Removed), 1)
	assert.Equal(t, "in the end", files(), undone)
}

func TestUndoInPlaceNeedsSnapshotsAndTheFilesToItself(t *testing.T) {
	t.Parallel()
	outside := shared(t).InNewDir("no-git")
	untracked := outside.RunToEnd(api.OK, runsCommand("echo >a")).TaskID
	assert.Contains(t, outside.Run(2, "undo", untracked).Stderr, "snapshot", "de-run log "+untracked)
	assert.Contains(t, outside.Run(2, "diff", untracked).Stderr, "de-run log "+untracked)
	assert.Equal(t, "the file outside git", outside.Exists("a"), true)

	c := shared(t).InNewRepo("sub/keep", "")
	held := func(file string, meanwhile func()) (id string) {
		gate := make(chan struct{})
		script := model.Script(kit.Bash("echo >"+file), kit.Reply{Text: "done", Gate: gate})
		id = c.Start(script)
		harness.AwaitCalls(t, script, 2)
		assert.Contains(t, c.Run(2, "undo", id).Stderr, "has not ended")
		meanwhile()
		close(gate)
		c.AwaitEnd(api.OK, id)
		return id
	}
	alone := held("alone", func() {
		c.RunToEnd(api.OK, model.Script(kit.Say("looked")), "--read-only")
		inCopy(c, "echo >apart")
	})
	var other string
	together := held("together", func() { other = c.RunToEnd(api.OK, runsCommand("echo >other"), "--dir", "sub").TaskID })

	c.Run(0, "undo", alone)
	assert.Contains(t, c.Run(1, "undo", together).Stdout, other, "de-run undo "+together+" --force")
	assert.Contains(t, c.Run(1, "undo", other).Stdout, together)
	assert.Equal(t, "changes after the refusals", c.Git("status", "--porcelain"), "?? sub/other\n?? together\n")
	c.Run(0, "undo", together, "--force")
	assert.Equal(t, "changes", c.Git("status", "--porcelain"), "")
}

func TestATaskThatTidiesItsCopyLosesNothingOfTheCallers(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n", "b", "base\n")
	c.Write("b", "stashed\n")
	c.Git("stash", "-q")
	c.Write("a", "uncommitted\n")
	c.Write("untracked", "mine\n")
	c.Git("add", "untracked")
	c.Git("reset", "-q")
	state := gitState(c)
	run := runInCopies(c, "git checkout -- .; git clean -fd; echo >1", "git stash -u; echo >2", "git stash; git stash pop; git stash clear; echo >3")
	c.Git("gc", "-q", "--prune=now")

	assert.Lacks(t, c.Run(0, "diff", run).Stdout, "uncommitted", "mine", "stashed")
	c.Run(0, "apply", run)
	c.Run(0, "discard", run)
	assert.Equal(t, "changes", c.Git("status", "--porcelain"), " M a\n?? 1\n?? 2\n?? 3\n?? untracked\n")
	assert.Equal(t, "files", []string{c.Read("a"), c.Read("untracked"), c.Git("show", "stash:b")}, []string{"uncommitted\n", "mine\n", "stashed\n"})
	assert.Equal(t, "the caller's repository", gitState(c), state)
}

func TestWorkThatTakesBackTheCallersNeedsForce(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n")
	c.Git("branch", "old")
	c.Write("later", "committed\n")
	c.Git("add", "-A")
	c.Git("commit", "-qm", "later")
	run := runInCopies(c, "git checkout -q old; echo >1", "echo >2")
	id := api.TaskID(run, 1)

	assert.Contains(t, c.Run(1, "apply", id).Stdout, "later", "de-run apply "+id+" --force")
	report := harness.RunJSON[api.ApplyReport](c, 1, "apply", run)
	assert.Equal(t, "the report", []any{appliedFlags(report), report.Tasks[0].TakesBack}, []any{[]bool{false, true}, []string{"later"}})
	assert.Equal(t, "changes", c.Git("status", "--porcelain"), "?? 2\n")
	c.Run(0, "apply", id, "--force")
	assert.Equal(t, "forced", c.Git("status", "--porcelain"), " D later\n?? 1\n?? 2\n")
	c.Run(0, "undo", id)
	assert.Equal(t, "undone", c.Read("later"), "committed\n")
}

func TestWorkThatWasBackedOutByHandIsAppliedAgain(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n", "b", "base\n")
	id := inCopy(c, "echo task >a; echo task >b")
	c.Run(0, "apply", id)
	c.Git("checkout", ".")
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 1)
	assert.Contains(t, c.Run(0, "list", "--dir", ".").Stdout, "[unapplied]")
	assert.Contains(t, c.Run(0, "apply", id).Stdout, "M a", "M b")

	c.Git("checkout", ".")
	c.Run(0, "send", id, runsCommand("echo fixed >a").Prompt, "--wait")
	c.Run(0, "apply", id)
	assert.Equal(t, "after a fix", c.Read("a")+c.Read("b"), "fixed\ntask\n")

	c.Git("checkout", "b")
	assert.Contains(t, c.Run(0, "apply", id).Stdout, "nothing to apply", "stays removed (b)", "de-run undo "+id)
	assert.Equal(t, "after a part was removed", c.Read("a")+c.Read("b"), "fixed\nbase\n")
}

func TestApplyNamesTheIgnoredFilesThatItLeaves(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo(".gitignore", "lib/\nnode_modules/\n")
	run := runInCopies(c, "mkdir -p src/lib node_modules/x; echo >src/lib/util.ts; echo >node_modules/x/index.js", "echo >2")
	task := c.Task(0, "status", api.TaskID(run, 1))
	for _, id := range []string{run, task.TaskID} {
		out := c.Run(0, "apply", id).Stdout
		assert.Contains(t, out, "src/lib/util.ts", *task.Worktree)
		assert.Lacks(t, out, "index.js")
	}
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 1)
}

func TestADiffIsAPatchThatGitTakes(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("dos", "a\r\nb\r\n", "old", tenLines)
	id := inCopy(c, `printf 'c\r\n' >>dos; printf 'a\0\377' >image; printf '\033[1m\351\n' >escape; git mv old new`)
	patch := filepath.Join(t.TempDir(), "patch")
	out := c.Run(0, "diff", id)
	c.Write(patch, out.Stdout)
	c.Git("apply", patch)
	assert.Equal(t, "files", []string{c.Read("dos"), c.Read("image"), c.Read("escape"), c.Read("new"), out.Stderr}, []string{"a\r\nb\r\nc\r\n", "a\x00\xff", "\x1b[1m\xe9\n", tenLines, ""})

	c.Git("apply", "--reverse", patch)
	c.Run(0, "apply", id)
	assert.Contains(t, c.Run(0, "diff", id).Stdout, "no changes")
	assert.Equal(t, "all", c.Run(0, "diff", id, "--all").Stdout, out.Stdout)

	c.Run(0, "send", id, runsCommand("seq 5000 >long").Prompt, "--wait")
	assert.Contains(t, c.Run(0, "diff", id).Stderr, "was cut", "--truncate 0")
	whole := c.Run(0, "diff", id, "--truncate", "0")
	assert.Equal(t, "stderr, and the end", []any{whole.Stderr, strings.HasSuffix(whole.Stdout, "+5000\n")}, []any{"", true})
}

func TestACopyInWhichAnotherTaskLivesIsKept(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("sub/keep", "")
	host := c.RunToEnd(api.OK, runsCommand("true"), "--worktree")
	inside := c.In(filepath.Join(*host.Worktree, "sub"))
	sleep, pid := harness.SleepCommand(t)
	live := inside.Start(model.Script(kit.Bash(sleep)))
	pid()
	assert.Contains(t, c.Run(2, "discard", host.TaskID).Stderr, live)
	assert.Equal(t, "removed by clean beside a live task", cleanProject(c).Removed, []string{})
	c.Run(0, "cancel", live)

	guest := inCopy(inside, "echo guest >file")
	assert.Contains(t, c.Run(0, "list", "--dir", ".").Stdout, live, guest)
	assert.Contains(t, c.Run(2, "discard", host.TaskID).Stderr, guest)
	assert.Equal(t, "kept by clean", len(cleanProject(c).Kept), 2)
	c.Run(0, "apply", guest)
	c.Run(0, "apply", host.TaskID)
	assert.Equal(t, "the guest's file", c.Read("sub/file"), "guest\n")
	c.Run(0, "discard", host.TaskID)
	_, err := os.Stat(*host.Worktree)
	assert.Equal(t, "the copy is gone", os.IsNotExist(err), true)
}

func TestDiscardOfARunLeavesALiveTask(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	sleep, pid := harness.SleepCommand(t)
	run := c.Snapshot(0, "--worktree", "--prompt", runsCommand("echo >1").Prompt, "--prompt", model.Script(kit.Bash(sleep)).Prompt).RunID
	pid()
	c.AwaitEnd(api.OK, api.TaskID(run, 1))
	discarded := harness.RunJSON[api.Discarded](c, 2, "discard", run)
	assert.Equal(t, "refused", []bool{discarded.Tasks[0].Failure != nil, discarded.Tasks[1].Failure != nil}, []bool{false, true})
	assert.Equal(t, "unapplied", discarded.Unapplied, []string{api.TaskID(run, 1)})
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(2, "discard", run).Stdout, "已丢弃 0 个任务", fmt.Sprint("de-run wait ", api.TaskID(run, 2)))
	c.Run(0, "cancel", run)
}

func TestWatchShowsAppliesUndoesAndDiscardsWork(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n")
	id := inCopy(c, "echo watched >a")
	term := onTerminal(c, "watch", "--dir", ".")
	term.press("", "p apply")
	term.press("d", "+watched")
	term.press("py", "applied "+id)
	assert.Equal(t, "applied", c.Read("a"), "watched\n")
	term.press("uy", "took back the work")
	assert.Equal(t, "undone", c.Read("a"), "base\n")
	term.press("xy", "discarded the worktree")
	assert.Equal(t, "worktree", c.Task(0, "status", id).Worktree, nil)
	term.leave("q")
}

func TestAnUndoInPlaceTellsOfTheFilesThatItKeeps(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo(".gitignore", ".env\n")
	c.Write(".env", "mine\n")
	id := c.RunToEnd(api.OK, runsCommand("echo >.gitignore; echo more >>.env")).TaskID
	assert.Contains(t, c.Run(0, "undo", id).Stdout, "files that only seem new were kept (1, such as .env)")
	assert.Equal(t, "the file", c.Read(".env"), "mine\nmore\n")
}
