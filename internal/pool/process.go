package pool

import (
	"context"
	"time"

	"de-run/internal/engine"
	"de-run/internal/turns"
)

// Each directory costs an engine 30 MB or more, and unloading it returns only part of that.
const maxDirectories = 12

// engineProcess is an engine from before its start until after its end. The pool's mutex guards it.
type engineProcess struct {
	// key and globalSum are from the fingerprint that the engine was started with.
	key, globalSum string
	depth          int
	firstUse       Use
	// ownDir is the one directory that the engine serves and runs in, or "".
	ownDir string
	// ready is closed once process or startErr is set, and ended when nothing of the engine is left.
	ready, ended chan struct{}
	process      engine.Process
	startErr     error
	// stop ends ctx, and so the process.
	ctx  context.Context
	stop context.CancelFunc

	dirs   map[string]*directory
	leases map[*Lease]bool
	// directoryRooms count the memory of each directory after the first.
	directoryRooms []*turns.Turn
	// retired means that the engine takes no new lease, and ends with its last one.
	retired bool
	// hasWorked is false for an engine that has only listed models, which is not worth keeping.
	hasWorked bool
	// lingerTime is the setting of the last caller who had a round here.
	lingerTime time.Duration
	// quarantinedSince is the start of the oldest round here whose stop could not be proven.
	quarantinedSince time.Time
	idleSince        time.Time
	linger           *time.Timer
}

func newEngineProcess(fingerprint engine.Fingerprint, depth int) *engineProcess {
	ctx, stop := context.WithCancel(context.Background())
	return &engineProcess{
		key:       fingerprint.Key,
		globalSum: fingerprint.Global,
		ownDir:    fingerprint.OwnDir,
		depth:     depth,
		ready:     make(chan struct{}),
		ended:     make(chan struct{}),
		ctx:       ctx,
		stop:      stop,
		dirs:      map[string]*directory{},
		leases:    map[*Lease]bool{},
	}
}

func (e *engineProcess) isIdle() bool { return len(e.leases) == 0 }

func (e *engineProcess) isFull() bool { return len(e.dirs) >= maxDirectories }

func (e *engineProcess) isEnding() bool { return e.ctx.Err() != nil }

func (e *engineProcess) isDead() bool {
	if !isClosed(e.ready) {
		return false
	}
	return e.startErr != nil || isClosed(e.process.Done())
}

// ping needs e.ready to be closed.
func (e *engineProcess) ping() error {
	pinger, canPing := e.process.(engine.Pinger)
	if !canPing {
		return nil
	}
	return pinger.Ping()
}

// canServe reports whether the engine is, for the directory, as good as a new one.
func (e *engineProcess) canServe(dir string, fingerprint engine.Fingerprint) bool {
	if e.isDead() || e.globalSum != fingerprint.Global {
		return false
	}
	if known := e.dirs[dir]; known != nil {
		return known.projectSum == fingerprint.Project
	}
	return !e.isFull()
}

func (e *engineProcess) retire() {
	e.retired = true
	if e.isIdle() {
		e.stop()
	}
}

// busySince is the start of the oldest lease or, with none, of the engine's idleness.
func (e *engineProcess) busySince() time.Time {
	if e.isIdle() {
		return e.idleSince
	}
	var oldest time.Time
	for lease := range e.leases {
		oldest = earlier(oldest, lease.acquiredAt)
	}
	return oldest
}

// updateSweepTime tells the process when its oldest open round began. What tasks left running before that is spared when it ends.
func (e *engineProcess) updateSweepTime() {
	since := e.quarantinedSince
	for lease := range e.leases {
		since = earlier(since, lease.roundBegan)
	}
	e.process.SweepFrom(since)
}

// earlier takes the zero time to mean none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func (e *engineProcess) stopTimers() {
	stopTimer(e.linger)
	for _, d := range e.dirs {
		stopTimer(d.linger)
	}
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
