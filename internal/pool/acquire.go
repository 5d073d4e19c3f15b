package pool

import (
	"context"
	"errors"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/turns"
)

// MaxEngineTries is how many engines may die under a task that is getting ready. None of them has done any of its work.
const MaxEngineTries = 3

// maxOutdatedEngines is how many engines may turn out to be outdated for one task. Tasks that arrive
// together from several projects can each show a new engine one more thing that it lacks.
const maxOutdatedEngines = 10

// Purpose is what a lease is for.
type Purpose struct {
	isLookup bool
	// linger is how long the engine stays warm afterwards.
	linger time.Duration
	// onRoomWait is called when a wait for room to start an engine begins, and when it ends.
	onRoomWait func(isWaiting bool)
}

// ForRound waits for room for as long as it takes, and says so through onRoomWait.
func ForRound(linger time.Duration, onRoomWait func(isWaiting bool)) Purpose {
	return Purpose{linger: linger, onRoomWait: onRoomWait}
}

// ForLookup has a caller waiting. It soon gives up on room, or on an engine that does not answer, and keeps no engine warm.
func ForLookup() Purpose { return Purpose{isLookup: true, onRoomWait: func(bool) {}} }

// wish is what someone needs an engine for.
type wish struct {
	driver      engine.Driver
	launch      engine.Launch
	dir         string
	purpose     Purpose
	fingerprint engine.Fingerprint
	// since is when the wish was made or, if that is earlier, the request for room that it has joined.
	since time.Time
}

// Acquire returns a lease on an engine that is as fresh as a new one would be, with the directory loaded.
func (p *Pool) Acquire(ctx context.Context, launch engine.Launch, dir string, purpose Purpose) (*Lease, error) {
	driver, err := p.config.Drivers.Named(launch.Name)
	if err != nil {
		return nil, err
	}
	w := wish{driver: driver, launch: launch, dir: dir, purpose: purpose, since: time.Now()}
	failed, outdated := 0, 0
	for {
		lease, err := p.reserve(ctx, w)
		if err != nil {
			return nil, err
		}
		err = p.load(ctx, lease, purpose)
		if err == nil {
			return lease, nil
		}
		var tryAgain bool
		if errors.Is(err, engine.ErrOutdated) {
			outdated++
			p.retire(lease.engine)
			tryAgain = outdated < maxOutdatedEngines
		} else {
			failed++
			mayTryAgain := failed < MaxEngineTries && ctx.Err() == nil
			tryAgain = mayTryAgain && (errors.Is(err, errUnloadFailed) || p.EngineDied(lease, err))
		}
		p.Release(lease)
		if !tryAgain || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *Pool) retire(e *engineProcess) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.retire()
}

// Fingerprint sums up what an engine would read for a task in dir. It is empty for an engine that has no driver.
func (p *Pool) Fingerprint(launch engine.Launch, dir string) engine.Fingerprint {
	driver, err := p.config.Drivers.Named(launch.Name)
	if err != nil {
		return engine.Fingerprint{}
	}
	return driver.Fingerprint(launch, dir)
}

// reserve returns a lease on an engine that may still be starting.
func (p *Pool) reserve(ctx context.Context, w wish) (*Lease, error) {
	var room *roomRequest
	defer func() { p.leaveRoomRequest(room) }()
	// giveUp is set by a lookup's first wait for room.
	var giveUp <-chan time.Time
	hasWaitedForRoom := false
	callersLaunch := w.launch
	for {
		// The config may have changed during a wait.
		w.launch = engine.Narrow(w.driver, callersLaunch, w.dir)
		w.fingerprint = w.driver.Fingerprint(w.launch, w.dir)
		w.fingerprint.Key += w.launch.SandboxKey()
		w.launch.OwnDir = w.fingerprint.OwnDir
		w.launch.KeepsSnapshots = w.fingerprint.KeepsSnapshots
		attempt := p.tryReserve(w)
		// The new request is joined first, so that a waiter keeps its place in the queue.
		p.leaveRoomRequest(room)
		room = attempt.room
		if attempt.lease != nil || attempt.err != nil {
			return attempt.lease, attempt.err
		}
		if room != nil {
			w.since = earlier(w.since, room.since)
		}
		waitsForRoom := room != nil || attempt.letsOthersIn
		if waitsForRoom && !hasWaitedForRoom {
			hasWaitedForRoom = true
			w.purpose.onRoomWait(true)
			defer w.purpose.onRoomWait(false)
			if w.purpose.isLookup {
				giveUp = time.After(p.config.Timing.LookupRoom)
			}
		}
		if err := attempt.wait(ctx, giveUp); err != nil {
			return nil, err
		}
	}
}

// attempt is the outcome of tryReserve: a lease, an error, or one of three things to wait for.
type attempt struct {
	lease *Lease
	err   error
	pause *turns.Turn
	room  *roomRequest
	// letsOthersIn means that the engine is there, but is left to fall idle for an earlier wish.
	letsOthersIn bool
	// changed also ends a wait.
	changed <-chan struct{}
}

func (a attempt) wait(ctx context.Context, giveUp <-chan time.Time) error {
	defer a.pause.Release()
	var granted <-chan struct{}
	switch {
	case a.pause != nil:
		granted = a.pause.Granted()
	case a.room != nil:
		granted = a.room.turn.Granted()
	}
	select {
	case <-granted:
	case <-a.changed:
	case <-giveUp:
		return api.Fail(api.KindEngine, "supervisor.no_room")
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *Pool) tryReserve(w wish) attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isShutDown {
		return attempt{err: ErrShutDown}
	}
	if e := p.match(w); e != nil {
		if p.mustLetOthersIn(w) {
			return attempt{letsOthersIn: true, changed: p.changed}
		}
		return attempt{lease: p.leaseOn(e, w)}
	}
	key := w.fingerprint.Key
	if until := p.worthWaitingUntil(key); until.After(time.Now()) {
		return attempt{pause: p.config.Turns.Pause(until), changed: p.changed}
	}
	depth := w.launch.Env.Depth()
	room := p.roomRequests[key]
	if room == nil {
		room = &roomRequest{key: key, depth: depth, since: time.Now(), turn: p.config.Turns.EngineRoom(depth, p.config.MemoryBudgetMB)}
		p.roomRequests[key] = room
	}
	if room.turn.IsGranted() {
		delete(p.roomRequests, key)
		return attempt{lease: p.launch(w, room.turn).newLease(w)}
	}
	room.waiters++
	p.retireLongestIdle()
	return attempt{room: room, changed: p.changed}
}

// match finds the engine that shares the wish's key, and retires it if it cannot serve. It needs p.mu.
func (p *Pool) match(w wish) *engineProcess {
	for _, e := range p.engines {
		if e.key != w.fingerprint.Key || e.retired {
			continue
		}
		if e.canServe(w.dir, w.fingerprint) {
			return e
		}
		e.retire()
	}
	return nil
}

// worthWaitingUntil is the time by which a full engine with brief rounds has probably ended. Its
// successor waits until then, so that the machine needs memory for only one. It needs p.mu.
func (p *Pool) worthWaitingUntil(key string) (until time.Time) {
	for _, e := range p.engines {
		if e.key != key || !e.isFull() {
			continue
		}
		if end := e.busySince().Add(p.config.Timing.BriefRound); end.After(until) {
			until = end
		}
	}
	return until
}
