package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"de-run/internal/engine"
	"de-run/internal/panics"
)

// keptDirectories is how many idle directories an engine keeps loaded.
const keptDirectories = 2

// errUnloadFailed sends a lease on to another engine.
var errUnloadFailed = errors.New("the engine did not confirm that it had unloaded the directory")

// directory is one path on one engine. The pool's mutex guards the fields above loading.
type directory struct {
	path, projectSum string
	leases           int
	// isQuarantined means that a round may still run here, so the directory is never unloaded.
	isQuarantined bool
	// idleSince is zero while the directory is in use, and once it is due to be unloaded.
	idleSince time.Time
	linger    *time.Timer

	// loading is held while the directory is loaded or unloaded, and guards the fields below.
	loading sync.Mutex
	loaded  engine.Directory
	// loginSum is of the logins that the directory was last loaded with in full.
	loginSum string
	// unloadFailed means that the engine might still unload the directory, in the middle of a later round.
	unloadFailed bool
}

func (d *directory) isInUse() bool { return d.leases > 0 || d.isQuarantined }

// load waits for the engine and the directory. When ctx ends the wait, the loading goes on for others.
func (p *Pool) load(ctx context.Context, lease *Lease, purpose Purpose) error {
	e := lease.engine
	select {
	case <-e.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if e.startErr != nil {
		return e.startErr
	}
	// A directory that is loaded would answer a lookup from memory, and hide that its engine is frozen.
	if purpose.isLookup {
		if err := e.ping(); err != nil {
			return err
		}
	}
	lease.Process = e.process
	var loaded engine.Directory
	done := make(chan error, 1)
	go func() {
		done <- panics.Catch(func() (err error) {
			loaded, err = p.loadFresh(lease)
			return err
		})
	}()
	select {
	case err := <-done:
		lease.Directory = loaded
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// loadFresh returns the directory with the current logins, as far as that can be without disturbing a round.
func (p *Pool) loadFresh(lease *Lease) (engine.Directory, error) {
	e, d := lease.engine, lease.dir
	d.loading.Lock()
	defer d.loading.Unlock()
	othersMayUseIt := p.markUser(lease)
	switch {
	case d.loaded == nil:
	case d.loginSum == lease.loginSum && !isIncomplete(d.loaded):
		return d.loaded, checkCatalogue(d.loaded)
	case othersMayUseIt:
		refreshed, err := d.loaded.Refresh()
		if err == nil {
			d.loaded = refreshed
		}
		return refreshed, err
	default:
		p.unload(e, d)
	}
	if d.unloadFailed {
		return nil, errUnloadFailed
	}
	loaded, err := e.process.Load(d.path)
	if err == nil {
		d.loaded = loaded
		d.loginSum = lease.loginSum
	}
	return loaded, err
}

// markUser counts the lease among the directory's users, and reports whether there
// are others. A lease that still waits for its turn at loading is not one.
func (p *Pool) markUser(lease *Lease) (hasOthers bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasOthers = lease.dir.isQuarantined
	for other := range lease.engine.leases {
		if other.dir == lease.dir && other.mayUseDir {
			hasOthers = true
		}
	}
	lease.mayUseDir = true
	return hasOthers
}

// leaveDirectory has a directory unloaded once it has been idle for long, or when too many are idle. It needs p.mu.
func (p *Pool) leaveDirectory(e *engineProcess, d *directory) {
	d.leases--
	if d.isInUse() || e.isEnding() {
		return
	}
	d.idleSince = time.Now()
	p.unloadAfter(p.config.Timing.DirectoryLinger, e, d)

	idleCount := 0
	oldest := d
	for _, other := range e.dirs {
		if other.idleSince.IsZero() {
			continue
		}
		idleCount++
		if other.idleSince.Before(oldest.idleSince) {
			oldest = other
		}
	}
	if idleCount > keptDirectories {
		oldest.idleSince = time.Time{}
		p.unloadAfter(0, e, oldest)
	}
}

// unloadAfter needs p.mu.
func (p *Pool) unloadAfter(delay time.Duration, e *engineProcess, d *directory) {
	stopTimer(d.linger)
	d.linger = time.AfterFunc(delay, func() { p.unloadIfIdle(e, d) })
}

func (p *Pool) unloadIfIdle(e *engineProcess, d *directory) {
	d.loading.Lock()
	defer d.loading.Unlock()
	p.mu.Lock()
	isIdle := !d.isInUse() && !e.isEnding()
	d.idleSince = time.Time{}
	p.mu.Unlock()
	if isIdle && d.loaded != nil {
		p.unload(e, d)
	}
}

// unload needs d.loading.
func (p *Pool) unload(e *engineProcess, d *directory) {
	err := panics.Catch(d.loaded.Unload)
	d.loaded = nil
	if err != nil {
		p.config.Log.Warn("an engine did not confirm that it had unloaded a directory, so it takes no more tasks", "dir", d.path, "cause", err)
		d.unloadFailed = true
		p.mu.Lock()
		defer p.mu.Unlock()
		e.retire()
	}
}
