package app

import (
	"io"
	"os"
	"path/filepath"

	"de-run/internal/api"
)

// Step returns one step of a task's log in full. A run's ID will do if the run has only one task.
func (a *App) Step(ref string, n int) (*api.Task, *api.FullStep, error) {
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, nil, err
	}
	tasks, err := a.load(id, withoutHistory)
	if err != nil {
		return nil, nil, err
	}
	t := &tasks[0]
	switch {
	case len(tasks) > 1:
		return nil, nil, api.Usage("usage.want_task", "id", id, "count", len(tasks), "task", t.TaskID)
	case t.isLegacy():
		return nil, nil, api.Usage("usage.legacy_log", "task", t.TaskID)
	}
	step, err := a.db.Step(t.TaskID, n)
	if step != nil || err != nil {
		return &t.Task, step, err
	}
	count, err := a.db.StepCount(t.TaskID)
	if err != nil {
		return nil, nil, err
	}
	return nil, nil, api.Usage("step.missing", "n", n, "count", count, "task", t.TaskID)
}

// lastLinesOfCheck reads the log of a running check. They are only shown, so a log that cannot be read gives none.
func (a *App) lastLinesOfCheck(taskID string) []string {
	const tailBytes = 4 << 10
	log, err := os.Open(filepath.Join(a.Home.Task(taskID), "check.log"))
	if err != nil {
		return nil
	}
	defer log.Close()
	_, _ = log.Seek(-tailBytes, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(io.LimitReader(log, 2*tailBytes))
	return api.LastLines(string(tail))
}
