package acp

import (
	"errors"
	"fmt"
	"time"

	"de-run/internal/api"
)

// stop cancels the turn, if it is open, and returns nil once the round's commands are gone.
func (r *round) stop() error {
	r.takeEvents()
	r.isStopping = true
	r.judgeReply()
	r.process.ledger.abort(r)
	r.closeAsks()
	err := r.cancelAndAwait()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errEnded) || !r.process.hasOtherRounds(r.session.held):
		// The agent's end is a proof too, and costs no other task its work.
		return r.endWithAgent()
	}
	return api.Fail(api.KindEngine, "engine.unproven", "cause", err)
}

func (r *round) cancelAndAwait() error {
	if err := r.awaitTurnsStart(); err != nil {
		return err
	}
	watch := &commandWatch{round: r}
	// The first look comes before the cancel, since a shell that has ended no longer shows whose its children are.
	if _, err := watch.look(); err != nil {
		return err
	}
	if err := r.cancelTurn(watch); err != nil {
		return err
	}
	if err := r.awaitSilence(); err != nil {
		return err
	}
	return r.awaitCommandsEnd(watch)
}

// awaitSilence is for an agent that is not known to reply last. It may reply to a cancel at once, and work on.
func (r *round) awaitSilence() error {
	if r.process.repliesLast() {
		return nil
	}
	began := time.Now()
	for time.Since(r.heardAt) < r.timing.EventLag {
		if time.Since(began) > r.timing.CommandEnd {
			return errors.New("the agent works on after the end of its turn")
		}
		if err := r.takeEventsFor(r.timing.EventLag-time.Since(r.heardAt), func() bool { return false }); err != nil {
			return err
		}
		r.takeEvents()
	}
	return nil
}

// stopStrayWork takes an update. A tool call in an idle session whose round was stopped shows that the agent only said that it had.
// The caller holds the mutex.
func (p *process) stopStrayWork(held *heldSession, u *update) {
	if !held.wasStopped || held.idleSince.IsZero() || u.SessionUpdate != updateNewCall {
		return
	}
	p.conn.notify("session/cancel", sessionRef{SessionID: held.id})
	for _, other := range p.held {
		creator, wasCreatedHere := p.creators[other.id]
		isSpare := wasCreatedHere && creator == ""
		if other.idleSince.IsZero() && !isSpare {
			return // ending the agent would cost another task its work
		}
	}
	p.isBeingEnded = true
	p.child.Stop()
}

// awaitTurnsStart holds a cancel back until it can no longer overtake the prompt.
func (r *round) awaitTurnsStart() error {
	if !r.process.profile.cancelOvertakesPrompt {
		return nil
	}
	hasBegun := func() bool { return r.heardAt.After(r.promptedAt) || r.transcript.retry != nil || r.end != nil }
	return r.takeEventsFor(r.timing.AbortDelay-time.Since(r.promptedAt), hasBegun)
}

// cancelTurn repeats the cancel until the agent replies to the prompt, since one that comes before the turn has begun is lost.
func (r *round) cancelTurn(watch *commandWatch) error {
	var waited time.Duration
	pause := r.timing.EventLag
	for r.end == nil {
		if waited > r.timing.StopProof {
			return errors.New("the agent does not end its turn")
		}
		// The agent may be waiting for a command that ignores its signal.
		if waited > r.timing.TermGrace {
			found, _ := watch.look() // awaitCommandsEnd reports a table that cannot be read
			found.kill()
		}
		r.process.conn.notify("session/cancel", sessionRef{SessionID: r.session.ID()})
		if err := r.takeEventsFor(pause, func() bool { return r.end != nil }); err != nil {
			return err
		}
		waited += pause
		pause = min(2*pause, r.timing.MaxAbortPause)
	}
	return nil
}

func (r *round) takeEventsFor(length time.Duration, isDone func() bool) error {
	over := time.After(length)
	for !isDone() {
		select {
		case <-r.session.inbox.filled:
			r.takeEvents()
		case <-r.process.conn.closed:
			return errEnded
		case <-over:
			return nil
		}
	}
	return nil
}

// awaitCommandsEnd ends what is surely the round's, and waits for what may be.
func (r *round) awaitCommandsEnd(watch *commandWatch) error {
	// A count of processes is trusted only once it has held for a while: a neighbour's ends a moment before the agent tells of it.
	var waited, countHeld time.Duration
	pause := r.timing.StopPoll
	for {
		found, err := watch.look()
		if err != nil {
			return err
		}
		countHeld += pause
		if found.unsettled > 0 {
			countHeld = 0
		}
		isGone := len(found.ours) == 0 && found.unsettled == 0
		if isGone && (!found.restsOnCount || countHeld > r.timing.EventLag) {
			return nil
		}
		if waited > r.timing.CommandEnd {
			return fmt.Errorf("%d processes of its commands may still run", len(found.ours)+found.unsettled)
		}
		if !isGone && r.process.profile.closeToStop && r.process.mayFreeSessions() {
			r.process.closeSession(r.session.held)
		}
		watch.terminate(found.certain)
		if waited > r.timing.TermGrace {
			found.kill()
		}
		if err := r.takeEventsFor(pause, func() bool { return false }); err != nil {
			return err
		}
		waited += pause
		pause = min(2*pause, r.timing.WorkerPoll)
	}
}
