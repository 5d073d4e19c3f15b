package runner

import (
	"cmp"
	"sync"

	"de-run/internal/api"
	"de-run/internal/sched"
	"de-run/internal/store"
	"de-run/internal/task"
)

// Attempts is what the runners of --attempts share.
type Attempts struct {
	// CancelLosers takes an attempt that knows the winner. It has those cancelled that do not, and does not wait for that.
	CancelLosers func(attempt *task.State, env api.Env)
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
	isSettled := r.state.HasWon() || (r.state.HasLost() && r.state.Discarded)
	if !isSettled || r.hasActedOnVerdict {
		return
	}
	r.hasActedOnVerdict = true
	r.services.Attempts.CancelLosers(&r.state, r.env)
	if r.state.HasWon() {
		return
	}
	if fault := r.services.Attempts.DiscardCopy(r.taskID, r.env); fault != nil {
		r.services.LogToRun(r.taskID, "the copy of an attempt that lost stays: %v", fault)
	}
}

// tellChildrenOfAttempts tells them how all the attempts stand together. The lock keeps an older look from overtaking a newer one.
func (r *Runner) tellChildrenOfAttempts() {
	r.services.Attempts.judging.Lock()
	defer r.services.Attempts.judging.Unlock()
	leader, err := r.services.Store.StandingFor(&r.state)
	for _, taskID := range r.state.Spec.Attempts.TaskIDs(r.taskID) {
		standing := standingAs(taskID, leader)
		// A child that is told of a failure reads its parent itself, and so waits on, or fails with the store's error.
		if err != nil {
			standing = sched.Failed
		}
		r.services.Plans.Moved(taskID, standing)
	}
}

// standingAs is how a parent stands, given the task that stands for it. Attempts fail
// only in that task's name, since it is the one that a retry of the run is sure to reach.
func standingAs(parentID string, leader *task.State) sched.Standing {
	standing := standingOf(leader.Status())
	if standing == sched.Failed && parentID != leader.ID {
		return sched.Undecided
	}
	return standing
}
