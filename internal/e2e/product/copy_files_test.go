package product

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// withIgnoredFiles is a repository whose ignored files each hold their own name.
func withIgnoredFiles(c harness.Caller, names ...string) harness.Caller {
	c = c.InNewRepo(".gitignore", "*\n!*/\n!.gitignore\n!*.txt\n", "app/a.txt", "a\n")
	for _, name := range names {
		c.Write(name, name)
	}
	return c
}

func filesInCopy(c harness.Caller, task api.Task, names ...string) (found []string) {
	for _, name := range names {
		if c.Read(filepath.Join(*task.Worktree, name)) == name {
			found = append(found, name)
		}
	}
	return found
}

func TestIgnoredFilesAreNamedOrCopiedAndNeverAppliedBack(t *testing.T) {
	t.Parallel()
	names := []string{".env", "app/local.properties", "sign/key.p12"}
	c := withIgnoredFiles(shared(t), names...)
	bare := c.Run(0, "--prompt", runsCommand("true").Prompt, "--worktree", "--wait")
	assert.Contains(t, bare.Stderr, append(names, "--copy")...)

	edit := runsCommand("echo changed >.env; echo b >b.txt")
	s := c.Snapshot(0, "--prompt", edit.Prompt, "--prompt", runsCommand("true").Prompt, "--worktree", "--wait",
		"--copy", ".env", "--copy", c.Path("app/local.properties"))
	assert.Equal(t, "the second task's files", filesInCopy(c, s.Tasks[1], names...), names[:2])
	assert.Equal(t, "changed", changedPaths(s.Tasks[0]), []string{"b.txt"})
	c.Run(0, "apply", s.Tasks[0].TaskID)
	assert.Equal(t, "the caller's files", c.Read(".env")+c.Read("b.txt"), ".envb\n")

	missed := c.Run(0, "--prompt", runsCommand("true").Prompt, "--worktree", "--copy", "nothing.*", "--wait")
	assert.Contains(t, missed.Stderr, "matched no ignored file", "nothing.*")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--copy", ".env").Stderr, "--worktree")

	prompt := kit.InlinePrompt(kit.Say("done"))
	tasks, err := api.Marshal([]map[string]any{{"prompt": prompt, "worktree": true, "copy": []string{"*.p12"}}})
	assert.NoError(t, err)
	fromFile := c.WithStdin(string(tasks)).Task(0, "--tasks", "-", "--wait")
	assert.Equal(t, "from a tasks file", filesInCopy(c, fromFile, names...), names[2:])
}

func TestAWorktreeIncludeFileWorksHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	names := []string{".env", "app/.env", "sign/a.p12", "sign/b.p12"}
	c := withIgnoredFiles(shared(t), names...)
	const text = "\ufeff/.env \r\n# keys\r\n\r\nsign/*\r\n!sign/b.p12\r\n"
	inUTF16, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
	assert.NoError(t, err)
	for _, saved := range []string{text, string(inUTF16)} {
		c.Write(".worktreeinclude", saved)
		task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--worktree", "--dir", "app")
		assert.Equal(t, "files", filesInCopy(c, task, names...), []string{".env", "sign/a.p12"})
	}
}

func TestACopyGetsWhatTheEnginesConfigNames(t *testing.T) {
	t.Parallel()
	read := []string{"CLAUDE.md", "app/deep/AGENTS.md", ".agents/skills/s/SKILL.md", "app/rules/a.md", "rules/b.rst", "keys/k", "../beside"}
	unread := []string{"notes.md", "rules/c.pdf", "keys/other", "node_modules/dep/AGENTS.md"}
	c := withIgnoredFiles(shared(t), append(read, unread...)...)
	c.WriteEngineConfig("app", `{"$schema": "none", // a comment
		"instructions": ["./rules/*.{md,rst}", "`+model.URL()+`/x.md"],
		"username": "{file:../keys/k}", "agent": {"helper": {"prompt": "{file:../../beside}"}}}`)
	task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--worktree", "--dir", "app")
	assert.Equal(t, "files", filesInCopy(c, task, append(read, unread...)...), read)
	assert.Equal(t, "changes and warnings", []any{task.Changed, task.Warnings}, []any{[]api.Change{}, []string{}})
}

func TestEachCallerChoosesWhereItsCopiesAreMade(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	outside := c.InNewDir("copies").Dir
	for setting, want := range map[string]string{outside: outside, "in the/project": c.Path("in the/project"), "": c.Home.State()} {
		task := c.WithEnv("DE_RUN_WORKTREES="+setting).RunToEnd(api.OK, runsCommand(`echo b >"$PWD/b.txt"`), "--worktree")
		assert.Equal(t, *task.Worktree+" is under "+want, strings.HasPrefix(*task.Worktree, want+"/"), true)
		assert.Equal(t, "the caller's files, and warnings", []any{c.Git("status", "--porcelain"), task.Warnings}, []any{"", []string{}})
		// Later commands need no variable.
		assert.Contains(t, c.Run(0, "diff", task.TaskID, "--stat").Stdout, "b.txt")
		c.Run(0, "discard", task.TaskID)
		assert.Equal(t, "the copy's folder stays", c.Exists(filepath.Dir(*task.Worktree)), false)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_WORKTREES=a.txt/x").Run(2, "--prompt", "x", "--worktree").Stderr, "DE_RUN_WORKTREES", "a.txt")
}

func TestASetupAndACheckKnowTheirTaskAndItsSource(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("app/a.txt", "a\n")
	const show = `echo "$DE_RUN_TASK $DE_RUN_SOURCE"`
	task := c.RunToEnd(api.OK, runsCommand("true"), "--worktree", "--dir", "app", "--setup", show+" >setup.txt", "--check", show)
	want := task.TaskID + " " + c.Path("app")
	assert.Equal(t, "setup and check", []string{c.Read(*task.Worktree + "/app/setup.txt"), task.Check.Output}, []string{want + "\n", want})
}

func TestATaskStartedByAGitHookLeavesTheCommitAlone(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	linked := c.In(c.Path("../linked"))
	c.Git("worktree", "add", "-q", linked.Dir)
	const noGitVariables = `! env | grep -E '^GIT_(DIR|INDEX_FILE|WORK_TREE|PREFIX)='`
	hook := c.Write(".git/hooks/pre-commit", `#!/bin/sh -e
test -z "$DE_RUN_DEPTH" || exit 0
test -n "$GIT_INDEX_FILE"
"$PROGRAM" --read-only --prompt "$REVIEW" --check "$CLEAN" --wait
"$PROGRAM" --worktree --prompt "$WORK" --setup "$CLEAN" --check "test -e clean" --wait
`)
	assert.NoError(t, os.Chmod(hook, 0o700))
	for _, checkout := range []harness.Caller{c, linked} {
		review := model.Script(kit.Say("fine"))
		work := runsCommand(noGitVariables + " && touch clean; " + commitAll)
		checkout = checkout.WithEnv("PROGRAM="+c.Program, "REVIEW="+review.Prompt, "WORK="+work.Prompt, "CLEAN="+noGitVariables)
		checkout.Write("a.txt", "edited\n")
		checkout.Write("untracked.txt", "u\n")
		checkout.Git("commit", "-qam", "second")
		assert.Equal(t, "the log", checkout.Git("log", "--format=%s"), "second\nfirst\n")
		assert.Equal(t, "the status", checkout.Git("status", "--porcelain"), "?? untracked.txt\n")
		assert.Equal(t, "model calls", review.Calls()+work.Calls(), 3)
		checkout.Git("fsck")
	}
}

func TestAnEmptyGitFolderAboveIsNoRepository(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("plain")
	assert.NoError(t, os.Mkdir(c.Path("../.git"), 0o700))
	task := c.RunToEnd(api.OK, runsCommand("touch x"))
	assert.Equal(t, "project and changes", []any{task.Project, task.Changed}, []any{c.Dir, []api.Change(nil)})
	assert.Contains(t, c.Run(2, "--prompt", "x", "--worktree").Stderr, "needs a git repository")
}
