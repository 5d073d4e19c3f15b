package supervisor

import (
	"context"
	"errors"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

const (
	// An idle directory is disposed of after this long, or when more than keptDirectories are idle.
	directoryLinger = time.Minute
	keptDirectories = 2
	// deathDelay is how long after a failed call the guard may take to report that the engine has died.
	deathDelay = 2 * time.Second
)

// lease is one use of an engine in one directory.
type lease struct {
	server  *engine.Server
	catalog *engine.Catalog

	pool  *pool
	warm  *warm
	dir   *directory
	began time.Time
	// loaded is set once it may be using the directory's instance, and opened is when its round began.
	loaded bool
	opened time.Time
}

// directory is an engine's instance for one path. The pool's mutex guards the fields above mu.
type directory struct {
	path, stamp string
	users       int
	// idleSince is zero while it is in use, and once it is disposed of.
	idleSince time.Time
	linger    *time.Timer

	// mu is held while the instance is loaded or disposed of.
	mu      sync.Mutex
	catalog *engine.Catalog
	login   string
}

// lend needs p.mu.
func (p *pool) lend(w *warm, path, stamp string) *lease {
	d := w.dirs[path]
	if d == nil {
		d = &directory{path: path, stamp: stamp}
		d.linger = time.AfterFunc(time.Hour, func() { p.dispose(w, d) })
		context.AfterFunc(w.life, func() { d.linger.Stop() })
		w.dirs[path] = d
	}
	d.users++
	d.idleSince = time.Time{}
	l := &lease{pool: p, warm: w, dir: d, began: time.Now()}
	w.leases[l] = true
	return l
}

// load waits for the engine and the directory. A halt ends the wait, and leaves the loading to finish for others.
func (l *lease) load(ctx context.Context, launch engine.Launch) error {
	select {
	case <-l.warm.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.server = l.warm.server; l.warm.err != nil {
		return l.warm.err
	}
	var catalog *engine.Catalog
	loaded := make(chan error, 1)
	go func() {
		var err error
		catalog, err = l.freshCatalog(launch.LoginStamp())
		loaded <- err
	}()
	select {
	case err := <-loaded:
		l.catalog = catalog
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lease) freshCatalog(login string) (*engine.Catalog, error) {
	d := l.dir
	d.mu.Lock()
	defer d.mu.Unlock()
	shared := l.enter() && d.catalog != nil
	if d.catalog != nil && d.login == login {
		return d.catalog, nil
	}
	// An instance keeps the logins that it was made with. With others in it, a refresh is all that can be done.
	if d.catalog != nil && !shared {
		l.pool.unload(l.warm, d)
	}
	catalog, err := l.server.Catalog(d.path, shared)
	if err != nil {
		return nil, err
	}
	if d.catalog = catalog; !shared {
		d.login = login
	}
	return catalog, nil
}

// enter reports whether others may be using the instance. Those that still wait for its lock are not.
func (l *lease) enter() (shared bool) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	others := l.dir.users
	for other := range l.warm.leases {
		if other.dir == l.dir && !other.loaded {
			others--
		}
	}
	l.loaded = true
	return others > 0
}

// died reports whether err came from the engine's death, so that another engine may succeed.
func (l *lease) died(err error) bool {
	if fault, ok := errors.AsType[*api.Fault](err); l.server == nil || ok && fault.Kind != api.KindEngine {
		return false
	}
	select {
	case <-l.server.Done():
		return true
	case <-time.After(deathDelay):
		return false
	}
}

// open notes that a round begins, whose processes must not outlive the engine.
func (l *lease) open() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.opened = time.Now()
	l.warm.tellGuard()
}

func (w *warm) tellGuard() {
	since := w.doubted
	for l := range w.leases {
		if !l.opened.IsZero() && (since.IsZero() || l.opened.Before(since)) {
			since = l.opened
		}
	}
	w.server.SweepFrom(since)
}

// doubt gives up a round that may still run. The engine retires, and its end is the proof; then is called after that.
func (l *lease) doubt(then func()) {
	p, w := l.pool, l.warm
	p.mu.Lock()
	if w.retired = true; w.doubted.IsZero() || l.opened.Before(w.doubted) {
		w.doubted = l.opened
	}
	l.dir.users++ // never to be disposed of
	p.mu.Unlock()
	l.release()
	go func() {
		<-w.ended
		then()
	}()
}

func (l *lease) release() {
	p, w, d := l.pool, l.warm, l.dir
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(w.leases, l)
	if !l.opened.IsZero() {
		w.tellGuard()
	}
	if d.users--; d.users == 0 && w.life.Err() == nil {
		d.idleSince = time.Now()
		d.linger.Reset(directoryLinger)
		w.trim()
	}
	if len(w.leases) > 0 {
		return
	}
	w.idleSince = time.Now()
	if w.retired || !w.worked {
		p.retire(w)
	} else {
		w.linger.Reset(max(p.supervisor.Linger, minLinger))
	}
	p.broadcast()
}

// trim disposes of the directory that has been idle longest, when too many are.
func (w *warm) trim() {
	var oldest *directory
	idle := 0
	for _, d := range w.dirs {
		if !d.idleSince.IsZero() {
			if idle++; oldest == nil || d.idleSince.Before(oldest.idleSince) {
				oldest = d
			}
		}
	}
	if idle > keptDirectories {
		oldest.idleSince = time.Time{}
		oldest.linger.Reset(0)
	}
}

func (p *pool) dispose(w *warm, d *directory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p.mu.Lock()
	idle := d.users == 0 && w.life.Err() == nil
	d.idleSince = time.Time{}
	p.mu.Unlock()
	if idle && d.catalog != nil {
		p.unload(w, d)
	}
}

// unload needs d.mu.
func (p *pool) unload(w *warm, d *directory) {
	d.catalog = nil
	if err := w.server.Dispose(d.path); err != nil {
		// The disposal might still come, in the middle of a later round.
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retire(w)
	}
}
