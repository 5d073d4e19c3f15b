package runner

import (
	"cmp"
	"sync"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
)

// Attempts is what the runners of --attempts share.
type Attempts struct {
	// CancelLosers has the rivals of a stored winner cancelled, and does not wait for that.
	CancelLosers func(winner *task.State, env api.Env)
	// DiscardCopy removes the copy of a task that is stored as discarded. It is safe to repeat.
	DiscardCopy func(taskID string, env api.Env) *api.Fault

	// judging is held from the look for a winner until the verdict is stored, so that two attempts which end together cannot both win.
	judging sync.Mutex
}

// storeChange stores a task. An attempt's first ok is stored together with its verdict, so no reader and no crash can come between the two.
func (r *Runner) storeChange(change store.Change) error {
	state := change.State
	if !state.IsUndecided() || state.Status() != api.OK {
		return r.services.Store.Save(change)
	}
	r.services.Attempts.judging.Lock()
	defer r.services.Attempts.judging.Unlock()
	winner, err := r.services.Store.Winner(state)
	if err != nil {
		return err
	}
	change.State = new(state.WithWinner(cmp.Or(winner, state.ID)))
	if err := r.services.Store.Save(change); err != nil {
		return err
	}
	*state = *change.State
	return nil
}

// stateWithWinner is the state that a command meets. The store is asked, since a crash may have kept the news of a winner from its rivals.
func (r *Runner) stateWithWinner() (task.State, error) {
	if !r.state.IsUndecided() {
		return r.state, nil
	}
	winner, err := r.services.Store.Winner(&r.state)
	return r.state.WithWinner(winner), err
}

// actOnVerdict follows from the stored state and not from an effect, so that a later runner finishes what a crash has cut short.
func (r *Runner) actOnVerdict() {
	switch {
	case r.hasActedOnVerdict:
	case r.state.HasWon():
		r.hasActedOnVerdict = true
		r.services.Attempts.CancelLosers(&r.state, r.env)
	case r.state.HasLost() && r.state.Discarded:
		r.hasActedOnVerdict = true
		if fault := r.services.Attempts.DiscardCopy(r.taskID, r.env); fault != nil {
			r.services.LogToRun(r.taskID, "the copy of an attempt that lost stays: %v", fault)
		}
	}
}
