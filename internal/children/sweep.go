package children

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/store"
	"de-run/internal/task"
)

// SweepAll ends every recorded process that has no guard of this supervisor's.
func (r *Registry) SweepAll() error {
	return r.sweep(func(store.Process) bool { return true })
}

// SweepTask ends, of those, the task's commands and the engine of its open round. A nil error is proof that they are gone.
func (r *Registry) SweepTask(state *task.State) error {
	return r.sweep(func(process store.Process) bool {
		return process.TaskID == state.ID || hasOpenRoundOn(state, process)
	})
}

func hasOpenRoundOn(state *task.State, process store.Process) bool {
	return state.RoundOpen && state.Round.ProcessTag == process.Tag
}

func (r *Registry) sweep(isChosen func(store.Process) bool) error {
	recorded, err := r.store.Processes()
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(recorded, func(process store.Process) bool { return r.IsInUse(process.Tag) || !isChosen(process) })
	// Each task of a run that is recovered comes here, and must not read all the others.
	if len(chosen) == 0 {
		return nil
	}
	tasks, err := r.store.Unfinished()
	if err != nil {
		return err
	}
	for _, process := range chosen {
		err = errors.Join(err, r.end(process, sweepTime(process, tasks)))
	}
	return err
}

func (r *Registry) end(process store.Process, since time.Time) error {
	if r.HasOwnPIDs && process.PID != noPID {
		return api.Fail(api.KindCrash, "sandbox.cannot_see")
	}
	identity := proc.Identity{PID: process.PID, Created: process.Created, Tag: process.Tag}
	if err := proc.Reap(identity, since, r.timing); err != nil {
		return err
	}
	return r.store.RemoveProcess(process.Tag)
}

// sweepTime is the start of a command, or of the oldest round open on an engine. What is older was left on purpose.
func sweepTime(process store.Process, tasks []store.Record) (since time.Time) {
	if process.TaskID != "" {
		return time.UnixMilli(process.Created)
	}
	for i := range tasks {
		state := &tasks[i].State
		started := api.Time(state.Round.StartedAt)
		isOldest := since.IsZero() || started.Before(since)
		if hasOpenRoundOn(state, process) && isOldest {
			since = started
		}
	}
	return since
}

// Leftovers lists what tasks have left running outside their engine or command, each as its ID and name.
func (r *Registry) Leftovers() ([]string, error) {
	tagged, err := proc.FindTagged(r.prefix)
	leftovers := []string{}
	for _, process := range tagged {
		if process.Detached || !r.IsInUse(process.Tag) {
			leftovers = append(leftovers, fmt.Sprint(process.PID, " ", process.Name))
		}
	}
	return leftovers, err
}
