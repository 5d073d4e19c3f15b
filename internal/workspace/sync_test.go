package workspace

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestSyncBringsTheCallersFilesAndApplyOnlyTheTasksWork(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"both": "base\n", "apart": ten, "dropped": "1", "bin": "\x00", ".gitignore": "*.gen\n"})
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	task := c.at(s.Root())
	task.write(files{"by-setup": "1"})
	assert.NoError(t, s.TakeBaseline(t.Context()))
	task.write(files{"both": "task\n", "apart": ten + "task\n", "bin": "\x00t"})
	c.write(files{"both": "caller\n", "dropped": gone, "bin": "\x00c", "tracked.gen": "1"})
	c.sh("git add -f tracked.gen; git commit -am later")
	c.write(files{"apart": "caller\n" + ten, "untracked": "1"})
	want, gitBefore := c.read(), c.gitFiles()

	result := syncCopy(t, s)
	assert.Equal(t, "conflicts", [][]string{result.Conflicts, result.Unmarked}, [][]string{{"bin", "both"}, {"bin"}})
	assert.Equal(t, "the task's files", task.read(), files{
		"both": "<<<<<<< task\ntask\n=======\ncaller\n>>>>>>> caller\n", "apart": "caller\n" + ten + "task\n", "bin": "\x00t",
		"by-setup": "1", "untracked": "1", "tracked.gen": "1", ".gitignore": "*.gen\n",
	})
	assert.Equal(t, "the task's status", task.git("status", "--porcelain"), " M apart\n M bin\n M both\n?? by-setup\n")
	assert.Equal(t, "the task's main", task.git("rev-parse", "main"), c.git("rev-parse", "main"))
	assert.Equal(t, "the caller's side", []files{c.read(), c.gitFiles()}, []files{want, gitBefore})
	wantChanges(t, s, "modified apart", "modified bin", "modified both")
	unresolved, err := s.Unresolved()
	assert.NoError(t, err)
	assert.Equal(t, "unresolved", unresolved, []string{"both"})
	result, err = s.Apply(t.Context(), ApplyOptions{})
	assert.NoError(t, err)
	assert.Equal(t, "apply's conflicts", result.Conflicts, []string{"bin", "both"})

	task.sh("git checkout -- bin; echo resolved >both")
	unresolved, err = s.Unresolved()
	assert.NoError(t, err)
	assert.Equal(t, "unresolved", len(unresolved), 0)
	applyCleanly(t, s)
	want["both"] = "resolved\n"
	want["apart"] = "caller\n" + ten + "task\n"
	assert.Equal(t, "the caller's files", c.read(), want)
}

func TestUndoAfterSyncKeepsWhatTheCallerAdded(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten, ".gitignore": "*.gen\n"})
	s, task := c.worktree()
	task.sh("echo 1 >forced.gen; git add -f forced.gen")
	applyCleanly(t, s)
	task.write(files{"f": ten + "task\n"})
	applyCleanly(t, s)
	c.write(files{"f": "caller\n" + ten + "task\n"})
	syncCopy(t, s)
	assert.Equal(t, "the task's files", task.read(), c.read())
	assert.Equal(t, "work", s.Work(), WorkApplied)
	wantChanges(t, s, "modified f", "added forced.gen")
	undoCleanly(t, s)
	assert.Equal(t, "the file", c.read()["f"], "caller\n"+ten)
	assert.Equal(t, "applied again", summary(applyCleanly(t, s).Changes), []string{"modified f"})
	assert.Equal(t, "the caller's files", c.read(), task.read())
}

func TestSyncBeforeTheBaselineAndWithoutARepository(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"setup.sh": "broken"})
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	task := c.at(s.Root())
	task.write(files{".git": gone})
	c.write(files{"setup.sh": "mended"})
	syncCopy(t, s)
	assert.Equal(t, "the task's files and status", task.sh("cat setup.sh; git status --porcelain"), "mended")
	assert.NoError(t, s.TakeBaseline(t.Context()))
	wantChanges(t, s)
}

// linkedWorktree lays a task out as format 1 did, with its baseline taken.
func (c checkout) linkedWorktree() (Space, checkout) {
	c.t.Helper()
	s := c.space(".", true)
	task := c.at(s.Root())
	c.at(s.Store).write(files{"objects/info/alternates": `"` + under(c.root, ".git/objects") + "\"\n", ".gitignore": "*\n"})
	c.git("worktree", "add", "--detach", "--no-checkout", task.root, "HEAD")
	task.write(c.read())
	task.git("read-tree", "HEAD")
	task.storeInFormat1(c, s, "base", "applied", "last")
	return s, task
}

// storeInFormat1 takes a snapshot, and stores it under the keys.
func (c checkout) storeInFormat1(caller checkout, s Space, keys ...string) {
	c.t.Helper()
	stored := map[string]any{"origin": caller.root, "sub": ".", "common": under(caller.root, ".git"), "name": copyName(caller.root), "begun": true}
	if data, err := os.ReadFile(s.path("state.json")); err == nil {
		assert.NoError(c.t, json.Unmarshal(data, &stored))
	}
	tree := c.sh("export GIT_OBJECT_DIRECTORY='" + s.path("objects") + "' GIT_INDEX_FILE='" + s.path("index") + "'; git add -A; git write-tree")
	for _, key := range keys {
		stored[key] = strings.TrimSpace(tree)
	}
	data, err := json.Marshal(stored)
	assert.NoError(c.t, err)
	c.at(s.Store).write(files{"state.json": string(data)})
}

func TestALinkedWorktreeOfFormat1StillWorks(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	c.write(files{"untracked": "mine"})
	before := c.read()
	s, task := c.linkedWorktree()
	task.write(files{"f": ten + "first\n"})
	c.write(files{"f": ten + "first\n"})
	task.storeInFormat1(c, s, "applied", "last")
	assert.Equal(t, "work", s.Work(), WorkApplied)
	assert.Equal(t, "project", Project(task.root), c.root)

	task.sh("echo second >g; git add g; git commit -am work")
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{})
	_, changes, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "diff", summary(changes), []string{"added g"})
	applyCleanly(t, s)
	undoCleanly(t, s)
	undoCleanly(t, s)
	assert.Equal(t, "the caller's files after two undos", c.read(), before)

	c.write(files{"f": "caller\n" + ten})
	syncCopy(t, s)
	assert.Equal(t, "an entry is left", exists(under(c.root, ".git/worktrees")), false)
	assert.Equal(t, "the task's status", task.git("status", "--porcelain"), " M f\n?? g\n")
	applyCleanly(t, s)
	assert.Equal(t, "the caller's files", c.read(), files{"f": "caller\n" + ten + "first\n", "g": "second\n", "untracked": "mine"})
}

func TestATidiedLinkedWorktreeNeedsForceAndIsDiscardedWhole(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	c.write(files{"f": "mine", "untracked": "mine"})
	before := c.gitFiles()
	s, task := c.linkedWorktree()
	damaged, _ := c.linkedWorktree()
	task.sh("git checkout -- .; git clean -fd")
	result, err := s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.takes_back")
	assert.Equal(t, "files named", result.TakesBack, []string{"f", "untracked"})

	c.at(damaged.Store).write(files{"state.json": "{"})
	assert.NoError(t, s.Discard(t.Context()))
	assert.NoError(t, damaged.Discard(t.Context()))
	assert.Equal(t, "the git directory", c.gitFiles(), before)
}
