package supervisor

import (
	"os"
	"path/filepath"
	"time"

	"de-run/internal/home"
	"de-run/internal/store"
	"de-run/internal/task"
)

// takeOver readies the state folder, before any request is taken.
func (s *supervisor) takeOver() error {
	for _, dir := range []string{s.Home.Runs(), s.Home.Engines(), s.Home.Sessions()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := ignoreInGit(s.Home); err != nil {
		return err
	}
	return s.markOrphans()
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
		if record.Err != nil {
			s.Log.Error("a task cannot be read", "task", record.State.ID, "cause", record.Err)
			continue
		}
		// Lists go by this time, which is stored in microseconds. Chance ties would change their order from run to run.
		now = now.Add(time.Microsecond)
		state, effects := task.MarkOrphaned(record.State, now)
		if len(effects) > 0 {
			changes = append(changes, store.Change{State: &state, Effects: effects})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return s.Store.Save(changes...)
}
