package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestUndoKeepsLaterEditsAndStopsAtAConflict(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten, "old": "moves\n" + ten})
	s, task := c.worktree()
	assert.Equal(t, "work", s.Work(), WorkNone)
	task.write(files{"f": ten + "11\n", "old": gone, "new": "moves\n" + ten})
	endRound(t, s)
	assert.Equal(t, "work", s.Work(), WorkUnapplied)
	applyCleanly(t, s)
	task.write(files{"second": "1"})
	applyCleanly(t, s)
	assert.Equal(t, "work", s.Work(), WorkApplied)
	assert.Equal(t, "undone", summary(undoCleanly(t, s).Changes), []string{"deleted second"})

	c.write(files{"f": ten + "eleven\n", "new": "moves\n" + ten + "mine\n"})
	before := c.read()
	result, err := s.Undo(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "conflicts", result.Conflicts, []string{"f"})
	assert.Equal(t, "the caller's files", c.read(), before)

	c.write(files{"f": "0\n" + ten + "11\n"})
	assert.Equal(t, "undone", summary(undoCleanly(t, s).Changes), []string{"modified f", "renamed old"})
	assert.Equal(t, "the caller's files", c.read(), files{"f": "0\n" + ten, "old": "moves\n" + ten + "mine\n"})
	assert.Equal(t, "work", s.Work(), WorkUnapplied)
	assert.Equal(t, "a third undo", summary(undoCleanly(t, s).Changes), []string{})
	assert.Equal(t, "applied again", len(applyCleanly(t, s).Changes), 3)
}

func TestUndoRestoresPermissionsFoldersAndAnyName(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"private/secret": "1", "run": executable, "gbk\xd6\xd0": "1"})
	c.sh("chmod 700 private; chmod 600 private/secret; chmod 740 run; mkdir empty replaced")
	const listing = `find . -name .git -prune -o -exec ls -ld {} + | awk '{print $1, $NF}' | sort`
	before := c.sh(listing)
	s, task := c.worktree()
	task.write(files{"private": gone, "run": "", "gbk\xd6\xd0": gone, "empty/f": "2", "replaced": "3", "made/deep/f": "4"})
	applyCleanly(t, s)
	undoCleanly(t, s)
	assert.Equal(t, "the caller's files", c.sh(listing), before)
}

func TestWorkBackedOutByHandIsAppliedAgain(t *testing.T) {
	t.Parallel()
	for name, backOut := range map[string]string{
		"by checkout":       "git checkout -- .; rm new",
		"with another edit": "git checkout -- .; rm new; echo 0 | cat - f >x; mv x f",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, files{"f": ten})
			s, task := c.worktree()
			task.write(files{"f": ten + "11\n", "new": "1", "same": "1"})
			c.write(files{"same": "1"})
			applyCleanly(t, s)
			c.sh(backOut)
			start := c.read()["f"]
			assert.Equal(t, "unapplied", s.Unapplied(t.Context()), true)
			task.write(files{"f": ten + "eleven\n"})
			syncCopy(t, s)
			applyCleanly(t, s)
			assert.Equal(t, "the caller's files", c.read(), files{"f": start + "eleven\n", "new": "1", "same": "1"})
		})
	}
}

func TestWhatCountsAsBackedOut(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	c.write(files{"f": ten + "mine\n"})
	s, task := c.worktree()
	task.write(files{"f": ten + "mine\ntask\n"})
	applyCleanly(t, s)
	c.write(files{"f": ten + "mine\nreworded\n"})
	assert.Equal(t, "reworded work is unapplied", s.Unapplied(t.Context()), false)
	c.git("stash")
	assert.Equal(t, "stashed work is unapplied", s.Unapplied(t.Context()), true)
	c.git("stash", "pop")
	assert.Equal(t, "popped work is unapplied", s.Unapplied(t.Context()), false)
}

func TestUndoInPlace(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten, "dropped": "1", ".gitignore": ".env\n"})
	c.write(files{"untracked": "mine", ".env": "secret"})
	old := time.Now().Add(-time.Hour)
	assert.NoError(t, os.Chtimes(under(c.root, ".env"), old, old))
	s := c.space(".", false)
	c.start(s).write(files{"f": ten + "11\n", "dropped": gone, "untracked": "task's"})
	endRound(t, s)
	c.write(files{"f": "0\n" + ten + "11\n", "between": "mine"})
	c.start(s).write(files{"new": "2"})
	wantChanges(t, s, "deleted dropped", "modified f", "added new", "modified untracked")
	c.start(s).write(files{".gitignore": gone})
	endRound(t, s)
	assert.Equal(t, "work and periods", fmt.Sprintf("%q %d", s.Work(), len(s.Periods())), `"" 3`)
	c.write(files{"later": "mine"})
	withWork := c.read()

	assert.Equal(t, "undone", len(undoCleanly(t, s).Changes), 5)
	without := files{"f": "0\n" + ten, "dropped": "1", ".gitignore": ".env\n", "untracked": "mine", ".env": "secret", "between": "mine", "later": "mine"}
	assert.Equal(t, "the caller's files", c.read(), without)
	assert.Equal(t, "work", s.Work(), WorkUnapplied)
	assert.Equal(t, "clean keeps it", Space{Store: s.Store}.Unapplied(t.Context()), true)
	_, changes, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "the diff shows it", len(changes) >= 5, true)

	applyCleanly(t, s)
	assert.Equal(t, "the caller's files after apply", c.read(), withWork)
	assert.Equal(t, "work", s.Work(), WorkApplied)
	undoCleanly(t, s)
	assert.Equal(t, "the caller's files after another undo", c.read(), without)
	assert.NoError(t, s.Discard(t.Context()))
	assert.Equal(t, "work", s.Work(), WorkDiscarded)
	assert.Equal(t, "clean keeps it", s.Unapplied(t.Context()), false)
}

func TestUndoInPlaceIsRefusedWhereWorkCannotBeToldApart(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	crashed, edited := c.space(".", false), c.space(".", false)
	c.start(crashed)
	c.start(edited).write(files{"f": ten + "task\n"})
	endRound(t, edited)
	assert.Equal(t, "the two overlap", crashed.Periods()[0].Overlaps(edited.Periods()[0]), true)
	_, err := crashed.Undo(t.Context())
	wantFault(t, err, "workspace.snapshot_missing")
	c.start(crashed)
	wantChanges(t, crashed, "modified f")
	_, err = crashed.Undo(t.Context())
	wantFault(t, err, "workspace.snapshot_missing")

	c.write(files{"f": ten + "the caller's wording\n"})
	c.start(edited)
	endRound(t, edited)
	assert.Equal(t, "a later round overlaps", crashed.Periods()[0].Overlaps(edited.Periods()[1]), false)
	result, err := edited.Undo(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "conflicts", result.Conflicts, []string{"f"})
}

func TestAppliedWorkCanBeUndoneAfterDiscard(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	s, task := c.worktree()
	task.write(files{"f": "2"})
	applyCleanly(t, s)
	assert.NoError(t, s.Discard(t.Context()))
	assert.Equal(t, "the copy is left", exists(task.root), false)
	assert.Equal(t, "work", s.Work(), WorkDiscarded)
	_, err := s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.worktree_gone")
	undoCleanly(t, s)
	assert.Equal(t, "the caller's files", c.read(), files{"f": "1"})
	assert.Equal(t, "clean keeps it", s.Unapplied(t.Context()), true)
	applyCleanly(t, s)
	assert.Equal(t, "the caller's files after apply", c.read(), files{"f": "2"})
}

func TestUncheckedWorkIsConfirmedOrTakenBackInReverse(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	var spaces []Space
	for _, line := range []string{"2\n", "5\n", "8\n"} {
		s, task := c.worktree()
		task.write(files{"f": swap(ten, line, "edit "+line), "shared": "1"})
		spaces = append(spaces, s)
	}
	for _, s := range spaces {
		_, err := s.Apply(t.Context(), ApplyOptions{Check: &Check{Command: "make", Deferred: true}})
		assert.NoError(t, err)
	}
	first, last := spaces[0].Unchecked(), spaces[2].Unchecked()
	assert.Equal(t, "the mark", []any{first.Command, first.Deferred, first.AppliedAt.Before(last.AppliedAt)}, []any{"make", true, true})
	assert.NoError(t, spaces[0].Confirm(t.Context()))
	undoCleanly(t, spaces[2])
	undoCleanly(t, spaces[1])
	assert.Equal(t, "the caller's files", c.read(), files{"f": swap(ten, "2\n", "edit 2\n"), "shared": "1"})
	for _, s := range spaces {
		assert.Equal(t, "unchecked", s.Unchecked(), nil)
	}
}

func TestAFileThatChangesDuringAMergeStopsAllOfIt(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"dir/sub/f": "1", "z": "1"})
	s, task := c.worktree()
	task.write(files{"dir": "a file", "new/deep/f": "2", "z": "2"})
	s.beforeWrite = func() {
		if exists(under(c.root, "new")) {
			c.write(files{"z": "saved just now"})
		}
	}
	_, err := s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.changed_meanwhile")
	assert.Equal(t, "the caller's files", c.read(), files{"dir/sub/f": "1", "z": "saved just now"})
	assert.Equal(t, "a new folder is left", exists(under(c.root, "new")), false)
	assert.Equal(t, "work", s.Work(), WorkUnapplied)
}

func TestAKillAtEveryWriteOfAMergeAndOfItsRollback(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"dir/f": "1", "edit": ten, "old": "moves\n" + ten})
	s, task := c.worktree()
	task.write(files{"dir": "a file", "edit": ten + "11\n", "old": gone, "made/new": "moves\n" + ten})
	applyCleanly(t, s)
	before := c.read()
	undo := func(s Space) { _, _ = s.Undo(t.Context()) }
	recoverOnly := func(s Space) { _ = s.locked(t.Context(), reading, func(*state) error { return nil }) }
	kills := 0
	for killedAt(s, kills, undo) {
		killedAt(s, kills, recoverOnly)
		recoverOnly(s)
		kills++
		if s.Work() == WorkUnapplied {
			break
		}
		assert.Equal(t, fmt.Sprint("the caller's files after kill ", kills), c.read(), before)
	}
	assert.Equal(t, "there were many places to be killed", kills > 10, true)
	assert.Equal(t, "the caller's files", c.read(), files{"dir/f": "1", "edit": ten, "old": "moves\n" + ten})
}

func TestAFileEditedAfterAKillIsKeptAndSoIsItsOriginal(t *testing.T) {
	t.Parallel()
	c := newRepo(t, nil)
	c.write(files{"a": "original\n", "b": "1"})
	s, task := c.worktree()
	task.write(files{"a": "task\n", "b": "2"})
	const afterFirstFile = 4
	killedAt(s, afterFirstFile, func(s Space) { _, _ = s.Apply(t.Context(), ApplyOptions{}) })
	assert.Equal(t, "what the kill left", []string{c.read()["a"], c.read()["b"]}, []string{"task\n", "1"})
	c.write(files{"a": "edited since\n", stagingDir: gone})

	result, err := s.Apply(t.Context(), ApplyOptions{})
	assert.NoError(t, err)
	assert.Equal(t, "the caller's files", c.read(), files{"a": "edited since\n", "b": "1"})
	assert.Equal(t, "warnings", pathsByCode(result.Warnings), map[string]string{"rescued": "a"})
	assert.Equal(t, "the original", c.at(result.Warnings[0].Args["dir"]).read()["a"], "original\n")
}

func TestEverythingWaitsForAnApply(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	here := c.space(".", false)
	c.start(here)
	s, task := c.worktree()
	task.write(files{"f": "2"})
	waiters := map[string]func(context.Context) error{
		"discard": s.Discard, "remove": s.Remove, "a round": s.TakeBaseline, "a round in place": here.TakeBaseline,
		"sync":   func(ctx context.Context) error { _, err := s.Sync(ctx); return err },
		"undo":   func(ctx context.Context) error { _, err := s.Undo(ctx); return err },
		"a copy": func(ctx context.Context) error { _, err := Create(ctx, []Space{c.space(".", true)}); return err },
	}
	busy := s
	busy.CheckIdle = func() error {
		for name, wait := range waiters {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			// A git that is cut short fails with another code.
			if err := wait(ctx); err == nil || err.Error() != asFault(context.DeadlineExceeded).Error() {
				t.Errorf("%s did not wait: %v", name, err)
			}
			cancel()
		}
		return errors.New("the task is live")
	}
	_, err := busy.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.files")
	assert.Equal(t, "the caller's files", c.read(), files{"f": "1"})

	assert.NoError(t, s.Remove(t.Context()))
	_, err = s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.worktree_gone")
}

func TestUndoInPlaceKeepsAnIgnoredFileThatTheTaskUncoveredAndWrote(t *testing.T) {
	t.Parallel()
	rules := files{".gitignore": ".env\n/data/\n", "sub/.gitignore": "*.key\n"}
	c := newRepo(t, rules)
	c.write(files{".env": "mine\n", "data/:a": "mine\n", "sub/deep/a.key": "mine\n"})
	s := c.space(".", false)
	written := files{".env": "mine\nmore\n", "data/:a": "more\n", "sub/deep/a.key": "more\n"}
	task := c.start(s)
	task.write(written)
	task.write(files{".gitignore": "*.log\n", "sub/.gitignore": gone, "top.key": "the task's"})
	endRound(t, s)

	outcome := undoCleanly(t, s)
	maps.Copy(written, rules)
	assert.Equal(t, "the caller's files", c.read(), written)
	assert.Equal(t, "files that the warning counts", outcome.Warnings[0].Args["count"], "3")
}

func TestWorkThatWentWithAnotherTasksUndoIsMissed(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"both": "1\n"})
	first, firstTask := c.worktree()
	second, secondTask := c.worktree()
	firstTask.write(files{"both": "2\n"})
	secondTask.write(files{"both": "2\n", "own": "1"})
	applyCleanly(t, first)
	applyCleanly(t, second)
	undoCleanly(t, first)
	assert.Equal(t, "the warnings", applyCleanly(t, second).Warnings, []api.Message{api.NewMessage("workspace.stays_removed", "paths", "both")})
	undoCleanly(t, second)
	applyCleanly(t, second)
	assert.Equal(t, "the caller's files", c.read(), files{"both": "2\n", "own": "1"})
}
