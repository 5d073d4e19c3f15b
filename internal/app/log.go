package app

import (
	"context"
	"slices"

	"de-run/internal/api"
)

// Log gives the steps after since. With follow it goes on until the tasks have
// ended, and gives a tool call twice if it was still running the first time.
func (a *App) Log(ctx context.Context, ref string, since int, follow bool, emit func(t *api.Task, steps []api.Step, several bool) error) error {
	id, err := a.Resolve(ref)
	if err != nil {
		return err
	}
	cursors := map[string]*cursor{}
	return a.watch(ctx, func() (bool, error) {
		// The tasks are read first, so that the steps of one that has ended are complete.
		entries, err := a.load(id, false)
		ended := true
		for i := range entries {
			e := &entries[i]
			if e.state == nil {
				return false, api.Usage("usage.legacy_log", "task", e.TaskID)
			}
			if cursors[e.TaskID] == nil {
				cursors[e.TaskID] = &cursor{last: since}
			}
			c := cursors[e.TaskID]
			steps, err := a.db.Steps(e.TaskID, c.from())
			if steps = c.fresh(steps); len(steps) > 0 {
				err = emit(&e.Task, steps, len(entries) > 1)
			}
			if err != nil {
				return false, err
			}
			ended = ended && e.Status.Ended()
		}
		return ended || !follow, err
	})
}

// cursor is how far a log has been given, and which steps were running then.
type cursor struct {
	last    int
	running []int
}

func (c *cursor) from() int {
	if len(c.running) > 0 {
		return c.running[0] - 1
	}
	return c.last
}

func (c *cursor) fresh(steps []api.Step) (fresh []api.Step) {
	wasRunning := c.running
	c.running = nil
	for _, step := range steps {
		isNew, awaited, running := step.N > c.last, slices.Contains(wasRunning, step.N), step.State == api.StepRunning
		if isNew || awaited && !running {
			fresh = append(fresh, step)
		}
		if running && (isNew || awaited) {
			c.running = append(c.running, step.N)
		}
		c.last = max(c.last, step.N)
	}
	return fresh
}
