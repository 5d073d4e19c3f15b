package opencode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/panics"
	"de-run/internal/task"
)

// stop ends the work of the session and its descendants. A nil error is proof:
// an abort's reply, then idle sessions, then the end of their commands and of their native tools' processes.
func (r *round) stop() error {
	r.stopping = true
	ctx, cancel := context.WithTimeout(r.server.ctx, r.timing.StopProof)
	defer cancel()
	if err := r.awaitPromptTaken(ctx); err != nil {
		return r.session.notTakenFault()
	}
	commands := r.runningCommands()
	itemsBefore := r.begunItems()
	var suspects suspects
	// The engine may tell of a running command only after the abort has ended its shell, by which it is best known.
	listErr := suspects.listJobs(r.server.child, r.beganAt)
	r.server.stream.toolCalls.abort(r.session.inbox, r.asks)
	native := newNativeStop(r.server, r.session.inbox)
	native.lookBeforeAbort()
	if err := r.abortUntilIdle(ctx); err != nil {
		return api.Fail(api.KindEngine, "engine.unproven", "cause", err, "log", r.server.logPath)
	}
	r.applyEvents()
	// If this read fails the stop is still proven, and the events have told most of what it would.
	transcriptIsFinal := r.catchUp(ctx) == nil
	if transcriptIsFinal && len(r.children()) == 0 && r.root().hasReply() {
		r.session.stoppedAt = r.root().newest().ID
	}
	for _, a := range r.asks {
		r.sendAnswer(ctx, a, task.Respond{RefusesQuestion: true})
	}
	// A command can begin while the abort is on its way.
	aborted := slices.DeleteFunc(append(commands, r.commandsBegunSince(itemsBefore)...), r.neededNoAbort)
	var err error
	if len(aborted) > 0 {
		err = errors.Join(listErr, r.awaitCommandsEnd(aborted, suspects))
	}
	r.server.stream.toolCalls.abort(r.session.inbox, r.asks)
	err = errors.Join(err, native.finish())
	if err != nil {
		return api.Fail(api.KindEngine, "engine.unproven", "cause", err, "log", r.server.logPath)
	}
	return nil
}

// neededNoAbort reports whether a command ended by itself, or never began because it waited for permission.
func (r *round) neededNoAbort(command *item) bool {
	for _, a := range r.asks {
		if a.Tool.CallID == command.callID {
			return true
		}
	}
	return command.ExitCode != nil
}

// awaitPromptTaken must pass before an abort. An earlier abort is lost, and the prompt runs anyway.
func (r *round) awaitPromptTaken(ctx context.Context) error {
	began := time.Now()
	poll := time.NewTicker(r.timing.ErrorGrace)
	defer poll.Stop()
	for {
		r.applyEvents()
		if r.isSafeToAbort(time.Since(began)) {
			return nil
		}
		select {
		case <-r.session.inbox.ready:
		case <-poll.C:
			_ = r.catchUp(ctx) // in case the stream is down
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *round) isSafeToAbort(waited time.Duration) bool {
	if r.root().hasReply() {
		return true
	}
	if !r.isPromptStored() {
		return r.failure != nil && r.isErrorGraceOver()
	}
	endedWithoutReply := r.failure != nil || (r.wasBusy && r.root().isIdle())
	waitedLongEnough := r.idlePolls > maxIdlePolls || waited > r.timing.AbortDelay
	return endedWithoutReply || waitedLongEnough
}

// abortUntilIdle returns the first failure, which says most, if time runs out.
func (r *round) abortUntilIdle(ctx context.Context) error {
	var first error
	for pause := r.timing.StopPoll; ; pause = min(2*pause, r.timing.MaxAbortPause) {
		err := r.abortTree(ctx)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
		if !sleep(ctx, pause) {
			return first
		}
	}
}

func (r *round) abort(ctx context.Context, sessionID string) error {
	return r.server.post(ctx, "/session/"+sessionID+"/abort", r.session.dirs.Dir, nil, nil)
}

// abortRoot aborts more than once when there are children. The engine stops them
// first, and meanwhile lets the parent carry on with their failure; a second abort
// finds them gone and stops the parent. All must have returned, or one could hit the next round.
func (r *round) abortRoot(ctx context.Context) error {
	var repeats errgroup.Group
	if r.report().Actions[toolDelegate] > 0 {
		for _, delay := range []time.Duration{0, r.timing.StopPoll} {
			repeats.Go(panics.Catching(func() error {
				time.Sleep(delay)
				return r.abort(ctx, r.session.id)
			}))
		}
	}
	err := r.abort(ctx, r.session.id)
	return errors.Join(err, repeats.Wait())
}

// abortTree is one try at stopping every session of the round.
func (r *round) abortTree(ctx context.Context) error {
	if err := r.abortRoot(ctx); err != nil {
		return err
	}
	if r.awaitsChild() {
		sleep(ctx, r.timing.ErrorGrace) // a child that finished just now is about to wake its parent
	}
	busy, err := r.session.busySessions(ctx)
	if len(busy) > 0 {
		err = r.findChildren(ctx) // a busy session could be a descendant that no event has named
	}
	if err != nil {
		return err
	}
	allIdle := r.updateStatuses(busy)
	if allIdle {
		return nil
	}
	for _, child := range r.children() {
		if !child.isIdle() {
			err = errors.Join(err, r.abort(ctx, child.id))
		}
	}
	return cmp.Or(err, errors.New("the session is still busy"))
}

// sleep is false if ctx ended it early.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
