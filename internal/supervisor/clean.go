package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

// strayAge is how old a run's folder must be, with no task stored, before it counts as left by a start that died.
const strayAge = time.Hour

func (s *supervisor) clean(req *api.Clean, env api.Env) (*api.Cleaned, error) {
	runs, err := s.store.OldRuns(req.Before, req.Project)
	if err != nil {
		return nil, err
	}
	before := api.Time(req.Before)
	if req.Project == "" {
		runs = append(runs, s.strayRuns()...)
	}
	cleaned := &api.Cleaned{DryRun: req.DryRun, Removed: []string{}, Kept: []string{}}
	for _, runID := range runs {
		if slices.ContainsFunc(s.spaces(runID, env), func(space workspace.Space) bool { return space.Unapplied(context.Background()) }) {
			cleaned.Kept = append(cleaned.Kept, runID)
			continue
		}
		removed := req.DryRun
		if !removed {
			if removed, err = s.forget(runID, req.Before); removed {
				err = s.removeFiles(runID, env)
			}
		}
		if err != nil {
			return nil, err
		}
		if removed {
			cleaned.Removed = append(cleaned.Removed, runID)
		}
	}
	if req.Project != "" || req.DryRun {
		return cleaned, nil
	}
	s.sessions.prune(before)
	for _, dir := range []string{s.Home.Engines(), s.Home.Output()} {
		for _, name := range olderThan(dir, before) {
			if !s.procs.isLive(name) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
			}
		}
	}
	return cleaned, err
}

func olderThan(dir string, before time.Time) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (s *supervisor) strayRuns() []string {
	return slices.DeleteFunc(olderThan(s.Home.Runs(), time.Now().Add(-strayAge)), func(name string) bool {
		stored, err := s.store.Get(api.TaskID(name, 1), false)
		return !strings.HasPrefix(name, "run_") || err != nil || len(stored) > 0
	})
}

// forget deletes a run from the store, unless a command has revived it meanwhile.
func (s *supervisor) forget(runID string, before float64) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tasks, err := s.store.Get(runID, false)
	if err != nil || slices.ContainsFunc(tasks, func(r store.Record) bool {
		return s.drivers[r.State.ID] != nil || r.State.UpdatedAt >= before
	}) {
		return false, err
	}
	err = s.store.Remove(runID)
	return err == nil, err
}

func (s *supervisor) spaces(runID string, env api.Env) (spaces []workspace.Space) {
	entries, _ := os.ReadDir(s.Home.Run(runID))
	for _, entry := range entries {
		if entry.IsDir() {
			spaces = append(spaces, workspace.Space{Store: filepath.Join(s.Home.Run(runID), entry.Name()), Env: env, Timing: s.timing.Workspace})
		}
	}
	return spaces
}

func (s *supervisor) removeFiles(runID string, env api.Env) error {
	for _, space := range s.spaces(runID, env) {
		if err := space.Remove(context.Background()); err != nil {
			return api.AsFault(err, api.KindWorkspace, "workspace.git")
		}
	}
	return os.RemoveAll(s.Home.Run(runID))
}
