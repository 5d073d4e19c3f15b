package app

import (
	"context"
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
)

// Recover settles the orphans among a run or a task or, with no ref, all orphans.
func (a *App) Recover(ctx context.Context, ref string) (*api.Snapshot, error) {
	if err := a.checkDepth(); err != nil {
		return nil, err
	}
	tasks, err := a.loadAfterTakeover(ctx, ref)
	if err != nil {
		return nil, err
	}
	orphans := orphansAmong(tasks)
	if ref == "" {
		tasks = orphans
	}
	if len(tasks) == 0 {
		return &api.Snapshot{PendingCommands: []api.PendingCommand{}, Tasks: []api.Task{}}, nil
	}
	for i := range orphans {
		if orphans[i].isLegacy() {
			return nil, legacyTaskError(&orphans[i])
		}
	}
	if _, err := a.commandTasks(ctx, a.Timing.Caller.Recover, api.Recover, "", orphans); err != nil {
		return nil, err
	}
	ids := make([]string, len(tasks))
	for i := range tasks {
		ids[i] = tasks[i].TaskID
	}
	return a.loadSnapshot(ids)
}

// loadAfterTakeover is loadRecoverable, with every orphan shown as one. Orphans look live while a new
// supervisor is taking over, and that supervisor answers a request only once it has marked them.
func (a *App) loadAfterTakeover(ctx context.Context, ref string) ([]loadedTask, error) {
	tasks, err := a.loadRecoverable(ref)
	looksLive := func(t loadedTask) bool { return !t.isLegacy() && !t.Status.Ended() }
	if err != nil || !slices.ContainsFunc(tasks, looksLive) {
		return tasks, err
	}
	if _, err := a.callSupervisor(ctx, api.Request{}); err != nil {
		return nil, err
	}
	return a.loadRecoverable(ref)
}

// loadRecoverable returns the tasks of ref or, with no ref, every unfinished task.
func (a *App) loadRecoverable(ref string) ([]loadedTask, error) {
	if ref == "" {
		return a.loadUnfinished()
	}
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, err
	}
	return a.load(id, withoutHistory)
}

func (a *App) loadUnfinished() (tasks []loadedTask, err error) {
	records, err := a.queryRecords((*store.Store).Unfinished)
	for i := range records {
		if records[i].Err == nil && records[i].TooNew == nil {
			tasks = append(tasks, a.present(&records[i]))
		}
	}
	return tasks, err
}

func orphansAmong(tasks []loadedTask) []loadedTask {
	return slices.DeleteFunc(slices.Clone(tasks), func(t loadedTask) bool { return t.Status != api.Orphaned })
}
