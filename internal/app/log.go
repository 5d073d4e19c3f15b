package app

import (
	"context"
	"slices"

	"de-run/internal/api"
)

// StepHandler receives new steps of one task. severalTasks means that the log is of a run with other tasks too.
type StepHandler func(t *api.Task, steps []api.Step, severalTasks bool) error

// Log hands over the steps whose numbers are above since. With follow it goes on until the tasks
// have ended, and hands over a tool call twice if the call was still running the first time.
func (a *App) Log(ctx context.Context, ref string, since int, follow bool, handle StepHandler) error {
	id, err := a.Resolve(ref)
	if err != nil {
		return err
	}
	cursors := map[string]*logCursor{}
	return a.pollUntil(ctx, func() (done bool, err error) {
		// The tasks are read before their steps, so that the steps of a task that has ended are complete.
		tasks, err := a.load(id, withoutHistory)
		if err != nil {
			return false, err
		}
		allEnded := true
		for i := range tasks {
			t := &tasks[i]
			if cursors[t.TaskID] == nil {
				cursors[t.TaskID] = &logCursor{lastSeen: since}
			}
			steps, err := a.newSteps(t, cursors[t.TaskID])
			if err != nil {
				return false, err
			}
			if len(steps) > 0 {
				if err := handle(&t.Task, steps, len(tasks) > 1); err != nil {
					return false, err
				}
			}
			allEnded = allEnded && t.Status.Ended()
		}
		return allEnded || !follow, nil
	})
}

func (a *App) newSteps(t *loadedTask, cursor *logCursor) ([]api.Step, error) {
	if t.isLegacy() {
		return nil, api.Usage("usage.legacy_log", "task", t.TaskID)
	}
	steps, err := a.db.Steps(t.TaskID, cursor.readAfter())
	if err != nil {
		return nil, err
	}
	return cursor.advance(steps), nil
}

// logCursor holds step numbers: the last that was handed over, and those that were still running then.
type logCursor struct {
	lastSeen int
	running  []int
}

// readAfter is the number of the last step that need not be read again.
func (c *logCursor) readAfter() int {
	if len(c.running) > 0 {
		return c.running[0] - 1
	}
	return c.lastSeen
}

// advance moves past the steps, and returns those that are new or have just finished.
func (c *logCursor) advance(steps []api.Step) (changed []api.Step) {
	var stillRunning []int
	for _, step := range steps {
		isNew := step.N > c.lastSeen
		wasRunning := slices.Contains(c.running, step.N)
		isRunning := step.State == api.StepRunning
		justFinished := wasRunning && !isRunning
		if isNew || justFinished {
			changed = append(changed, step)
		}
		if isRunning && (isNew || wasRunning) {
			stillRunning = append(stillRunning, step.N)
		}
		c.lastSeen = max(c.lastSeen, step.N)
	}
	c.running = stillRunning
	return changed
}
