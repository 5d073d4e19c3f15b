package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func does(command string) *kit.Script { return model.Script(kit.Bash(command), kit.Say("done")) }

// gitState is all of a repository that a task must leave alone, but for its files.
func (c caller) gitState() string {
	return c.git("ls-files", "--stage") + c.git("for-each-ref") + c.git("rev-parse", "HEAD") + c.git("symbolic-ref", "HEAD") + c.git("stash", "list")
}

func TestThreeWorktreesAreStartedReviewedAndApplied(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
		c = c.repo("app/shared.txt", lines, "app/old.txt", strings.Repeat("renamed whole\n", 5), "app/gone.txt", "x\n",
			"app/dos.txt", "a\r\nb\r\n", "app/run.sh", "true\n", "top.txt", "top\n", ".gitignore", "node_modules/\n")
		c.write("top.txt", "stashed\n")
		c.git("stash", "-q")
		c.write("top.txt", "staged\n")
		c.git("add", "top.txt")
		c.write("app/untracked.txt", "untracked\n")
		c.write("app/shared.txt", lines+"uncommitted\n")
		c.write("node_modules/dep/index.js", "")
		state, status := c.gitState(), c.git("status", "--porcelain")

		const edit = `edit() { sed "$1" "$2" >tmp && mv tmp "$2"; }; `
		m := meter{caller: c}
		out := m.caller.run(0, "--worktree", "--dir", "app", "--wait",
			"--prompt", does(edit+`edit s/^1$/one/ shared.txt; cat untracked.txt ../top.txt >'中文 名.txt'; rm gone.txt`).Prompt,
			"--prompt", does(edit+`edit s/^6$/six/ shared.txt; git mv old.txt new.txt; git -c user.name=t -c user.email= commit -qam work`).Prompt,
			"--prompt", does(`printf 'a\0\377b' >image.bin; chmod +x run.sh; printf 'c\r\n' >>dos.txt; echo more >>../top.txt`).Prompt)
		m.commands++
		contains(t, out.stderr, "node_modules")
		contains(t, out.stdout, "D app/gone.txt", "A app/中文 名.txt +2 -0", "R app/old.txt -> app/new.txt", "de-run diff|apply|discard")
		assert.Equal(t, "the caller's files", c.git("status", "--porcelain"), status)
		assert.Equal(t, "the caller's repository", c.gitState(), state)

		run := runID.FindString(out.stderr)
		contains(t, m.run(0, "diff", run), "# overlap: app/shared.txt", "+one", "+six", "rename to app/new.txt", "new mode 100755", "app/中文 名.txt", "Binary files")
		for n := range 3 {
			contains(t, m.run(0, "apply", api.TaskID(run, n+1)), "applied")
		}
		m.within(6, 8000)
		for name, want := range map[string]string{
			"app/shared.txt": "one\n2\n3\n4\n5\nsix\n7\n8\n9\nuncommitted\n", "app/中文 名.txt": "untracked\nstaged\n", "app/image.bin": "a\x00\xffb",
			"app/dos.txt": "a\r\nb\r\nc\r\n", "top.txt": "staged\nmore\n", "app/new.txt": strings.Repeat("renamed whole\n", 5),
		} {
			assert.Equal(t, name, c.file(name), want)
		}
		info, err := os.Stat(c.path("app/run.sh"))
		assert.NoError(t, err)
		assert.Equal(t, "executable, deleted, renamed", []bool{info.Mode()&0o100 != 0, c.exists("app/gone.txt"), c.exists("app/old.txt")}, []bool{true, false, false})
		assert.Equal(t, "the caller's repository", c.gitState(), state)

		// The baseline has advanced: only a later round's work is left to apply.
		id := api.TaskID(run, 1)
		contains(t, c.run(0, "apply", id).stdout, "nothing to apply")
		task := c.task(0, "send", id, does("echo later >later.txt").Prompt, "--wait")
		assert.Equal(t, "dir, and changed since the task began", []any{task.Dir, len(task.Changed)}, []any{c.path("app"), 4})
		assert.Equal(t, "diff", c.run(0, "diff", id, "--stat").stdout, "A  app/later.txt  +1 -0\n")
	})
}

func TestAConflictAppliesNothingAndWorkIsNotLostUnasked(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		c = c.repo("a.txt", "base\n")
		clean := func() api.Cleaned { return parsed[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dir", ".") }
		kept := c.finish(api.OK, does("echo theirs >a.txt; echo new >b.txt"), "--worktree").TaskID
		command, pid := sleeper(t)
		thrown := c.start(model.Script(kit.Bash("echo partial >c.txt; "+command)), "--worktree")
		pid()
		contains(t, c.run(2, "discard", thrown).stdout+c.run(2, "apply", thrown).stderr, "has not ended")
		c.run(0, "cancel", thrown)
		assert.Equal(t, "changed after a cancel", c.ends(api.Cancelled, thrown).Changed, []api.Change{{Path: "c.txt", Status: "added", Additions: 1}})

		c.write("a.txt", "mine\n")
		contains(t, c.run(1, "apply", kept).stdout, "nothing was applied", "a.txt", "--markers")
		assert.Equal(t, "files", []any{c.file("a.txt"), c.exists("b.txt")}, []any{"mine\n", false})
		cleaned := clean()
		assert.Equal(t, "clean", []int{len(cleaned.Removed), len(cleaned.Kept)}, []int{0, 2})

		c.run(0, "discard", thrown)
		contains(t, c.receipt(2, "send", thrown, "more").Error, "discarded")
		assert.Equal(t, "worktree", c.task(0, "status", thrown).Worktree, nil)
		c.run(0, "apply", kept, "--markers")
		contains(t, c.file("a.txt")+c.file("b.txt"), "<<<<<<<", "mine\n", "theirs\n", "new\n")
		assert.Equal(t, "clean", len(clean().Removed), 2)
		assert.Equal(t, "worktree entries", strings.Count(c.git("worktree", "list"), "\n"), 1)
	})
}

func TestAWorktreeNeverFallsBackAndKeepsItsTaskInside(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		never := model.Script()
		bare := c.fresh("bare")
		contains(t, bare.run(2, "--prompt", never.Prompt, "--worktree").stderr, "needs a git repository")
		bare.git("init", "-q")
		contains(t, bare.run(2, "--prompt", never.Prompt, "--worktree").stderr, "needs a commit")
		assert.Equal(t, "stored", parsed[api.Listing](bare, 0, "list", "--dir", ".").Summary, api.ListSummary{})

		c = c.repo("a.txt", "original\n", ".gitignore", "opencode.json\n")
		task := c.finish(api.Failed, never, "--worktree", "--setup", "echo no luck; exit 3")
		failedWith(t, task, api.KindWorkspace)
		contains(t, string(task.Error), "code 3", "no luck")
		assert.Equal(t, "model calls", never.Calls(), 0)

		// Even a user who allows every directory does not let a worktree's task into the original.
		c.write("opencode.json", `{"model": "mock/alt", "permission": {"external_directory": "allow"}}`)
		together := kit.Reply{Tools: slices.Concat(kit.Write(c.path("b.txt"), "x").Tools, kit.Write(c.path("c.txt"), "x").Tools, kit.Write(c.path("d.txt"), "x").Tools)}
		script := model.Script(kit.Write(c.path("a.txt"), "escaped"), together, kit.Bash("cat made.txt >copy.txt"), kit.Say("done"))
		task = c.finish(api.OK, script, "--worktree", "--setup", "echo by setup >made.txt", "--check", "test -s copy.txt")
		contains(t, script.Requests()[1].Last("tool"), *task.Worktree)
		assert.Equal(t, "the caller's files", c.git("status", "--porcelain"), "")
		assert.Equal(t, "model from the ignored config", *task.Model, "mock/alt")
		assert.Equal(t, "changed, without what setup made", task.Changed, []api.Change{{Path: "copy.txt", Status: "added", Additions: 1}})
	})
}

func TestNamesAndPromptsReachGitAndTheShellAsData(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		const hostile = `--$(touch pwned) 'a' "b" ; *`
		c = c.repo(hostile+"/keep", "")
		script := model.Script(kit.Write(hostile, "x\n"), kit.Say("done"))
		task := c.task(0, "--prompt", script.Prompt+" $(touch pwned)", "--dir", c.path(hostile), "--worktree", "--check", "test -e keep", "--wait")
		c.run(0, "apply", task.TaskID)
		assert.Equal(t, "files", c.git("ls-files", "-z", "--others"), hostile+"/"+hostile+"\x00")
	})
}
