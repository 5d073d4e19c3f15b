package runner

import (
	"cmp"
	"context"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// RequestSlot asks for a task's turn to work, and for its locks unless it has kept them as an orphan.
func (s *Services) RequestSlot(state *task.State, env api.Env) *turns.Turn {
	runID, _ := api.SplitID(state.ID)
	var locks []api.Lock
	if state.LacksLocks() {
		locks = state.Spec.Locks()
	}
	return s.Turns.Slot(runID, state.Spec.Parallel, env.Depth(), home.MaxActiveOf(env), locks...)
}

// runEffects carries out the effects of a state that is now stored.
func (r *Runner) runEffects() {
	r.releaseTurnsAfterEnd()
	r.tellChildren()
	for _, effect := range r.pendingEffects {
		r.runEffect(effect)
	}
	r.pendingEffects = nil
	if r.state.Stage != task.BackingOff {
		r.endBackOff()
	}
	if status := r.state.Status(); status != r.storedStatus {
		r.storedStatus = status
		r.services.LogToRun(r.taskID, "%s round %d %s", status, r.state.Round.N, api.Value(r.state.Fault).Code)
	}
	r.actOnVerdict()
}

func (r *Runner) runEffect(effect task.Effect) {
	switch e := effect.(type) {
	case task.Prepare:
		if r.state.AwaitsParents {
			r.startJob(job.awaitParents)
			return
		}
		r.requestSlotOnce()
		r.startJob(job.prepare)
	case task.Submit:
		r.session = r.handle.session
		r.startJob(job.submit)
	case task.RunCheck:
		r.requestSlotOnce()
		r.startJob(job.check)
	case task.Recover:
		r.startJob(job.recoverOrphan)
	case task.StopJob:
		r.stopJob()
	case task.BackOff:
		r.backOff = r.services.Turns.Pause(e.Until)
	case task.Respond:
		r.session.Answer(e)
	case task.Steer:
		r.steer(e)
	case task.Confirm:
		r.sendReceipt(e.Receipt)
	}
}

// startJob gives the job a copy of what it needs, and lends it the session's handle.
// The handle comes back however the job ends, so that no early return can leave a session locked.
func (r *Runner) startJob(work func(job, context.Context) jobEvent) {
	ctx, stop := context.WithCancel(context.Background())
	r.stopJob = stop
	r.resetClock(time.Now())
	j := job{services: r.services, state: r.state, env: r.env, askedAt: r.askedAt, slot: r.slot, events: r.jobEvents}
	j.handle = cmp.Or(r.takeHandle(), &sessionHandle{})
	r.hasJob = true
	go func() {
		defer stop()
		last := j.runCatchingPanic(ctx, work)
		last.isLast = true
		last.handle = j.handle
		j.events <- last
	}()
}

// backOffEnded is nil, and so never ready, unless the task is backing off.
func (r *Runner) backOffEnded() <-chan struct{} {
	if r.backOff == nil {
		return nil
	}
	return r.backOff.Granted()
}

func (r *Runner) endBackOff() {
	r.backOff.Release()
	r.backOff = nil
}
