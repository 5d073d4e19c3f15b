package engine

import (
	"cmp"
	"context"
	"errors"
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
	// The engine kills a command 3 s after it has ignored SIGTERM.
	commandLimit = 4 * time.Second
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
	_ = r.catchUp(ctx) // the stop is proven, and the events have told most of it
	for _, a := range r.asks {
		if a.Questions == nil {
			r.reply(ctx, a, task.Respond{})
		}
	}
	awaitCommands(ctx, commands, groups)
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
	if err := r.findChildren(ctx); err != nil {
		return err
	}
	idle, err := r.treeIdle(ctx)
	if idle || err != nil {
		return err
	}
	for _, child := range r.threads[1:] {
		if child.status.Type != statusIdle {
			err = errors.Join(err, abort(child.id))
		}
	}
	return cmp.Or(err, errors.New("the session is still busy"))
}

// awaitCommands gives a command that ignores SIGTERM the time to die. Nothing
// tells a neighbour's process group from ours, so it counts them and kills none.
func awaitCommands(ctx context.Context, commands []*item, groups []int) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	aborted := len(slices.DeleteFunc(commands, func(it *item) bool { return it.ExitCode != nil }))
	others := max(len(groups)-aborted, 0)
	for {
		groups = slices.DeleteFunc(groups, func(group int) bool { return !proc.GroupRuns(group) })
		if len(groups) <= others || !sleep(ctx, 5*time.Millisecond) {
			return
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
