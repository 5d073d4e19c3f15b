package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// awaitGrant gets the provider's grant for an open session. One that is not given at once
// may take minutes, so the session and the baseline are then made ready again.
func (j job) awaitGrant(ctx context.Context, handle *sessionHandle, spec engine.SessionSpec) (err error) {
	runID, _ := api.SplitID(j.state.ID)
	placement := handle.session.Placement()
	handle.opensSession = j.state.OpensSession(placement)
	handle.grant = j.services.Pacer.Round(api.ProviderOf(placement.Model), runID, handle.opensSession)
	if handle.grant.IsGranted() {
		return nil
	}
	if !j.state.Spec.Worktree {
		// Otherwise what the caller edits during the wait would pass for the task's work, and undo would take it back.
		j.inspectFiles()
	}
	wait := func(ctx context.Context) error { return j.awaitTurn(ctx, handle.grant.Turn) }
	if err := j.unlessSpent(ctx, placement.Model, wait); err != nil {
		return err
	}
	spec.ID = handle.session.ID()
	spec.Previous = nil
	handle.session, err = handle.lease.Directory.Open(ctx, spec)
	if err != nil {
		return err
	}
	return j.takeBaseline()
}

// runPaced runs a round under its grant, which it releases.
func (j job) runPaced(ctx context.Context, handle *sessionHandle, observe engine.Observer) (task.Report, error) {
	defer handle.grant.Release()
	if teller, tells := handle.session.(engine.RequestTeller); tells {
		teller.TellRequests(requestCounter{grant: handle.grant, opensSession: handle.opensSession, mayYield: j.state.MayYield()})
	}
	roundEnded := make(chan struct{})
	watchEnded := make(chan struct{})
	go func() {
		defer close(watchEnded)
		select {
		case <-handle.grant.Yield():
			j.events <- jobEvent{event: task.AskedToYield{}}
		case <-roundEnded:
		}
	}()
	defer func() {
		close(roundEnded)
		<-watchEnded
	}()
	return handle.session.Run(ctx, j.state.Texts(), observe)
}

// requestCounter passes what a driver tells of a round's requests on to the round's grant.
type requestCounter struct {
	grant                  *turns.Grant
	opensSession, mayYield bool
}

func (c requestCounter) paced(request engine.Request) turns.Request {
	isInNewSession := request.IsChilds || c.opensSession
	return turns.Request{Provider: api.ProviderOf(request.Model), At: request.At, OpensSession: isInNewSession && request.IsFirst}
}

func (c requestCounter) Sent(request engine.Request) { c.grant.Sent(c.paced(request)) }

func (c requestCounter) Served(request engine.Request) { c.grant.Served(c.paced(request)) }

func (c requestCounter) Refused(request engine.Request, refusal engine.Refusal) {
	c.grant.Refused(turns.Refusal{
		Sent:         c.paced(request),
		RetryAt:      refusal.RetryAt,
		Attempt:      refusal.Attempt,
		MayYield:     c.mayYield && refusal.IsRoundIdle,
		IsForSession: refusal.IsForSession,
	})
}
