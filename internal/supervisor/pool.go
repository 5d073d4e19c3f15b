package supervisor

import (
	"context"
	"errors"
	"log"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

const (
	maxEngines = 4
	// Each directory costs an engine 30 MB or more, and disposing of it returns only part of that.
	maxDirectories = 12
	// A round that is younger than this may well be about to end.
	briefRound = 20 * time.Second
	// minLinger carries an engine over the gap between two rounds of a task.
	minLinger = 500 * time.Millisecond
	// drainLimit is how long recovery waits for an engine that other tasks still use.
	drainLimit = 15 * time.Second
)

// pool shares engines between the tasks that would have started equal ones.
type pool struct {
	supervisor *supervisor
	// booting lets one engine start at a time: two that migrate one database collide.
	booting sync.Mutex
	running sync.WaitGroup

	mu      sync.Mutex
	engines []*warm
	down    bool
	// changed is closed, and replaced, when an engine falls idle or ends.
	changed chan struct{}
}

// warm is an engine from its start to its end. The pool's mutex guards it.
type warm struct {
	identity, stamp string
	// ready is closed once server or err is set, and ended when nothing of it is left.
	ready, ended chan struct{}
	server       *engine.Server
	err          error
	life         context.Context
	stop         context.CancelFunc

	dirs   map[string]*directory
	leases map[*lease]bool
	// retired means that it takes no new round, and ends with its last one.
	retired bool
	// worked is false for an engine that has only listed models.
	worked bool
	// doubted is the start of its oldest round that could not be proven stopped.
	doubted   time.Time
	idleSince time.Time
	linger    *time.Timer
}

// acquire returns an engine that is as fresh as a new one would be, with the directory loaded.
func (p *pool) acquire(ctx context.Context, launch engine.Launch, dir string, work bool) (*lease, error) {
	for try := 1; ; try++ {
		l, err := p.join(ctx, launch, dir, work)
		if err != nil {
			return nil, err
		}
		if err = l.load(ctx, launch); err == nil {
			return l, nil
		}
		again := try < maxEngineTries && ctx.Err() == nil && l.died(err)
		if l.release(); !again {
			return nil, err
		}
	}
}

func (p *pool) join(ctx context.Context, launch engine.Launch, dir string, work bool) (*lease, error) {
	for {
		identity, global, project := launch.Identity(), launch.GlobalStamp(), launch.ProjectStamp(dir)
		p.mu.Lock()
		if p.down {
			p.mu.Unlock()
			return nil, errClosing
		}
		w := p.match(identity, global, dir, project)
		var drained <-chan time.Time
		if w == nil {
			if wait := p.draining(identity); wait > 0 {
				drained = time.After(wait)
			} else if p.makeRoom() {
				w = p.launch(launch, identity, global)
			}
		}
		if w != nil {
			defer p.mu.Unlock()
			w.worked = w.worked || work
			return p.lend(w, dir, project), nil
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-drained:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// match finds the launch's engine, and retires it if it is stale or full.
func (p *pool) match(identity, global, dir, project string) *warm {
	for _, w := range p.engines {
		if w.identity != identity || w.retired {
			continue
		}
		d, loaded := w.dirs[dir]
		dead := closed(w.ready) && (w.err != nil || w.server.Gone())
		if !dead && w.stamp == global && (loaded && d.stamp == project || !loaded && len(w.dirs) < maxDirectories) {
			return w
		}
		p.retire(w)
	}
	return nil
}

// draining is how long a full engine is still worth waiting for, so that its successor's memory is not added to its own.
func (p *pool) draining(identity string) (wait time.Duration) {
	for _, w := range p.engines {
		if w.identity == identity && len(w.dirs) >= maxDirectories {
			wait = max(wait, briefRound-w.age())
		}
	}
	return wait
}

// age is that of its oldest lease or, with none, of its idleness.
func (w *warm) age() (age time.Duration) {
	if len(w.leases) == 0 {
		return time.Since(w.idleSince)
	}
	for l := range w.leases {
		age = max(age, time.Since(l.began))
	}
	return age
}

// makeRoom reports whether another engine may start. If not, it ends the one that has been idle longest.
func (p *pool) makeRoom() bool {
	if len(p.engines) < maxEngines {
		return true
	}
	idle := slices.DeleteFunc(slices.Clone(p.engines), func(w *warm) bool { return len(w.leases) > 0 })
	if len(idle) > 0 && !slices.ContainsFunc(idle, func(w *warm) bool { return w.retired }) {
		p.retire(slices.MinFunc(idle, func(a, b *warm) int { return a.idleSince.Compare(b.idleSince) }))
	}
	return false
}

func (p *pool) retire(w *warm) {
	if w.retired = true; len(w.leases) == 0 {
		w.stop()
	}
}

func (p *pool) broadcast() {
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) launch(launch engine.Launch, identity, stamp string) *warm {
	w := &warm{
		identity: identity, stamp: stamp, ready: make(chan struct{}), ended: make(chan struct{}),
		dirs: map[string]*directory{}, leases: map[*lease]bool{},
	}
	w.life, w.stop = context.WithCancel(context.Background())
	w.linger = time.AfterFunc(time.Hour, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(w.leases) == 0 {
			p.retire(w)
		}
	})
	p.engines = append(p.engines, w)
	p.running.Go(func() {
		defer p.supervisor.hold()()
		w.server, w.err = p.boot(w.life, launch)
		close(w.ready)
		if w.err == nil {
			if _, err := p.supervisor.procs.wait(w.server.Child); err != nil {
				log.Print(err)
			}
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		w.retired = true
		w.stop()
		w.linger.Stop()
		p.engines = slices.DeleteFunc(p.engines, func(other *warm) bool { return other == w })
		close(w.ended)
		p.broadcast()
	})
	return w
}

// boot tries twice: an engine that exits may have lost its port, or met another program in its database.
func (p *pool) boot(life context.Context, launch engine.Launch) (server *engine.Server, err error) {
	p.booting.Lock()
	defer p.booting.Unlock()
	s := p.supervisor
	for range 2 {
		if life.Err() != nil {
			return nil, errClosing
		}
		mark := s.procs.newMark()
		s.procs.set(mark, true) // or clean could take its folder from under it
		if server, err = engine.Start(launch, filepath.Join(s.Home.Engines(), mark), mark, s.timing.Engine); err != nil {
			s.procs.set(mark, false)
			return nil, api.Fail(api.KindEngine, "engine.cannot_run", "path", launch.Path, "cause", err)
		}
		context.AfterFunc(life, server.Stop)
		if err = s.procs.add(server.Child, ""); err == nil {
			err = server.Ready(s.store)
		}
		if err == nil {
			return server, nil
		}
		exited := server.Gone()
		server.Stop()
		if _, unswept := s.procs.wait(server.Child); unswept != nil || !exited {
			return nil, errors.Join(err, unswept)
		}
	}
	return nil, err
}

// awaitDoubted waits for the end of the engine with the mark, if a round on it could not be proven stopped.
func (p *pool) awaitDoubted(mark string) error {
	p.mu.Lock()
	i := slices.IndexFunc(p.engines, func(w *warm) bool { return !w.doubted.IsZero() && w.server.Tag == mark })
	if i < 0 {
		p.mu.Unlock()
		return nil
	}
	ended := p.engines[i].ended
	p.mu.Unlock()
	select {
	case <-ended:
		return nil
	case <-time.After(drainLimit):
		return api.Fail(api.KindEngine, "task.engine_in_use")
	}
}

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.engines)
}

func (p *pool) shutDown() {
	p.mu.Lock()
	p.down = true
	for _, w := range p.engines {
		w.stop()
	}
	p.broadcast()
	p.mu.Unlock()
	p.running.Wait()
}
