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
	var targets, passedOver []loadedTask
	for i := range tasks {
		t := &tasks[i]
		finished := store.GroupOf(t.Status) == store.Finished
		switch {
		case finished && isOfSeveral:
			passedOver = append(passedOver, *t)
			continue
		case finished && t.isLegacy():
			return &api.Receipts{Tasks: []api.Receipt{unchangedReceipt(t)}}, nil
		case t.isLegacy():
			return nil, legacyTaskError(t)
		}
		targets = append(targets, *t)
	}
	receipts := &api.Receipts{}
	if isOfSeveral {
		receipts.RunID = runIDOf(id)
	}
	var stillLive []string
	receipts.Tasks, stillLive, err = a.cancelTasks(ctx, targets)
	if err != nil {
		return receipts, err
	}
	// A retry of a large run takes seconds to deliver, so tasks that were finished at the load may be live by now.
	revived := slices.DeleteFunc(passedOver, func(t loadedTask) bool { return !slices.Contains(stillLive, t.TaskID) })
	ofRevived, _, err := a.cancelTasks(ctx, revived)
	receipts.Tasks = append(receipts.Tasks, ofRevived...)
	return receipts, err
}

func (a *App) cancelTasks(ctx context.Context, targets []loadedTask) (_ []api.Receipt, stillLive []string, err error) {
	cancels := slices.Repeat([]api.Command{{Verb: api.Cancel}}, len(targets))
	return a.sendCommands(ctx, a.Timing.Caller.Confirm, cancels, targets)
}
