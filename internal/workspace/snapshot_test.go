package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestProject(t *testing.T) {
	c := newFolderOf(t, files{".git/HEAD": "", "a/b/f": "", "inner/.git": "gitdir: ../.git\n", "inner/x/f": ""})
	outside := tempDir(t)
	assert.Equal(t, "below the root", Project(under(c.root, "a/b")), c.root)
	assert.Equal(t, "below a .git file", Project(under(c.root, "inner/x")), under(c.root, "inner"))
	assert.Equal(t, "outside git", Project(outside), outside)

	assert.NoError(t, os.MkdirAll(under(outside, "dir/.git"), 0o755))
	assert.NoError(t, os.Mkdir(under(c.root, "a/.git"), 0o755))
	assert.Equal(t, "below an empty .git", Project(under(outside, "dir/sub")), under(outside, "dir/sub"))
	assert.Equal(t, "below an empty .git in a repository", Project(under(c.root, "a/b")), c.root)
}

func TestInPlaceCountsOnlyTheTasksWorkAndWritesNothing(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"sub/edit": ten, "old": dos(ten), "drop": "x\n", "dirty": "1\n", ".gitignore": "*.log\n"},
		"core.splitIndex true")
	c.write(files{"dirty": "2\n", "untracked": "u\n", "intended": "i\n"})
	c.git("add", "--intent-to-add", "intended")
	before := c.gitFiles()
	s := c.space("sub", false)
	assert.Equal(t, "begun", s.Begun(), false)
	c.start(s)
	assert.Equal(t, "begun", s.Begun(), true)
	assert.Equal(t, "work dir", s.WorkDir(), s.Dir)
	wantChanges(t, s)

	c.start(s).write(files{"sub/edit": swap(ten, "2\n", "a\nb\n"), "old": gone, "新": dos(ten), "drop": gone, "bin": "\x00", "x.log": ""})
	assert.NoError(t, s.TakeBaseline(t.Context())) // the round before has no end, so this hides nothing
	want := []api.Change{
		{Path: "bin", Status: "added"},
		{Path: "drop", Status: "deleted", Deletions: 1},
		{Path: "sub/edit", Status: "modified", Additions: 2, Deletions: 1},
		{Path: "新", Status: "renamed", From: "old"},
	}
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", changes, want)

	c.write(files{"later": "the caller's own\n"})
	_, changes, err = s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "diff", changes, want)
	assert.Equal(t, "the git directory", c.gitFiles(), before)
	assert.Equal(t, "unapplied", s.Unapplied(t.Context()), false)
	_, err = s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.in_place")
}

func TestOutsideGitChangesStayUnknown(t *testing.T) {
	t.Parallel()
	c := newFolderOf(t, files{"f": "1"})
	s := c.space(".", false)
	c.start(s)
	c.git("init")
	assert.NoError(t, s.TakeBaseline(t.Context()))
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", summary(changes), []string(nil))
	_, _, err = s.Diff(t.Context(), false)
	wantFault(t, err, "workspace.untracked")
}

func TestInPlaceBeforeTheFirstCommit(t *testing.T) {
	t.Parallel()
	c := newFolderOf(t, nil)
	c.git("init", "--object-format=sha256")
	s := c.space(".", false)
	c.start(s)
	c.write(files{"f": "1"})
	c.commit()
	wantChanges(t, s, "added f")
}

func TestInPlaceDuringAMergeConflict(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "base\n"})
	id := strings.TrimSpace(c.git("rev-parse", "HEAD:f"))
	c.gitWithInput("0 "+id+"\tf\n100644 "+id+" 2\tf\n100644 "+id+" 3\tf\n", "update-index", "--index-info")
	for _, worktree := range []bool{true, false} {
		s := c.space(".", worktree)
		c.start(s).write(files{"f": "resolved\n"})
		wantChanges(t, s, "modified f")
	}
}

func TestInPlaceNestedRepositories(t *testing.T) {
	t.Parallel()
	c := newRepo(t, nil)
	c.git("init", "theirs")
	s := c.space(".", false)
	c.start(s)
	c.git("init", "made")
	c.write(files{"theirs/f": "1", "made/f": "2"})
	wantChanges(t, s, "added made/f")
}

func TestInPlaceNestedRepositoriesWhereTrackedFilesWere(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"theirs": link + "../theirs", "made": "a file", "f": "1"})
	c.sh("rm theirs; git init theirs; echo mine >theirs/f")
	s := c.space(".", false)
	c.start(s)
	c.sh("echo 2 >f; rm made; git init made; echo new >made/f")
	wantChanges(t, s, "modified f", "deleted made", "added made/f")

	c.sh("rm -rf made/.git")
	undoCleanly(t, s)
	after := c.read()
	assert.Equal(t, "files after undo", []string{after["f"], after["made"], after["theirs/f"]}, []string{"1", "a file", "mine\n"})
}

func TestInPlaceASubmoduleThatMovedOnIsOneChange(t *testing.T) {
	t.Parallel()
	c := newFolderOf(t, files{"sub/f": "1"})
	c.sh("git init; git init sub; git -C sub add f; git -C sub commit -m 1")
	c.commit()
	s := c.space(".", false)
	c.start(s)
	c.sh("echo 2 >sub/f; git -C sub commit -am 2")
	wantChanges(t, s, "modified sub")
}

func TestStoreInsideTheRepository(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	here, first, second := c.space(".", false), c.space(".", true), c.space(".", true)
	here.Store, first.Store, second.Store = under(c.root, "home/0"), under(c.root, "home/1"), under(c.root, "home/2")
	c.start(here)
	c.start(first).write(files{"g": "2"})
	assert.Equal(t, "the second worktree", c.start(second).read(), files{"f": "1"})
	assert.Equal(t, "status", c.git("status", "--porcelain"), "")
	applyCleanly(t, first)
	wantChanges(t, here, "added g")
}

func TestDirBelowTheRoot(t *testing.T) {
	t.Parallel()
	for _, sub := range []string{"tracked", "untracked", "empty/dir", "ignored/[x]", "all"} {
		t.Run(sub, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, files{"tracked/f": "1", ".gitignore": "/ignored\nnode_modules\n"})
			c.write(files{"untracked/f": "1", "ignored/[x]/f": "1", "ignored/x/other": "", "all/.gitignore": "*\n"})
			assert.NoError(t, os.MkdirAll(under(c.root, sub), 0o755))
			here, s := c.space(sub, false), c.space(sub, true)
			c.start(here)
			task := c.start(s).at(s.WorkDir())
			assert.Equal(t, "work dir", s.WorkDir(), under(s.Root(), sub))
			assert.Equal(t, "the task's files", task.read(), c.at(s.Dir).read())

			task.write(files{"new": "2", "node_modules/dep": ""})
			wantChanges(t, s, "added "+sub+"/new")
			applyCleanly(t, s)
			wantChanges(t, here, "added "+sub+"/new")
		})
	}
}

func TestAKilledBaselineIsNeverRetakenInPlace(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{".gitattributes": "slow filter=slow\n"}, "filter.slow.clean tail -f /dev/null")
	c.write(files{"slow": "1"})
	s := c.space(".", false)
	s.Timing.InPlaceSnapshot = 100 * time.Millisecond
	assert.NoError(t, s.TakeBaseline(t.Context()))
	c.write(files{"slow": gone})
	assert.NoError(t, s.TakeBaseline(t.Context()))
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", summary(changes), []string(nil))
	_, _, err = s.Diff(t.Context(), false)
	wantFault(t, err, "workspace.no_baseline")
}

func TestACancelledContextIsAnError(t *testing.T) {
	t.Parallel()
	s, _ := newRepo(t, nil).worktree()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Changes(ctx); err == nil {
		t.Error("Changes reported no error")
	}
	assert.Equal(t, "unapplied, in doubt", s.Unapplied(ctx), true)
}

func TestPatchIgnoresTheUsersDiffSettings(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"中文.txt": "一\n\n", ".gitattributes": "*.txt diff=odd\n"},
		"diff.noprefix true", "diff.external false", "color.ui always", "color.diff always", "diff.renames false",
		"diff.odd.textconv false", "diff.odd.command false", "diff.suppressBlankEmpty true", "diff.context 0")
	s := c.space(".", true)
	s.Env = append(s.Env, "GIT_EXTERNAL_DIFF=false", "GIT_DIFF_OPTS=-u0", "GIT_DIR=/absent", "GIT_INDEX_FILE=/absent", "GIT_WORK_TREE=/absent")
	c.start(s).write(files{"中文.txt": "二\n\n", "bin": "\x00\x01"})
	patch, _, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	var lines []string
	for line := range strings.Lines(string(patch)) {
		if !strings.HasPrefix(line, "index ") {
			lines = append(lines, line)
		}
	}
	assert.Equal(t, "patch", strings.Join(lines, ""), "diff --git a/bin b/bin\nnew file mode 100644\nGIT binary patch\nliteral 2\nJcmZQz1ONa700IC2\n\nliteral 0\nHcmV?d00001\n\n"+
		"diff --git a/中文.txt b/中文.txt\n--- a/中文.txt\n+++ b/中文.txt\n@@ -1,2 +1,2 @@\n-一\n+二\n \n")
}

func TestDiffFromAReadOnlyStore(t *testing.T) {
	t.Parallel()
	s, task := newRepo(t, nil).worktree()
	task.write(files{"recorded": "1"})
	wantChanges(t, s, "added recorded")
	task.write(files{"unrecorded": "2"})
	assert.NoError(t, os.Chmod(s.Store, 0o500))
	t.Cleanup(func() { assert.NoError(t, os.Chmod(s.Store, 0o700)) })
	want := []string{"added recorded"}
	if os.Mkdir(filepath.Join(s.Store, "x"), 0o700) == nil { // root writes anywhere
		want = append(want, "added unrecorded")
	}
	_, changes, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "diff", summary(changes), want)
}

func TestALargeTreeHasTheSameChangesAndUndo(t *testing.T) {
	t.Parallel()
	// Long names make a large index of few files.
	initial := files{"edited": ten, "dropped": "1", "tracked.log": "1", "turned": "a file"}
	for i := range 1600 {
		initial[fmt.Sprint(strings.Repeat("f", 110), i)] = "same"
	}
	c := newRepo(t, initial)
	c.write(files{".gitignore": "*.log\n", "untracked": "mine"})
	before := c.read()
	work := files{"edited": ten + "11\n", "dropped": gone, "tracked.log": "22", "untracked": "the task's", "sub/new": "new", "turned": link + "edited"}
	want := []string{"deleted dropped", "modified edited", "added sub/new", "modified tracked.log", "modified turned", "modified untracked"}

	for _, worktree := range []bool{false, true} {
		s := c.space(".", worktree)
		task := c.start(s)
		index, err := os.Stat(s.path(indexFile))
		assert.NoError(t, err)
		assert.Equal(t, "the index is large", index.Size() >= largeIndexBytes, true)
		task.write(work)
		task.write(files{"ignored.log": "x"})
		wantChanges(t, s, want...)
		task.write(files{"ignored.log": gone})
		if worktree {
			applyCleanly(t, s)
		}
		undoCleanly(t, s)
		assert.Equal(t, "the caller's files after undo", c.read(), before)
	}
}
