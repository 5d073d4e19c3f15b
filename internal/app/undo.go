package app

import (
	"context"
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// Undo takes back a task's last apply, or what it changed in place. With force, it does
// so even where that would take back changes that may not be the task's.
func (a *App) Undo(ctx context.Context, ref string, force bool) (*api.Undone, error) {
	if err := a.refuseFromSandbox(); err != nil {
		return nil, err
	}
	t, err := a.loadCommandTarget(ref)
	if err != nil {
		return nil, err
	}
	if err := refuseForeignTask(t); err != nil {
		return nil, err
	}
	if err := refuseUnfinished(t); err != nil {
		return nil, err
	}
	unlock, err := a.lockCheckouts(ctx, t)
	if err != nil {
		return nil, err
	}
	defer unlock()

	undone := &api.Undone{TaskID: t.TaskID, Status: t.Status, Changed: []api.Change{}, Conflicts: []string{}}
	// A child that never began has no copy to ask.
	if t.state.AwaitsParents {
		undone.Undone = true
		return undone, nil
	}
	space := a.idleWorkspaceOf(t)
	if !force && space.UndoTakesPeriods() {
		doubt, err := a.doubtAboutAuthor(t)
		if err != nil {
			return nil, err
		}
		if doubt != nil {
			undone.Failure = a.explainFor(t, doubt)
			return undone, nil
		}
	}
	outcome, err := space.Undo(ctx)
	if err != nil {
		return nil, errorAbout(t.TaskID, err)
	}
	if !outcome.Done {
		undone.Conflicts = outcome.Conflicts
		undone.Failure = a.explainFor(t, undoConflict(outcome))
		return undone, nil
	}
	undone.Undone = true
	undone.Changed = outcome.Changes
	for _, warning := range outcome.Warnings {
		undone.Warnings = append(undone.Warnings, a.messages.Render(messageAbout(t.TaskID, warning)))
	}
	return undone, nil
}

func undoConflict(outcome workspace.Outcome) *api.Fault {
	return api.Fail(api.KindWorkspace, "work.undo_conflict", "files", firstFew(outcome.Conflicts))
}

// doubtAboutAuthor says why some of what changed while an in-place task ran may be somebody else's, if it may.
func (a *App) doubtAboutAuthor(t *loadedTask) (doubt *api.Fault, err error) {
	space := a.workspaceOf(t.state)
	// The first release took no snapshot between two rounds.
	if len(space.Periods()) == 0 && t.Round > 1 {
		return api.Fail(api.KindWorkspace, "work.undo_between_rounds"), nil
	}
	records, err := a.projectRecords(t.Project)
	if err != nil {
		return nil, err
	}
	periods := a.periodsOf(t.state)
	root := space.Root()
	var others []string
	for i := range records {
		other := &records[i].State
		canWrite := !other.Spec.ReadOnly || other.Spec.Check != "" || len(other.Spec.AllowWrite) > 0
		endedBefore := other.Status().Ended() && len(periods) > 0 && api.Time(other.UpdatedAt).Before(periods[0].From)
		if other.ID == t.TaskID || other.Spec.Worktree || !canWrite || endedBefore {
			continue
		}
		if anyOverlap(periods, a.periodsOf(other)) && a.workspaceOf(other).Root() == root {
			others = append(others, other.ID)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	slices.Sort(others)
	return api.Fail(api.KindWorkspace, "work.undo_shared", "tasks", firstFew(others)), nil
}

// periodsOf is when an in-place task had the caller's files.
func (a *App) periodsOf(state *task.State) []workspace.Period {
	periods := a.workspaceOf(state).Periods()
	if len(periods) == 0 && state.Round.StartedAt != 0 {
		periods = []workspace.Period{{From: api.Time(state.Round.StartedAt)}}
	}
	// A period whose last snapshot failed has no end of its own.
	last := len(periods) - 1
	if last >= 0 && periods[last].To.IsZero() && store.GroupOf(state.Status()) == store.Finished {
		periods[last].To = api.Time(state.UpdatedAt)
	}
	return periods
}

func anyOverlap(periods, others []workspace.Period) bool {
	return slices.ContainsFunc(periods, func(period workspace.Period) bool { return slices.ContainsFunc(others, period.Overlaps) })
}
