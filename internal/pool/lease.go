package pool

import (
	"errors"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// Lease is one use of an engine in one directory. It ends with Release or Quarantine.
type Lease struct {
	Process   engine.Process
	Directory engine.Directory

	engine     *engineProcess
	dir        *directory
	loginSum   string
	acquiredAt time.Time
	// mayUseDir is set once the lease has had its turn at loading the directory.
	mayUseDir  bool
	roundBegan time.Time
}

// newLease needs the pool's mutex.
func (e *engineProcess) newLease(w wish) *Lease {
	dir := e.dirs[w.dir]
	if dir == nil {
		dir = &directory{path: w.dir, projectSum: w.fingerprint.Project}
		e.dirs[w.dir] = dir
	}
	dir.leases++
	dir.idleSince = time.Time{}
	if !w.purpose.isLookup {
		e.lingerTime = w.purpose.linger
		e.hasWorked = true
	}
	lease := &Lease{engine: e, dir: dir, loginSum: w.fingerprint.Login, acquiredAt: time.Now()}
	e.leases[lease] = true
	return lease
}

// EngineDied reports whether err came from the death of the lease's engine, so that another engine may succeed.
func (p *Pool) EngineDied(lease *Lease, err error) bool {
	fault, isFault := errors.AsType[*api.Fault](err)
	hasOtherCause := isFault && fault.Kind != api.KindEngine
	if lease.Process == nil || hasOtherCause {
		return false
	}
	select {
	case <-lease.Process.Done():
		return true
	case <-time.After(p.config.Timing.ExitNotice):
		return false
	}
}

// BeginRound notes that a round begins, whose processes must not outlive the engine.
func (p *Pool) BeginRound(lease *Lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lease.roundBegan = time.Now()
	lease.engine.updateSweepTime()
}

// Release ends a lease on which nothing runs.
func (p *Pool) Release(lease *Lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := lease.engine
	delete(e.leases, lease)
	if !lease.roundBegan.IsZero() {
		e.updateSweepTime()
	}
	p.leaveDirectory(e, lease.dir)
	if !e.isIdle() {
		return
	}
	e.idleSince = time.Now()
	if e.retired || !e.hasWorked {
		e.retire()
	} else {
		stopTimer(e.linger)
		e.linger = time.AfterFunc(max(e.lingerTime, p.config.Timing.MinLinger), func() { p.retireIfIdle(e) })
	}
	p.broadcast()
}

func (p *Pool) retireIfIdle(e *engineProcess) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.isIdle() {
		e.retire()
	}
}

// Quarantine ends a lease whose round may still run. The engine retires, and its
// end is the only proof of that round's. The channel is closed at that end.
func (p *Pool) Quarantine(lease *Lease) (engineEnded <-chan struct{}) {
	e := lease.engine
	p.mu.Lock()
	e.retired = true
	e.quarantinedSince = earlier(e.quarantinedSince, lease.roundBegan)
	lease.dir.isQuarantined = true
	p.mu.Unlock()
	p.Release(lease)
	return e.ended
}

// AwaitQuarantined waits for the end of the engine with the tag, if a lease on it was quarantined.
func (p *Pool) AwaitQuarantined(tag string) error {
	e := p.findQuarantined(tag)
	if e == nil {
		return nil
	}
	select {
	case <-e.ended:
		return nil
	case <-time.After(p.config.Timing.QuarantineWait):
		return api.Fail(api.KindEngine, "task.engine_in_use")
	}
}

func (p *Pool) findQuarantined(tag string) *engineProcess {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.engines, func(e *engineProcess) bool {
		return !e.quarantinedSince.IsZero() && e.process.Info().Tag == tag
	})
	if i < 0 {
		return nil
	}
	return p.engines[i]
}
