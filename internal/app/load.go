package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
)

// loadedTask is a task as users see it, with what a Snapshot says of its run.
type loadedTask struct {
	api.Row
	runLog          string
	parallel        int
	pendingCommands []api.PendingCommand
	// state is nil for a task of the Python tool.
	state *task.State
	// tooNew is set for a task that this build may only show.
	tooNew *api.Fault
}

func (t *loadedTask) isLegacy() bool { return t.state == nil }

// Whether a task is loaded with its ended rounds, which cost time to read.
const (
	withHistory    = true
	withoutHistory = false
)

// load returns the tasks that the ID of a run, a range or a task stands for: at least one, or an error.
func (a *App) load(id string, history bool) (tasks []loadedTask, err error) {
	switch {
	case isRangeID(id):
		tasks, err = a.loadRange(id, history)
	case a.isInLegacyRun(id):
		tasks, err = a.loadLegacyRun(runIDOf(id))
		tasks = slices.DeleteFunc(tasks, func(t loadedTask) bool { return id != t.RunID && id != t.TaskID })
	default:
		tasks, err = a.loadStored(id, history)
	}
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, api.Usage("usage.unknown_id", "id", id)
	}
	return tasks, nil
}

func (a *App) loadStored(id string, history bool) (tasks []loadedTask, err error) {
	records, err := a.queryRecords(func(db *store.Store) ([]store.Record, error) { return db.Get(id, history) })
	if err != nil {
		return nil, err
	}
	for i := range records {
		if records[i].Err != nil {
			return nil, records[i].Err
		}
		tasks = append(tasks, a.present(&records[i]))
	}
	return tasks, nil
}

// loadAll returns each task once, however many of the IDs stand for it.
func (a *App) loadAll(ids []string, history bool) (all []loadedTask, err error) {
	seen := map[string]bool{}
	for _, id := range ids {
		tasks, err := a.load(id, history)
		if err != nil {
			return nil, err
		}
		for i := range tasks {
			if !seen[tasks[i].TaskID] {
				seen[tasks[i].TaskID] = true
				all = append(all, tasks[i])
			}
		}
	}
	return all, nil
}

// queryRecords runs a query, and shows unfinished tasks as orphaned if no supervisor is alive to run them.
func (a *App) queryRecords(query func(*store.Store) ([]store.Record, error)) (records []store.Record, err error) {
	a.holders = nil
	a.ancestors = nil
	fetch := func(db *store.Store) (err error) {
		records, err = query(db)
		return err
	}
	isUnfinished := func(record store.Record) bool { return record.Err == nil && record.State.Stage != task.Ended }
	if err := a.withStore(fetch); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(records, isUnfinished) || a.supervisorAlive() {
		return records, nil
	}
	// The supervisor may have finished the tasks and exited since the first read.
	if err := a.withStore(fetch); err != nil {
		return nil, err
	}
	// A new supervisor may have started, and stored new tasks, since the first probe.
	if a.supervisorAlive() {
		return records, nil
	}
	for i := range records {
		if record := &records[i]; isUnfinished(*record) {
			record.State, _ = task.MarkOrphaned(record.State, api.Time(record.State.UpdatedAt))
		}
	}
	return records, nil
}

// isRunLive reports whether a supervisor, or the Python tool's worker, is running unfinished work of the task's run.
func (a *App) isRunLive(t *loadedTask) bool {
	if t.isLegacy() {
		return t.WorkerAlive
	}
	if !t.Status.Ended() {
		return true
	}
	flags, _ := a.db.RunFlags(t.RunID) // the task has just come from this store
	return flags.Live && a.supervisorAlive()
}
