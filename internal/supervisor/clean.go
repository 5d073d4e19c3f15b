package supervisor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

func (s *supervisor) clean(req *api.Clean, env api.Env) (*api.Cleaned, error) {
	runIDs, err := s.Store.OldRuns(req.Before, req.Project)
	if err != nil {
		return nil, err
	}
	isForAllProjects := req.Project == ""
	if isForAllProjects {
		runIDs = append(runIDs, s.strayRuns()...)
	}
	cleaned := &api.Cleaned{DryRun: req.DryRun, Removed: []string{}, Kept: []string{}}
	// What belongs to no run goes first: that needs no room on the disk, and makes some.
	if isForAllProjects && !req.DryRun {
		err = s.removeOldFiles(api.Time(req.Before))
	}
	var removable []string
	for _, runID := range runIDs {
		if s.hasUnappliedWork(runID, env) {
			cleaned.Kept = append(cleaned.Kept, runID)
		} else {
			removable = append(removable, runID)
		}
	}
	needed, neededErr := s.neededRuns(removable, env)
	if neededErr != nil {
		return nil, neededErr
	}
	for _, runID := range removable {
		switch {
		case needed[runID]:
			cleaned.Kept = append(cleaned.Kept, runID)
			cleaned.Needed = append(cleaned.Needed, runID)
		case req.DryRun:
			cleaned.Removed = append(cleaned.Removed, runID)
		default:
			// A run that cannot be removed keeps no other.
			deleted, deleteErr := s.deleteRun(runID, req.Before, env)
			if store.IsBusy(deleteErr) {
				return nil, deleteErr
			}
			err = cmp.Or(err, deleteErr)
			if deleted {
				cleaned.Removed = append(cleaned.Removed, runID)
			}
		}
	}
	if req.DryRun {
		return cleaned, nil
	}
	return cleaned, cmp.Or(err, s.Store.Scrub())
}

// strayRuns lists the folders of runs whose start died before it stored them.
func (s *supervisor) strayRuns() (runIDs []string) {
	for _, name := range namesOlderThan(s.Home.Runs(), time.Now().Add(-s.Timing.Supervisor.StrayRunAge)) {
		stored, err := s.isStored(name)
		if strings.HasPrefix(name, "run_") && err == nil && !stored {
			runIDs = append(runIDs, name)
		}
	}
	return runIDs
}

func (s *supervisor) hasUnappliedWork(runID string, env api.Env) bool {
	ctx, cancel := s.limitGit()
	defer cancel()
	return slices.ContainsFunc(s.spacesOf(runID, env), func(space workspace.Space) bool {
		n, _ := strconv.Atoi(filepath.Base(space.Store)) // no task has the number 0
		// A killed apply --check has left work that may yet have to be taken back.
		awaitsCheck := space.Unchecked() != nil && !space.IsDiscarded()
		return (awaitsCheck || space.Unapplied(ctx)) && !s.hasLost(api.TaskID(runID, n))
	})
}

// deleteRun leaves a run that a command has revived meanwhile.
func (s *supervisor) deleteRun(runID string, before float64, env api.Env) (deleted bool, err error) {
	defer s.runs.enter(runID)()
	if revived, err := s.wasRevived(runID, before); revived || err != nil {
		return false, err
	}
	s.releaseCopies(runID, env)
	remove := func() error { return s.Store.Remove(runID) }
	err = s.Store.UsingReserve(remove)
	if store.IsBusy(err) {
		return false, err
	}
	filesErr := s.removeRunFiles(runID, env)
	// On a full disk, the room for deleting a run's rows may have to come from its files.
	if err != nil {
		err = remove()
	}
	return err == nil, cmp.Or(err, filesErr)
}

// wasRevived looks at the roster first: a runner that exits after that has stored all that it did.
func (s *supervisor) wasRevived(runID string, before float64) (bool, error) {
	if s.roster.hasRunnerIn(runID) || s.LateCopies.IsUnderWay(runID) {
		return true, nil
	}
	records, err := s.Store.Get(runID, false)
	return slices.ContainsFunc(records, func(record store.Record) bool { return record.State.UpdatedAt >= before }), err
}

// spacesOf goes by the run's folder, since the run may not be stored.
func (s *supervisor) spacesOf(runID string, env api.Env) (spaces []workspace.Space) {
	entries, _ := os.ReadDir(s.Home.Run(runID))
	for _, entry := range entries {
		if entry.IsDir() {
			folder := filepath.Join(s.Home.Run(runID), entry.Name())
			n, _ := strconv.Atoi(entry.Name()) // no task has the number 0
			mark := s.Home.UnappliedMark(api.TaskID(runID, n))
			spaces = append(spaces, workspace.Space{Store: folder, Mark: mark, Env: env, Timing: s.Timing.Workspace})
		}
	}
	return spaces
}

func (s *supervisor) removeRunFiles(runID string, env api.Env) error {
	ctx, cancel := s.limitGit()
	defer cancel()
	for _, space := range s.spacesOf(runID, env) {
		if err := space.Remove(ctx); err != nil {
			return api.AsFault(err, api.KindWorkspace, "workspace.git")
		}
	}
	return os.RemoveAll(s.Home.Run(runID))
}

// removeOldFiles removes what belongs to no run: session locks, engines' folders and long output.
func (s *supervisor) removeOldFiles(before time.Time) (err error) {
	for _, name := range namesOlderThan(s.Home.Sessions(), before) {
		s.Sessions.RemoveIfFree(name)
	}
	for _, tag := range namesOlderThan(s.Home.Engines(), before) {
		if !s.Children.IsInUse(tag) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Home.Engines(), tag)))
		}
	}
	for _, name := range namesOlderThan(s.Home.Output(), before) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.Home.Output(), name)))
	}
	return err
}

func namesOlderThan(dir string, before time.Time) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			names = append(names, entry.Name())
		}
	}
	return names
}
