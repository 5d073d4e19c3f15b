// Package pool shares engine processes between the tasks that would have
// started equal ones, and retires a process once it is stale, full or idle.
package pool

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/panics"
	"de-run/internal/timing"
	"de-run/internal/turns"
)

// ErrShutDown answers whoever asks for an engine after ShutDown.
var ErrShutDown = errors.New("the supervisor is exiting")

// Config is what a Pool works with.
type Config struct {
	Drivers engine.Drivers
	// Start starts one process, which ends when ctx does. After an error nothing of it runs, or the error says so.
	Start func(ctx context.Context, driver engine.Driver, launch engine.Launch) (engine.Process, error)
	// KeepAlive is called when a process is added. Its release is called when that process has ended.
	KeepAlive func() (release func())
	Turns     *turns.Dispenser
	// MemoryBudgetMB bounds the engines together. Each depth may have one whatever it is.
	MemoryBudgetMB int
	Timing         timing.Pool
	Log            *slog.Logger
}

// Pool is safe for concurrent use.
type Pool struct {
	config  Config
	running sync.WaitGroup

	mu      sync.Mutex
	engines []*engineProcess
	// roomRequests has, by sharing key, the one request for room that all who need that engine wait on.
	roomRequests map[string]*roomRequest
	isShutDown   bool
	// changed is closed, and replaced, when an engine is added, falls idle or ends, and when a request for room is given up.
	changed chan struct{}
}

// New is an empty pool.
func New(config Config) *Pool {
	return &Pool{config: config, roomRequests: map[string]*roomRequest{}, changed: make(chan struct{})}
}

// broadcast needs p.mu.
func (p *Pool) broadcast() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// Size counts the engines that are starting, running or ending.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.engines)
}

// Ping asks every engine that has started, side by side. It returns the error of one that does not answer.
func (p *Pool) Ping() error {
	p.mu.Lock()
	engines := slices.Clone(p.engines)
	p.mu.Unlock()
	var pings errgroup.Group
	for _, e := range engines {
		if isClosed(e.ready) && !e.isEnding() {
			pings.Go(panics.Catching(e.ping))
		}
	}
	return pings.Wait()
}

// ShutDown ends every engine, whatever runs on it, and returns when they have ended.
func (p *Pool) ShutDown() {
	p.mu.Lock()
	p.isShutDown = true
	for _, e := range p.engines {
		e.stop()
	}
	p.broadcast()
	p.mu.Unlock()
	p.running.Wait()
}

// launch adds an engine, which keeps the room until it has ended. It needs p.mu.
func (p *Pool) launch(w wish, room *turns.Turn) *engineProcess {
	e := newEngineProcess(w.fingerprint, w.launch.Env.Depth())
	e.firstUse = Use{Launch: w.launch, Dir: w.dir}
	p.engines = append(p.engines, e)
	p.broadcast()
	p.running.Go(func() {
		defer p.config.KeepAlive()()
		e.process, e.startErr = p.start(e.ctx, w)
		close(e.ready)
		if e.startErr == nil {
			if err := panics.Catch(e.process.Wait); err != nil {
				p.config.Log.Error("an engine's processes may still run", "cause", err)
			}
		}
		p.remove(e, room)
	})
	return e
}

// start tries twice: an engine that exits may have lost its port, or met another program in its database.
func (p *Pool) start(ctx context.Context, w wish) (process engine.Process, err error) {
	turn := p.config.Turns.EngineStart()
	defer turn.Release()
	select {
	case <-turn.Granted():
	case <-ctx.Done():
	}
	// An engine that hangs must not keep the turn. One that collides with the next for that reason is tried again.
	defer time.AfterFunc(p.config.Timing.StartTurn, turn.Release).Stop()
	for range 2 {
		if ctx.Err() != nil {
			return nil, ErrShutDown
		}
		err = panics.Catch(func() (err error) {
			process, err = p.config.Start(ctx, w.driver, w.launch)
			return err
		})
		if !errors.Is(err, engine.ErrExitedEarly) {
			return process, err
		}
	}
	// ErrExitedEarly only asks for another try, and would be shown as a second cause.
	if fault, isExplained := errors.AsType[*api.Fault](err); isExplained {
		return nil, fault
	}
	return nil, err
}

func (p *Pool) remove(e *engineProcess, room *turns.Turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.retired = true
	e.stop()
	e.stopTimers()
	p.engines = slices.DeleteFunc(p.engines, func(other *engineProcess) bool { return other == e })
	for _, directoryRoom := range e.directoryRooms {
		directoryRoom.Release()
	}
	room.Release()
	close(e.ended)
	p.broadcast()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
