package app

import (
	"cmp"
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
	var warnings []string
	if ref == "" {
		tasks = orphans
		warnings = a.passedOverWarnings()
	}
	if len(tasks) == 0 {
		return &api.Snapshot{PendingCommands: []api.PendingCommand{}, Tasks: []api.Task{}, Warnings: warnings}, nil
	}
	for i := range orphans {
		if orphans[i].isLegacy() {
			return nil, legacyTaskError(&orphans[i])
		}
	}
	receipts, err := a.commandTasks(ctx, a.Timing.Caller.Recover, api.Command{Verb: api.Recover}, orphans)
	if err != nil {
		return nil, err
	}
	for _, receipt := range receipts {
		failure := receipt.Failure
		if failure != nil {
			warnings = append(warnings, a.text("input.not_recovered", "task", receipt.TaskID, "cause", failure.Error, "hint", failure.ErrorHint))
		}
	}
	ids := make([]string, len(tasks))
	for i := range tasks {
		ids[i] = tasks[i].TaskID
	}
	snapshot, err := a.loadSnapshot(ids)
	if err != nil {
		return nil, err
	}
	snapshot.Warnings = append(snapshot.Warnings, warnings...)
	return snapshot, nil
}

// passedOverWarnings says why for each unfinished task that this build cannot read, or may not change.
func (a *App) passedOverWarnings() (warnings []string) {
	records, _ := a.queryRecords((*store.Store).Unfinished) // Recover has just run this query
	for i := range records {
		record := &records[i]
		fault := cmp.Or(api.AsFault(record.Err, api.KindCrash, "usage.other"), record.TooNew)
		if fault != nil {
			failure := a.messages.Explain(fault, "task", record.State.ID)
			warnings = append(warnings, a.text("input.not_recovered", "task", record.State.ID, "cause", failure.Error, "hint", failure.ErrorHint))
		}
	}
	return warnings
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
