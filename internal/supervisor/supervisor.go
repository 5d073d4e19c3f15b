// Package supervisor is the one process of a state folder that changes tasks. It
// takes requests, gives each live task a runner, and exits when nothing is left to do.
package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/callersandbox"
	"de-run/internal/children"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/panics"
	"de-run/internal/pool"
	"de-run/internal/runner"
	"de-run/internal/store"
	"de-run/internal/timing"
	"de-run/internal/turns"
	"de-run/internal/workspace"
)

// Config is what the program hands the supervisor.
type Config struct {
	Env     api.Env
	Build   api.Build
	Drivers engine.Drivers
	Timing  timing.Timing
	// Log takes what the supervisor cannot tell a caller.
	Log *slog.Logger
}

type supervisor struct {
	*runner.Services
	build   api.Build
	drivers engine.Drivers
	roster  *roster
	runs    *runGates
	runUses *runUses
	// sandbox is the one that this supervisor was started in. It then works only for callers in that sandbox.
	sandbox             api.CallerSandbox
	hasServedOwnSandbox atomic.Bool
	// rateText is the DE_RUN_RATE that is in force.
	rateText string
	// ownFiles are the lock and the database, by path, as they were when this supervisor took over.
	ownFiles         map[string]os.FileInfo
	orphansMu        sync.Mutex
	orphansAreMarked bool
	// stopped is closed when all work has ended.
	stopped chan struct{}
}

// Run supervises until there is nothing left to do, or ctx is done. It writes
// one line to ready: that it listens or has given way to another supervisor, or why it cannot run.
func Run(ctx context.Context, config Config, ready io.Writer) error {
	announce := func(err error) error {
		_ = json.NewEncoder(ready).Encode(api.Response{Fault: api.AsFault(err, api.KindCrash, "supervisor.failed")})
		return err
	}
	settings, err := home.ReadSettings(config.Env, "")
	if err != nil {
		return announce(err)
	}
	lock, err := ipc.Hold(settings.Home, config.Timing.IPC)
	if lock == nil {
		return announce(err)
	}
	defer lock.Close()
	db, err := store.Open(settings.Home)
	if err != nil {
		return announce(err)
	}
	defer db.Close()
	s := newSupervisor(config, settings.Home, db)
	if err := s.takeOver(); err != nil {
		return announce(err)
	}
	listener, err := ipc.Listen(settings.Home)
	if err := announce(err); err != nil {
		return err
	}
	s.serve(ctx, listener)
	return nil
}

func newSupervisor(config Config, dir home.Dir, db *store.Store) *supervisor {
	roster := newRoster(config.Timing.Supervisor)
	dispenser := turns.New()
	sandbox := callersandbox.OfSupervisor(config.Env)
	registry := children.New(dir, db, config.Timing.Proc)
	registry.HasOwnPIDs = sandbox.HasOwnPIDs
	starter := engineStarter{folder: dir.Engines(), notes: dir.EngineNotes(), registry: registry, cache: db, log: config.Log}
	engines := pool.New(pool.Config{
		Drivers:   config.Drivers,
		Start:     starter.start,
		KeepAlive: roster.keepAlive,
		Turns:     dispenser,
		Timing:    config.Timing.Pool,
		Log:       config.Log,

		MemoryBudgetMB: memoryBudgetMB(config.Env),
	})
	services := &runner.Services{
		Home:     dir,
		Store:    db,
		Turns:    dispenser,
		Pacer:    turns.NewPacer(rationsOf(config), config.Timing.Pace),
		Pool:     engines,
		Drivers:  config.Drivers,
		Children: registry,
		Sessions: &runner.SessionLocks{Dir: dir.Sessions()},
		Timing:   config.Timing,
		Log:      config.Log,
		PlanCopy: copyPlanner{drivers: config.Drivers}.plan,
	}
	s := &supervisor{
		Services: services,
		build:    config.Build,
		drivers:  config.Drivers,
		roster:   roster,
		runs:     newRunGates(),
		sandbox:  sandbox,
		runUses:  &runUses{byRun: map[string]*usesOfRun{}},
		rateText: home.RateText(config.Env),
		stopped:  make(chan struct{}),
	}
	services.Attempts.CancelLosers = s.cancelLosers
	services.Attempts.DiscardCopy = s.discardCopy
	return s
}

func (s *supervisor) serve(ctx context.Context, listener net.Listener) {
	var sweep, connections sync.WaitGroup
	release := s.roster.keepAlive()
	sweep.Go(func() {
		defer release()
		if err := panics.Catch(s.Children.SweepAll); err != nil {
			s.Log.Error("a predecessor's processes may still run", "cause", err)
		}
	})
	marking, stopMarking := context.WithCancel(ctx)
	sweep.Go(func() {
		if err := workspace.MarkOlderTasks(marking, s.Home); err != nil {
			s.Log.Error("the unapplied work of older tasks cannot be marked", "cause", err)
		}
	})
	connections.Go(func() { s.acceptConnections(listener, &connections) })

	lastListener := s.watchHome(ctx, listener, &connections)
	s.Plans.Close()
	s.roster.closeAndStopTasks()
	_ = lastListener.Close()
	waitUpTo(s.Timing.Supervisor.StopGrace, &s.roster.running)
	s.Pool.ShutDown()
	s.roster.awaitRunners(s.Timing.Supervisor.ExitGrace)
	stopMarking()
	sweep.Wait()
	close(s.stopped)
	waitUpTo(s.Timing.Supervisor.ReplyGrace, &connections)
}

func (s *supervisor) acceptConnections(listener net.Listener, connections *sync.WaitGroup) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.Log.Error("a connection cannot be accepted", "cause", err)
			time.Sleep(s.Timing.Supervisor.AcceptRetry)
		default:
			connections.Go(func() { s.serveConn(conn) })
		}
	}
}

func waitUpTo(limit time.Duration, group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
