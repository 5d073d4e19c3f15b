package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
)

// WaitOptions says what to wait for.
type WaitOptions struct {
	Refs []string
	// Any returns as soon as some task has ended unread, with only those tasks. With no Refs it waits for this project's.
	Any bool
	// Timeout is nil to wait without end.
	Timeout *time.Duration
	// OnProgress, if set, gets the tasks regularly while the wait goes on.
	OnProgress func(*api.Snapshot)
}

// SetTimeoutSeconds sets Timeout, to at most a billion seconds so that the duration cannot overflow.
func (o *WaitOptions) SetTimeoutSeconds(seconds float64) {
	o.Timeout = new(time.Duration(min(seconds, 1e9) * float64(time.Second)))
}

// CommandLine is the same wait as a command, for a caller who must repeat it.
func (o *WaitOptions) CommandLine() string {
	command := strings.TrimSpace("de-run wait " + strings.Join(o.Refs, " "))
	if o.Any {
		command += " --any"
	}
	return command
}

// waitTarget is the tasks that a wait is for.
type waitTarget interface {
	// mayBeOver is a cheap test, which saves reading the tasks after most writes. In doubt it returns true.
	mayBeOver() bool
	// check reads the tasks, and returns what the wait would return now.
	check() (snapshot *api.Snapshot, over bool, err error)
}

func (a *App) waitTargetOf(options WaitOptions) (waitTarget, error) {
	switch {
	case len(options.Refs) > 0:
		ids, err := a.resolveAll(options.Refs)
		return namedWait{app: a, ids: ids, anyTask: options.Any}, err
	case options.Any:
		return a.newProjectWait()
	}
	return nil, api.Usage("inbox.wait_for_what")
}

// namedWait is a wait for the runs and tasks that the caller named.
type namedWait struct {
	app     *App
	ids     []string
	anyTask bool
}

func (w namedWait) mayBeOver() bool { return w.app.waitMayBeOver(w.ids, w.anyTask) }

func (w namedWait) check() (snapshot *api.Snapshot, over bool, err error) {
	snapshot, over, err = w.app.checkWait(w.ids, w.anyTask)
	if err == nil {
		snapshot.AskedFor = w.ids
		snapshot.IsFromWait = true
	}
	return snapshot, over, err
}

// Wait returns when the tasks have ended, when one of them or a task above it asks, when the rest wait for an orphan, or, with expired set, at the timeout.
func (a *App) Wait(ctx context.Context, options WaitOptions) (snapshot *api.Snapshot, expired bool, err error) {
	target, err := a.waitTargetOf(options)
	if err != nil {
		return nil, false, err
	}
	waitCtx := ctx
	if options.Timeout != nil {
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, *options.Timeout)
		defer cancel()
	}
	var progressShownAt time.Time
	var orphanLocks orphanLockCheck
	var heldUpChildren heldUpChildCheck
	err = a.pollUntil(waitCtx, func() (over bool, err error) {
		progressDue := options.OnProgress != nil && time.Since(progressShownAt) >= a.Timing.Caller.Progress
		if !progressDue && !target.mayBeOver() && !orphanLocks.isDue(a) && !heldUpChildren.isDue(a) {
			return false, nil
		}
		snapshot, over, err = target.check()
		if err != nil || over {
			return over, err
		}
		if progressDue {
			progressShownAt = time.Now()
			options.OnProgress(snapshot)
		}
		return false, nil
	})
	timedOut := err != nil && waitCtx.Err() != nil && ctx.Err() == nil
	if !timedOut {
		return snapshot, false, err
	}
	snapshot, over, err := target.check()
	return snapshot, !over, err
}

func (a *App) waitMayBeOver(ids []string, anyTask bool) bool {
	if a.db == nil || !a.supervisorAlive() {
		return true
	}
	someLive := false
	for _, id := range ids {
		flags, err := a.db.RunFlags(id)
		if err != nil || flags.Asking || mayBeAttempts(id) {
			return true
		}
		if anyTask {
			if unread, err := a.db.HasUnread(id); err != nil || unread {
				return true
			}
		}
		// The store knows nothing of the Python tool's runs.
		if !flags.Live && a.isInLegacyRun(id) {
			return true
		}
		someLive = someLive || flags.Live
	}
	return !someLive
}

func (a *App) checkWait(ids []string, anyTask bool) (snapshot *api.Snapshot, over bool, err error) {
	tasks, err := a.loadAll(ids, withHistory)
	if err != nil {
		return nil, false, err
	}
	tasks, err = a.withAskers(tasks)
	if err != nil {
		return nil, false, err
	}
	snapshot = a.newSnapshot(&tasks[0], tasks)
	if !anyTask {
		return snapshot, snapshot.Ended() || snapshot.Asking() || snapshot.AwaitsRecovery(), nil
	}
	awaited := withoutOutrunAttempts(tasks)
	remaining := len(slices.DeleteFunc(slices.Clone(awaited), func(t loadedTask) bool { return t.Status.Ended() }))
	hasNoNews := func(t loadedTask) bool { return t.Ask == nil && !t.HasUnreadReport() }
	withNews := slices.DeleteFunc(awaited, hasNoNews)
	if len(withNews) == 0 && snapshot.AwaitsRecovery() {
		withNews = slices.DeleteFunc(slices.Clone(tasks), func(t loadedTask) bool { return t.Status.Ended() })
	}
	over = len(withNews) > 0 || remaining == 0
	if over {
		snapshot = a.newSnapshot(&tasks[0], withNews)
	}
	snapshot.Remaining = &remaining
	return snapshot, over, nil
}
