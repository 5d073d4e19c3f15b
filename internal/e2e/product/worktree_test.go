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

func runsCommand(command string) *kit.Script { return model.Script(kit.Bash(command), kit.Say("done")) }

// gitState is all of a repository that a task must leave alone, but for its files.
func gitState(c harness.Caller) string {
	return c.Git("ls-files", "--stage") + c.Git("for-each-ref") + c.Git("rev-parse", "HEAD") + c.Git("symbolic-ref", "HEAD") + c.Git("stash", "list")
}

func TestThreeWorktreesAreStartedReviewedAndApplied(t *testing.T) {
	t.Parallel()
	c := shared(t)
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	c = c.InNewRepo("app/shared.txt", lines, "app/old.txt", strings.Repeat("renamed whole\n", 5), "app/gone.txt", "x\n",
		"app/dos.txt", "a\r\nb\r\n", "app/run.sh", "true\n", "top.txt", "top\n", ".gitignore", "node_modules/\n")
	c.Write("top.txt", "stashed\n")
	c.Git("stash", "-q")
	c.Write("top.txt", "staged\n")
	c.Git("add", "top.txt")
	c.Write("app/untracked.txt", "untracked\n")
	c.Write("app/shared.txt", lines+"uncommitted\n")
	c.Write("node_modules/dep/index.js", "")
	state := gitState(c)
	status := c.Git("status", "--porcelain")

	const edit = `edit() { sed "$1" "$2" >tmp && mv tmp "$2"; }; `
	m := meter{Caller: c}
	out := m.Run(0, "--worktree", "--dir", "app", "--wait",
		"--prompt", runsCommand(edit+`edit s/^1$/one/ shared.txt; cat untracked.txt ../top.txt >'中文 名.txt'; rm gone.txt`).Prompt,
		"--prompt", runsCommand(edit+`edit s/^6$/six/ shared.txt; git mv old.txt new.txt; git -c user.name=t -c user.email= commit -qam work`).Prompt,
		"--prompt", runsCommand(`printf 'a\0\377b' >image.bin; chmod +x run.sh; printf 'c\r\n' >>dos.txt; echo more >>../top.txt`).Prompt)
	m.commands++
	assert.Contains(t, out.Stderr, "node_modules")
	assert.Contains(t, out.Stdout, "D app/gone.txt", "A app/中文 名.txt +2 -0", "R app/old.txt -> app/new.txt", "de-run diff|apply|discard")
	assert.Equal(t, "the caller's files", c.Git("status", "--porcelain"), status)
	assert.Equal(t, "the caller's repository", gitState(c), state)

	run := runID.FindString(out.Stderr)
	assert.Contains(t, m.count(0, "diff", run), "# overlap: app/shared.txt", "+one", "+six", "rename to app/new.txt", "new mode 100755", "app/中文 名.txt", "GIT binary patch")
	for n := range 3 {
		assert.Contains(t, m.count(0, "apply", api.TaskID(run, n+1)), "applied")
	}
	m.within(6, 8000)
	for name, want := range map[string]string{
		"app/shared.txt": "one\n2\n3\n4\n5\nsix\n7\n8\n9\nuncommitted\n", "app/中文 名.txt": "untracked\nstaged\n", "app/image.bin": "a\x00\xffb",
		"app/dos.txt": "a\r\nb\r\nc\r\n", "top.txt": "staged\nmore\n", "app/new.txt": strings.Repeat("renamed whole\n", 5),
	} {
		assert.Equal(t, name, c.Read(name), want)
	}
	info, err := os.Stat(c.Path("app/run.sh"))
	assert.NoError(t, err)
	assert.Equal(t, "executable, deleted, renamed", []bool{info.Mode()&0o100 != 0, c.Exists("app/gone.txt"), c.Exists("app/old.txt")}, []bool{true, false, false})
	assert.Equal(t, "the caller's repository", gitState(c), state)

	// The baseline has advanced: only a later round's work is left to apply.
	id := api.TaskID(run, 1)
	assert.Contains(t, c.Run(0, "apply", id).Stdout, "nothing to apply")
	task := c.Task(0, "send", id, runsCommand("echo later >later.txt").Prompt, "--wait")
	assert.Equal(t, "dir, and changed since the task began", []any{task.Dir, len(task.Changed)}, []any{c.Path("app"), 4})
	assert.Equal(t, "diff", c.Run(0, "diff", id, "--stat").Stdout, "A  app/later.txt  +1 -0\n")
}

func TestAConflictAppliesNothingAndWorkIsNotLostUnasked(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n")
	clean := func() api.Cleaned {
		return harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dir", ".")
	}
	kept := c.RunToEnd(api.OK, runsCommand("echo theirs >a.txt; echo new >b.txt"), "--worktree").TaskID
	command, pid := harness.SleepCommand(t)
	thrown := c.Start(model.Script(kit.Bash("echo partial >c.txt; "+command)), "--worktree")
	pid()
	assert.Contains(t, c.Run(2, "discard", thrown).Stdout+c.Run(2, "apply", thrown).Stderr, "has not ended")
	c.Run(0, "cancel", thrown)
	assert.Equal(t, "changed after a cancel", c.AwaitEnd(api.Cancelled, thrown).Changed, []api.Change{{Path: "c.txt", Status: "added", Additions: 1}})

	c.Write("a.txt", "mine\n")
	assert.Contains(t, c.Run(1, "apply", kept).Stdout, "nothing was applied", "a.txt", "--markers")
	assert.Equal(t, "files", []any{c.Read("a.txt"), c.Exists("b.txt")}, []any{"mine\n", false})
	cleaned := clean()
	assert.Equal(t, "clean", []int{len(cleaned.Removed), len(cleaned.Kept)}, []int{0, 2})

	c.Run(0, "discard", thrown)
	assert.Contains(t, c.Receipt(2, "send", thrown, "more").Error, "discarded")
	assert.Equal(t, "worktree", c.Task(0, "status", thrown).Worktree, nil)
	c.Run(0, "apply", kept, "--markers")
	assert.Contains(t, c.Read("a.txt")+c.Read("b.txt"), "<<<<<<<", "mine\n", "theirs\n", "new\n")
	assert.Equal(t, "clean", len(clean().Removed), 2)
	assert.Equal(t, "worktree entries", strings.Count(c.Git("worktree", "list"), "\n"), 1)
}

func TestNamesAndPromptsReachGitAndTheShellAsData(t *testing.T) {
	t.Parallel()
	c := shared(t)
	const hostile = `--$(touch pwned) 'a' "b" ; *`
	c = c.InNewRepo(hostile+"/keep", "")
	script := model.Script(kit.Write(hostile, "x\n"), kit.Say("done"))
	task := c.Task(0, "--prompt", script.Prompt+" $(touch pwned)", "--dir", c.Path(hostile), "--worktree", "--check", "test -e keep", "--wait")
	c.Run(0, "apply", task.TaskID)
	assert.Equal(t, "files", c.Git("ls-files", "-z", "--others"), hostile+"/"+hostile+"\x00")
}
