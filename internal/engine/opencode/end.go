package opencode

import (
	"context"
	"errors"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// checkEnded asks the engine whether the round is over. A call that fails is made again at a later poll.
func (r *round) checkEnded(ctx context.Context) (end roundEnd, isOver bool) {
	hadReply := r.root().hasReply()
	knownSessions := len(r.logs)
	busy, err := r.session.busySessions(ctx)
	if err != nil {
		return end, false
	}
	allIdle := r.updateStatuses(busy)
	if !allIdle {
		r.idlePolls = 0
		if r.quietPolls > maxIdlePolls && r.isStuckBusy() {
			return roundEnd{unproven: r.stop()}, true
		}
		return end, false
	}
	if err := r.catchUp(ctx); err != nil {
		if fault, unreadable := errors.AsType[*api.Fault](err); unreadable {
			return roundEnd{fault: fault, unproven: r.stop()}, true
		}
		return end, false
	}

	idle := r.describeIdle(ctx)
	idle.changedWhileRead = r.root().hasReply() != hadReply || len(r.logs) != knownSessions
	switch idle.judge() {
	case notOver:
		return end, false
	case askAgain:
		return r.checkEnded(ctx)
	case overAfterAbort:
		end.unproven = r.stop()
	case neverTaken:
		end.unproven = r.session.notTakenFault()
	case sessionStuck:
		end.fault = api.Fail(api.KindSession, "engine.session_stuck", "session", r.session.id)
		end.unproven = r.stop()
	}
	return end, true
}

func (r *round) describeIdle(ctx context.Context) idleRound {
	last := r.root().last()
	idle := idleRound{
		promptStored:   r.isPromptStored(),
		answered:       r.report().Ending == task.Answered,
		lastCompleted:  last.isCompleted() && !r.awaitsChild(),
		failed:         r.failure != nil || len(last.Error) > 0,
		errorGraceOver: r.isErrorGraceOver(),
		idlePolls:      r.idlePolls,
	}
	hadItsChance := r.wasBusy || r.idlePolls > maxIdlePolls
	wentUnanswered := idle.promptStored && !idle.failed && !r.root().hasReply()
	if hadItsChance && wentUnanswered {
		idle.promptIgnored = r.idsHaveWrapped(ctx)
	}
	return idle
}

func (r *round) isErrorGraceOver() bool { return time.Since(r.failedAt) >= r.timing.ErrorGrace }

// updateStatuses takes the engine's list of busy sessions, and reports whether all of the round's are idle.
func (r *round) updateStatuses(busy map[string]sessionStatus) (allIdle bool) {
	allIdle = true
	for _, log := range r.logs {
		if status, running := busy[log.id]; running {
			r.setStatus(log, status)
			allIdle = false
		} else {
			r.setStatus(log, sessionStatus{Type: statusIdle})
		}
	}
	return allIdle
}

// isStuckBusy reports whether nothing but the session's status speaks against the round's end. The engine can stay busy for good.
func (r *round) isStuckBusy() bool {
	childWorks := slices.ContainsFunc(r.children(), func(child *sessionLog) bool { return !child.isIdle() })
	return r.root().last().endsTurn() && !r.awaitsChild() && !childWorks
}

// idsHaveWrapped reports whether an earlier reply's ID sorts after the prompt's. Older
// engines compare IDs, whose clock wraps, and take such a prompt for answered.
func (r *round) idsHaveWrapped(ctx context.Context) bool {
	// Earlier prompts that were ignored too may stand between that reply and this prompt.
	const lookBack = 20
	recent, _, _ := r.session.readPage(ctx, r.session.id, lookBack, "") // asked again at the next poll
	promptID := r.root().last().ID
	return slices.ContainsFunc(recent, func(m storedMessage) bool { return m.Info.Role == roleAssistant && m.Info.ID > promptID })
}
