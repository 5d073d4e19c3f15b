package runner

import (
	"context"
	"errors"

	"de-run/internal/api"
	"de-run/internal/sched"
	"de-run/internal/task"
)

// errParentMoved means that a parent has changed since the scheduler was told of it, so that the wait begins again.
var errParentMoved = errors.New("a parent has moved on")

// awaitParents is all that a Prepare does for a child that has yet to get what its parents hand over.
func (j job) awaitParents(ctx context.Context) jobEvent {
	for {
		handedOver, err := j.awaitHandover(ctx)
		switch {
		case err == nil:
			return jobEvent{event: handedOver}
		case !errors.Is(err, errParentMoved):
			return jobEvent{event: task.PrepareFailed{Fault: api.AsFault(err, api.KindCrash, "supervisor.failed")}}
		}
	}
}

func (j job) awaitHandover(ctx context.Context) (task.HandedOver, error) {
	if err := ctx.Err(); err != nil {
		return task.HandedOver{}, err
	}
	turn, err := j.services.Plans.Await(j.state.Spec.After, j.lookUpParent)
	if err != nil {
		return task.HandedOver{}, err
	}
	defer turn.Release()
	select {
	case <-turn.Granted():
		return j.handOver(ctx)
	case <-turn.GivenUp():
		return task.HandedOver{}, j.faultFromParent(turn.WhyGivenUp().Name)
	case <-ctx.Done():
		return task.HandedOver{}, ctx.Err()
	}
}

func (j job) lookUpParent(parentID string) (sched.Standing, error) {
	parent, err := j.readParent(parentID)
	if err != nil {
		return sched.Unknown, err
	}
	return standingAs(parentID, parent), nil
}

// standingOf leaves an orphan undecided, since its recovery may find an answer.
func standingOf(status api.Status) sched.Standing {
	switch {
	case status == api.OK:
		return sched.Succeeded
	case status == api.Orphaned || !status.Ended():
		return sched.Undecided
	}
	return sched.Failed
}

// tellChildren goes before any receipt, so that a caller's next command finds the children told.
func (r *Runner) tellChildren() {
	switch status := r.state.Status(); {
	case status == r.storedStatus:
	case r.state.Spec.Attempts.Count() > 0:
		r.tellChildrenOfAttempts()
	default:
		r.services.Plans.Moved(r.taskID, standingOf(status))
	}
}

func (j job) faultFromParent(parentID string) error {
	parent, err := j.readParent(parentID)
	if err != nil {
		return err
	}
	if standingOf(parent.Status()) != sched.Failed {
		return errParentMoved
	}
	return task.DependencyFault(&j.state, parent)
}

// readParent returns for any attempt the one that stands for them all.
func (j job) readParent(parentID string) (*task.State, error) {
	records, err := j.services.Store.Get(parentID, false)
	switch {
	case err != nil:
		return nil, err
	case len(records) == 0:
		return nil, task.ParentGone(parentID)
	case records[0].Err != nil:
		return nil, records[0].Err
	}
	return j.services.Store.StandingFor(&records[0].State)
}
