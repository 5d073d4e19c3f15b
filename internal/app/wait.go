package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/ipc"
	"de-run/internal/legacy"
	"de-run/internal/store"
)

// lookEvery bounds how late a wait notices what writes nothing: a supervisor's death, or the Python tool's worker.
const lookEvery = 500 * time.Millisecond

// watch calls look at once and then after each write, until it is satisfied or ctx is done.
func (a *App) watch(ctx context.Context, look func() (satisfied bool, err error)) error {
	began := time.Now()
	var looked time.Time
	var seen, version int64
	for {
		err := a.read(func(db *store.Store) (err error) {
			version, err = db.Version()
			return err
		})
		if err != nil {
			return err
		}
		if version != seen || time.Since(looked) >= lookEvery {
			if satisfied, err := look(); satisfied || err != nil {
				return err
			}
			seen, looked = version, time.Now()
		}
		// The delay stays near a hundredth of the time waited.
		select {
		case <-time.After(min(max(time.Since(began)/100, 2*time.Millisecond), 200*time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Waiting says what to wait for.
type Waiting struct {
	Refs []string
	// Any returns as soon as some task has ended unread, with only those tasks.
	Any bool
	// Limit is nil to wait without end.
	Limit *time.Duration
	// Progress, if set, gets the tasks about twice a second.
	Progress func(*api.Snapshot)
}

// Command is the same wait as a command line, for a caller who must repeat it.
func (w Waiting) Command() string {
	command := "de-run wait " + strings.Join(w.Refs, " ")
	if w.Any {
		command += " --any"
	}
	return command
}

// Wait returns when the tasks have ended, when one of them asks, or, with expired set, at the limit.
func (a *App) Wait(ctx context.Context, w Waiting) (snapshot *api.Snapshot, expired bool, err error) {
	ids, err := a.resolveAll(w.Refs)
	if err != nil {
		return nil, false, err
	}
	limited := ctx
	if w.Limit != nil {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, *w.Limit)
		defer cancel()
	}
	var shown time.Time
	look := func(whole bool) (over bool, err error) {
		progress := w.Progress != nil && time.Since(shown) >= lookEvery
		if !whole && !progress && !a.mayBeOver(ids, w.Any) {
			return false, nil
		}
		entries, err := a.loadAll(ids, true)
		if err != nil {
			return false, err
		}
		if snapshot, over = a.outcome(entries, w.Any); progress && !over {
			shown = time.Now()
			w.Progress(snapshot)
		}
		return over, nil
	}
	err = a.watch(limited, func() (bool, error) { return look(false) })
	if err == nil || ctx.Err() != nil || limited.Err() == nil {
		return snapshot, false, err
	}
	over, err := look(true)
	return snapshot, !over, err
}

// mayBeOver is the cheap test that spares most writes a reading of the tasks. In doubt it says yes.
func (a *App) mayBeOver(ids []string, anyOne bool) bool {
	if a.db == nil || !ipc.Alive(a.Home) {
		return true
	}
	live := false
	for _, id := range ids {
		outline, err := a.db.RunFlags(id)
		unread := false
		if err == nil && anyOne {
			unread, err = a.db.HasUnread(id)
		}
		if err != nil || outline.Asking || unread || !outline.Live && legacy.Has(a.Home, runOf(id)) {
			return true
		}
		live = live || outline.Live
	}
	return !live
}

func (a *App) outcome(entries []entry, anyOne bool) (s *api.Snapshot, over bool) {
	s = a.gather(&entries[0], entries)
	if !anyOne {
		return s, s.Ended() || s.Asking()
	}
	remaining := s.Summary.Total - s.Summary.Done
	fresh := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.Ask == nil && (!e.Unread || !e.Status.Ended()) })
	if over = len(fresh) > 0 || remaining == 0; over {
		s = a.gather(&entries[0], fresh)
	}
	s.Remaining = &remaining
	return s, over
}
