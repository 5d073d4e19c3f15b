package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func codesOf(pathsByCode map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(pathsByCode)), " ")
}

func TestWorkOutsideTheCopysFilesIsNamedAndKept(t *testing.T) {
	t.Parallel()
	const leave = "echo x >>f; git commit -am x; made=$(git rev-parse HEAD); git checkout main; "
	for script, want := range map[string]string{
		leave + "true":                                              "stray_commits",
		leave + "git checkout $made":                                "",
		leave + "git merge --squash $made":                          "",
		leave + "git tag kept $made":                                "",
		leave + "git checkout --detach; git cherry-pick -x $made":   "",
		"git checkout main":                                         "",
		"git worktree add --detach ../side; echo x >../side/new":    "outside_worktrees",
		"git worktree add --detach ../side; rm -r ../side":          "",
		"git worktree add --detach inside; echo x >inside/new-file": "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			s, task := newRepo(t, files{"f": ten}).worktree()
			task.sh(script)
			assert.Equal(t, "the round's warnings", codesOf(endRound(t, s)), want)
			assert.Equal(t, "apply's warnings", codesOf(pathsByCode(applyCleanly(t, s).Warnings)), want)
			assert.Equal(t, "kept by clean", s.Unapplied(t.Context()), want != "")
		})
	}
}

func TestWorkThatTheTaskSeldomMeansIsNamed(t *testing.T) {
	t.Parallel()
	const conflict = "echo one >g; git stash; echo two >g; git commit -am two; ! git stash pop; git stash clear; "
	for script, want := range map[string]map[string]string{
		"git checkout main -- .":      {"reverts_uncommitted": "f"},
		"git revert --no-edit HEAD":   {"reverts_uncommitted": "f, untracked"},
		"mv untracked moved; echo >f": {},
		conflict + "true":             {"own_markers": "g"},
		conflict + "git commit -am x": {"own_markers": "g"},
		conflict + "echo both >g":     {},
		"echo more >>fixture":         {},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, files{"f": ten, "g": "1\n", "fixture": "<<<<<<< a\n=======\n>>>>>>> b\n"})
			c.write(files{"f": ten + "mine\n", "untracked": "mine\n"})
			s, task := c.worktree()
			task.sh(script)
			assert.Equal(t, "the round's warnings", endRound(t, s), want)
			assert.Equal(t, "apply's warnings", pathsByCode(applyCleanly(t, s).Warnings), want)
		})
	}
}

func TestATasksSparseCheckoutDeletesNothing(t *testing.T) {
	t.Parallel()
	s, task := newRepo(t, files{"in/f": "1", "in/old": "2", "out/f": "3"}).worktree()
	task.sh("git sparse-checkout set in; rm in/old; echo >in/f; test ! -e out/f")
	wantChanges(t, s, "modified in/f", "deleted in/old")
}

func TestInPlaceEditsOfFilesThatGitIsToldToIgnoreAreUndone(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"assumed": "1", "skipped": "2", "both": "3", "absent": "4"})
	c.git("update-index", "--assume-unchanged", "assumed", "both")
	c.git("update-index", "--skip-worktree", "skipped", "both", "absent")
	c.write(files{"assumed": "mine", "skipped": "mine", "absent": gone})
	before, gitBefore := c.read(), c.gitFiles()
	s := c.space(".", false)
	c.start(s).write(files{"assumed": "the task's", "skipped": gone, "both": "the task's too"})
	wantChanges(t, s, "modified assumed", "modified both", "deleted skipped")
	undoCleanly(t, s)
	assert.Equal(t, "the caller's files", c.read(), before)
	assert.Equal(t, "the git directory", c.gitFiles(), gitBefore)
}

func TestLinesThatAFilterDropsSurviveAMerge(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{".gitattributes": "f filter=strip\n", "f": "output 1\n" + ten}, "filter.strip.clean grep -v output")
	s, task := c.worktree()
	task.write(files{"f": "output 1\n" + ten + "task\n"})
	c.write(files{"f": "output 2\n" + ten})
	applyCleanly(t, s)
	want := "output 2\n" + ten + "task\n"
	assert.Equal(t, "after apply", c.read()["f"], want)

	here := c.space(".", false)
	c.start(here).write(files{"f": want + "in place\n"})
	wantChanges(t, here, "modified f")
	undoCleanly(t, here)
	assert.Equal(t, "after undo in place", c.read()["f"], want)
}

func TestASubmoduleIsFetchedFromWhereTheCallerGetsIt(t *testing.T) {
	t.Parallel()
	library, c := newRepo(t, files{"lib.c": ten}), newRepo(t, nil)
	c.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
	c.git("config", "--file", ".gitmodules", "submodule.lib.url", filepath.Join(tempDir(t), "unreachable"))
	c.commit()
	_, task := c.worktree()
	task.git("-c", "submodule.recurse=true", "reset", "--hard")
	task.git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
	assert.Equal(t, "the submodule's file", task.read()["lib/lib.c"], ten)
}

func TestWorkIsUnappliedWhileAllItsFilesAreAsBefore(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	s, task := c.worktree()
	task.write(files{"f": ten + "11\n", "new": "1"})
	applyCleanly(t, s)
	c.git("stash", "--include-untracked")
	assert.Equal(t, "stashed", s.Work(), WorkUnapplied)
	c.git("stash", "pop")
	assert.Equal(t, "popped", s.Work(), WorkApplied)
	c.git("checkout", ".")
	assert.Equal(t, "with a part left", s.Work(), WorkApplied)
}

func TestAMergeThatWasKilledIsToldUntilItIsRepeated(t *testing.T) {
	t.Parallel()
	c := newRepo(t, nil)
	s, task := c.worktree()
	task.write(files{"a": "1", "b": "2"})
	for writes := 0; len(c.read()) == 0; writes++ {
		assert.Equal(t, "killed", killedAt(s, writes, func(s Space) { _, _ = s.Apply(t.Context(), ApplyOptions{}) }), true)
		assert.NoError(t, removeAll(under(c.root, stagingDir)))
	}
	assert.Equal(t, "after the kill", codesOf(pathsByCode(s.MergeWarnings())), "half_merged")
	applyCleanly(t, s)
	assert.Equal(t, "after the repeat", codesOf(pathsByCode(s.MergeWarnings())), "")
}

func TestApplySaysWhenMoreUndoneWorkIsLeft(t *testing.T) {
	t.Parallel()
	c := newRepo(t, nil)
	s := c.space(".", false)
	for _, name := range []string{"first", "second"} {
		c.start(s).write(files{name: "1"})
		wantChanges(t, s, "added "+name)
		undoCleanly(t, s)
	}
	assert.Equal(t, "the first apply", codesOf(pathsByCode(applyCleanly(t, s).Warnings)), "more_undone")
	assert.Equal(t, "the second", codesOf(pathsByCode(applyCleanly(t, s).Warnings)), "")
	assert.Equal(t, "the caller's files", c.read(), files{"first": "1", "second": "1"})
}

func TestALaterRoundThatDropsAppliedWorkIsNamed(t *testing.T) {
	t.Parallel()
	s, task := newRepo(t, files{"f": ten, "g": ten}).worktree()
	task.write(files{"f": ten + "11\n", "g": ten + "11\n", "new": "1"})
	applyCleanly(t, s)
	task.sh("git checkout -- .; git clean -f; echo eleven >>g")
	want := map[string]string{"reverts_applied": "f, new"}
	assert.Equal(t, "the round's warnings", endRound(t, s), want)
	assert.Equal(t, "apply's warnings", pathsByCode(applyCleanly(t, s).Warnings), want)
}

func TestTidyingTheSetupAwayIsNotWork(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"lock": ten, "f": "1"})
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	task := c.at(s.Root())
	setup := files{"generated": "1", "lock": ten + "11\n"}
	task.write(setup)
	assert.NoError(t, s.TakeBaseline(t.Context()))
	c.write(setup)

	task.sh("git checkout -- .; git clean -f")
	wantChanges(t, s)
	assert.Equal(t, "work", s.Work(), WorkNone)
	task.write(files{"f": "2"})
	syncCopy(t, s)
	wantChanges(t, s, "modified f")
	applyCleanly(t, s)
	assert.Equal(t, "the caller's files", c.read(), files{"generated": "1", "lock": ten + "11\n", "f": "2"})
}
