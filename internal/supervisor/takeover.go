package supervisor

import (
	"os"
	"path/filepath"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/store"
	"de-run/internal/task"
)

// takeOver readies the state folder, before any request is taken.
func (s *supervisor) takeOver() error {
	s.noteOwnFiles()
	for _, dir := range []string{s.Home.Runs(), s.Home.Engines(), s.Home.Sessions()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return api.Fail(api.KindCrash, "store.unwritable", "path", dir, "cause", err)
		}
	}
	if err := ignoreInGit(s.Home); err != nil {
		return api.Fail(api.KindCrash, "store.unwritable", "path", s.Home, "cause", err)
	}
	// A supervisor that could not start on a full disk could not clean it either. Each request tries again, and reports the error.
	if err := s.markOrphansOnce(); store.IsBusy(err) {
		return err
	}
	return nil
}

// markOrphansOnce must succeed before a task is run or changed. Later it would take this supervisor's own tasks for a predecessor's.
func (s *supervisor) markOrphansOnce() error {
	s.orphansMu.Lock()
	defer s.orphansMu.Unlock()
	if s.orphansAreMarked {
		return nil
	}
	err := s.markOrphans()
	s.orphansAreMarked = err == nil
	return err
}

// finishTakeOver has a supervisor that cannot mark the orphans exit, since readers take them for live while it holds the lock.
func (s *supervisor) finishTakeOver() error {
	err := s.markOrphansOnce()
	if err != nil {
		s.roster.closeAndStopTasks()
	}
	return err
}

// ignoreInGit keeps the state folder out of the snapshots of a repository that it lies in.
// It names only de-run's own entries, as the user may keep other things in that folder.
func ignoreInGit(dir home.Dir) error {
	path := filepath.Join(string(dir), ".gitignore")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.WriteFile(path, []byte("/.gitignore\n/de-run.db*\n/supervisor.*\n/runs/\n/engines/\n/sessions/\n/output/\n"), 0o600)
}

// markOrphans stores what readers already show: that the tasks which a predecessor left unfinished are orphaned.
func (s *supervisor) markOrphans() error {
	unfinished, err := s.Store.Unfinished()
	if err != nil {
		return err
	}
	var changes []store.Change
	now := time.Now()
	for _, record := range unfinished {
		// Even the work of a task that is too new to touch may go on.
		if record.State.HoldsLocks {
			s.Turns.KeepLocks(record.State.ID, record.State.Spec.Locks())
		}
		if record.Err != nil {
			s.Log.Error("a task cannot be read", "task", record.State.ID, "cause", record.Err)
			continue
		}
		// Lists go by this time, which is stored in microseconds. Chance ties would change their order from run to run.
		now = now.Add(time.Microsecond)
		state, effects := task.MarkOrphaned(s.withUnstoredCancel(record.State), now)
		if len(effects) > 0 {
			changes = append(changes, store.Change{State: &state, Effects: effects})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if err := s.Store.UsingReserve(func() error { return s.Store.Save(changes...) }); err != nil {
		return err
	}
	for _, change := range changes {
		_ = os.Remove(s.Home.UnstoredCancel(change.State.ID)) // most tasks have none
	}
	return nil
}

// withUnstoredCancel adds the cancel that a predecessor confirmed on a full disk.
func (s *supervisor) withUnstoredCancel(state task.State) task.State {
	_, err := os.Stat(s.Home.UnstoredCancel(state.ID))
	if err == nil && state.Stage != task.Ended {
		state.Commands = append(state.Commands, api.Command{ID: api.NewID("cmd_"), TaskID: state.ID, Verb: api.Cancel})
	}
	return state
}
