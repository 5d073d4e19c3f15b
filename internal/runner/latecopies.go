package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"

	"de-run/internal/api"
	"de-run/internal/home"
)

// LateCopies follows the runs that were stored before their copies were made. Each has a
// file, so that not even a later supervisor takes a copy that is half made for a whole one.
type LateCopies struct {
	// underWay maps a run's ID to a channel that is closed when its copying has ended.
	underWay sync.Map
}

// copyOutcome is what that file holds.
type copyOutcome struct {
	Fault *api.Fault    `json:"fault,omitempty"`
	Notes []api.Message `json:"notes,omitempty"`
}

func unfinishedCopies() copyOutcome {
	return copyOutcome{Fault: api.Fail(api.KindWorkspace, "supervisor.copy_unfinished")}
}

// Begin must come before the run is stored, and finish when the copying has ended.
func (l *LateCopies) Begin(dir home.Dir, runID string) (finish func([]api.Message, error), err error) {
	path := dir.LateCopies(runID)
	if err := writeOutcome(path, unfinishedCopies()); err != nil {
		return nil, api.Fail(api.KindCrash, "store.unwritable", "path", path, "cause", err)
	}
	ended := make(chan struct{})
	l.underWay.Store(runID, ended)
	return func(notes []api.Message, err error) {
		outcome := copyOutcome{Fault: api.AsFault(err, api.KindWorkspace, "workspace.git"), Notes: notes}
		_ = writeOutcome(path, outcome) // without it, the copies count as unfinished
		l.underWay.Delete(runID)
		close(ended)
	}, nil
}

// IsUnderWay reports whether a run's copies are still being made.
func (l *LateCopies) IsUnderWay(runID string) bool {
	_, found := l.underWay.Load(runID)
	return found
}

// Await returns once nothing is being copied for a task's run.
func (l *LateCopies) Await(ctx context.Context, taskID string) error {
	runID, _ := api.SplitID(taskID)
	ended, found := l.underWay.Load(runID)
	if !found {
		return nil
	}
	select {
	case <-ended.(chan struct{}):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func writeOutcome(path string, outcome copyOutcome) error {
	encoded, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

// lateCopyOutcome is empty for a run whose copies were made before it was stored, and for a child, whose copy is made on its own.
func (j job) lateCopyOutcome() (outcome copyOutcome) {
	if len(j.state.Spec.After) > 0 {
		return outcome
	}
	runID, _ := api.SplitID(j.state.ID)
	encoded, err := os.ReadFile(j.services.Home.LateCopies(runID))
	if errors.Is(err, fs.ErrNotExist) {
		return outcome
	}
	if json.Unmarshal(encoded, &outcome) != nil {
		return unfinishedCopies()
	}
	return outcome
}

// awaitCopy fails unless the task's copy, if it has one, was made whole.
func (j job) awaitCopy(ctx context.Context) error {
	if !j.state.Spec.Worktree {
		return nil
	}
	if err := j.services.LateCopies.Await(ctx, j.state.ID); err != nil {
		return err
	}
	if fault := j.lateCopyOutcome().Fault; fault != nil {
		return fault
	}
	return nil
}
