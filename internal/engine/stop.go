package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/task"
)

const (
	proofLimit = 30 * time.Second
	holdLimit  = 10 * time.Second
	// The engine kills a command this long after it has ignored SIGTERM.
	termGrace    = 3 * time.Second
	commandLimit = termGrace + 2*time.Second
)

// stop ends the work of the whole tree. A nil error is proof: an abort's reply, then an idle tree.
func (r *Round) stop() error {
	r.stopping = true
	ctx, cancel := context.WithTimeout(r.server.life, proofLimit)
	defer cancel()
	if err := r.holdAbort(ctx); err != nil {
		return api.Fail(api.KindEngine, "engine.not_taken", "log", r.server.Log)
	}
	commands := r.commands()
	var groups []int
	if len(commands) > 0 {
		groups = r.server.Jobs()
	}
	var cause error
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := r.abortTree(ctx)
		if err == nil {
			break
		}
		if cause = cmp.Or(cause, err); !sleep(ctx, pause) {
			return api.Fail(api.KindEngine, "engine.unproven", "cause", cause, "log", r.server.Log)
		}
	}
	r.absorb()
	// If this fails the stop is still proven, and the events have told most of it.
	if r.catchUp(ctx) == nil && len(r.threads) == 1 && r.root().replied() {
		r.stoppedAt = r.root().last().ID
	}
	for _, a := range r.asks {
		if a.Questions == nil {
			r.reply(ctx, a, task.Respond{})
		}
	}
	// A command that has an exit code ended by itself, and one that waited for permission never began.
	commands = slices.DeleteFunc(commands, func(it *item) bool {
		return it.ExitCode != nil || slices.ContainsFunc(slices.Collect(maps.Values(r.asks)), func(a ask) bool { return a.Tool.CallID == it.callID })
	})
	if err := endCommands(len(commands), groups); err != nil {
		return api.Fail(api.KindEngine, "engine.unproven", "cause", err, "log", r.server.Log)
	}
	return nil
}

// holdAbort waits until the engine has taken the prompt up. An earlier abort is lost, and the prompt runs anyway.
func (r *Round) holdAbort(ctx context.Context) error {
	began, root := time.Now(), r.root()
	poll := time.NewTicker(errorGrace)
	defer poll.Stop()
	for {
		r.absorb()
		stored := len(root.messages) > 0
		if root.replied() || r.failure != nil && (stored || time.Since(r.failedAt) >= errorGrace) ||
			stored && (r.ran && root.status.Type == statusIdle || r.idle > idlePolls || time.Since(began) > holdLimit) {
			return nil
		}
		select {
		case <-r.inbox.ready:
		case <-poll.C:
			_ = r.catchUp(ctx) // in case the stream is down
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Round) abortTree(ctx context.Context) error {
	abort := func(id string) error { return r.server.post(ctx, "/session/"+id+"/abort", r.place.Dir, nil, nil) }
	// The engine stops a session's children first, and meanwhile lets the parent
	// carry on with their failure. A second abort finds them gone and stops the
	// parent. All must have returned before the proof, or one could hit the next round.
	var aborts errgroup.Group
	if r.report().Actions["task"] > 0 {
		for _, delay := range []time.Duration{0, 10 * time.Millisecond} {
			aborts.Go(func() error {
				time.Sleep(delay)
				return abort(r.ID)
			})
		}
	}
	if err := errors.Join(abort(r.ID), aborts.Wait()); err != nil {
		return err
	}
	if r.awaitsChild() {
		sleep(ctx, errorGrace) // a child that finished just now is about to wake its parent
	}
	busy, err := r.busy(ctx)
	if len(busy) > 0 {
		err = r.findChildren(ctx) // any of them could be a descendant that we have not heard of
	}
	if err != nil || r.treeIdle(busy) {
		return err
	}
	for _, child := range r.threads[1:] {
		if child.status.Type != statusIdle {
			err = errors.Join(err, abort(child.id))
		}
	}
	return cmp.Or(err, errors.New("the session is still busy"))
}

// endCommands sees n aborted commands out. Nothing names their process groups
// among the neighbours', but their shells are the first to end.
func endCommands(n int, groups []int) error {
	var ended []int
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if len(ended) < n {
			ended = slices.DeleteFunc(slices.Clone(groups), proc.LeaderRuns)
		}
		left := slices.DeleteFunc(slices.Clone(ended), func(group int) bool { return !proc.GroupRuns(group) })
		switch waited := time.Since(began); {
		case len(left) == 0 && (len(ended) >= min(n, len(groups)) || waited > commandLimit):
			return nil
		case waited > commandLimit:
			return fmt.Errorf("process group %d is still running", left[0])
		case len(ended) == n && waited > termGrace:
			// The engine forgets a command once its shell is gone, though a process of it ignored SIGTERM.
			// With more shells gone than ours, one that is left could be a neighbour's daemon.
			for _, group := range left {
				proc.KillGroup(group)
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
