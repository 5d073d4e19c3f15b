package acp

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"de-run/internal/home"
)

// ledger has what every round of one agent has had it run, and when. The agent does not say which process is whose,
// so a stop needs this to tell its own processes from its neighbours'.
type ledger struct {
	mu      sync.Mutex
	entries map[*call]*entry
	// rounds has the start of each open round.
	rounds map[*round]time.Time
	// openings are the times in which the agent was opening a session, for which it may start a process of its own.
	openings []*span
}

// span has no end while it lasts.
type span struct{ from, to time.Time }

// entry is a tool call that may have started processes.
type entry struct {
	span
	round *round
	// command is empty for a call that is none, such as a sub-agent's, which may run any number.
	command, dir string
	// isWaiting means that the call waits for its permission, or was denied it.
	isWaiting bool
	// isAborted means that the call was open when its round was stopped.
	isAborted bool
}

func (l *ledger) beginRound(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rounds == nil {
		l.rounds = map[*round]time.Time{}
		l.entries = map[*call]*entry{}
	}
	l.rounds[r] = r.startedAt
}

// endRound also forgets what had ended before the oldest open round began.
func (l *ledger) endRound(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.rounds, r)
	oldest := time.Now()
	for _, e := range l.entries {
		if e.round == r && e.to.IsZero() {
			e.to = oldest
		}
	}
	for _, startedAt := range l.rounds {
		if startedAt.Before(oldest) {
			oldest = startedAt
		}
	}
	isOld := func(s *span) bool { return !s.to.IsZero() && !s.to.After(oldest) }
	maps.DeleteFunc(l.entries, func(_ *call, e *entry) bool { return isOld(&e.span) })
	l.openings = slices.DeleteFunc(l.openings, isOld)
}

// noteOpening returns what to call when the session is open.
func (l *ledger) noteOpening() (ended func()) {
	opening := &span{from: time.Now()}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.openings = append(l.openings, opening)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		opening.to = time.Now()
	}
}

// note takes a call's news.
func (l *ledger) note(r *round, c *call) {
	if !c.mayStartProcesses() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[c]
	if e == nil {
		// The agent may tell of a call after it has begun it.
		from := slices.MaxFunc([]time.Time{r.startedAt, c.notBefore.Add(-r.timing.CallLag)}, time.Time.Compare)
		e = &entry{span: span{from: from}, round: r, isAborted: r.isStopping}
		l.entries[c] = e
	}
	e.command = c.command()
	e.dir = home.Absolute(nil, r.session.dirs.Dir, cmp.Or(c.input.Workdir, c.input.Cwd, "."))
	// An agent may call an aborted command completed while it runs.
	if c.hasEnded() && e.to.IsZero() && !e.isAborted {
		e.to = time.Now()
	}
}

// noteWaiting takes the start or the end of a call's wait for its permission.
func (l *ledger) noteWaiting(c *call, isWaiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[c]; e != nil {
		e.isWaiting = isWaiting
		e.command = c.command()
	}
}

// abort marks the round's open calls.
func (l *ledger) abort(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.round == r && e.to.IsZero() {
			e.isAborted = true
		}
	}
}

// read returns copies. It leaves out a call that waits for its permission, unless a stop must make sure that it has started nothing.
func (l *ledger) read() (entries []entry, openings []span) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if !e.isWaiting || e.isAborted {
			entries = append(entries, *e)
		}
	}
	for _, opening := range l.openings {
		openings = append(openings, *opening)
	}
	return entries, openings
}
