package app

import (
	"context"
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
)

// Cancel stops a task, or every unfinished task of a run. The result's RunID is set only for a run.
func (a *App) Cancel(ctx context.Context, ref string) (*api.Receipts, error) {
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, err
	}
	tasks, err := a.load(id, withoutHistory)
	if err != nil {
		return nil, err
	}
	isOfSeveral := isRunID(id) || isRangeID(id)
	var targets []loadedTask
	for i := range tasks {
		t := &tasks[i]
		switch {
		case !t.isLegacy():
			targets = append(targets, *t)
		case !isFinished(*t):
			return nil, legacyTaskError(t)
		case !isOfSeveral:
			return &api.Receipts{Tasks: []api.Receipt{unchangedReceipt(t)}}, nil
		}
	}
	receipts := &api.Receipts{}
	if isOfSeveral {
		receipts.RunID = runIDOf(id)
		receipts.Tasks, err = a.cancelThoseLive(ctx, targets)
	} else {
		receipts.Tasks, err = a.commandTasks(ctx, a.Timing.Caller.Confirm, api.Command{Verb: api.Cancel}, targets)
	}
	return receipts, err
}

// cancelThoseLive lets the supervisor say which tasks are live, since a retry of a large run takes seconds to reach them all.
// The store's word must do where there is no supervisor to ask, or one that cannot be asked.
func (a *App) cancelThoseLive(ctx context.Context, tasks []loadedTask) ([]api.Receipt, error) {
	if a.supervisorAlive() {
		cancels := make([]api.Command, len(tasks))
		for i := range tasks {
			cancels[i] = api.Command{Verb: api.Cancel, IfLive: isFinished(tasks[i])}
		}
		receipts, err := a.commandEach(ctx, a.Timing.Caller.Confirm, cancels, tasks)
		cannotBeAsked := hasFaultCode(err, "supervisor.too_old", "sandbox.unreachable")
		if !cannotBeAsked {
			return receipts, err
		}
	}
	return a.commandTasks(ctx, a.Timing.Caller.Confirm, api.Command{Verb: api.Cancel}, slices.DeleteFunc(tasks, isFinished))
}

func isFinished(t loadedTask) bool { return store.GroupOf(t.Status) == store.Finished }
