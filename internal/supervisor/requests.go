package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"slices"

	"golang.org/x/mod/semver"

	"de-run/internal/api"
	"de-run/internal/callersandbox"
	"de-run/internal/engine"
	"de-run/internal/ipc"
	"de-run/internal/panics"
	"de-run/internal/pool"
	"de-run/internal/proc"
)

func (s *supervisor) serveConn(conn net.Conn) {
	defer conn.Close()
	defer s.roster.keepAlive()()
	ipc.Answer(conn, s.Timing.IPC, s.respond)
}

func (s *supervisor) respond(ctx context.Context, req *api.Request, unknownField *api.Fault) api.Response {
	resp := api.Response{Build: s.build, Pulses: true, Sandbox: s.sandbox}
	err := panics.Catch(func() error { return s.admitAndHandle(ctx, req, unknownField, &resp) })
	if errors.Is(err, errClosing) || errors.Is(err, pool.ErrShutDown) {
		resp.Retry = true
	} else {
		resp.Fault = api.AsFault(err, api.KindCrash, "supervisor.failed")
	}
	return resp
}

// admitAndHandle has an idle supervisor step down for a newer build, before it would refuse that build's new fields.
// It also steps down for a caller whose priority or limits it could not give to a task. ctx ends when the caller goes away.
func (s *supervisor) admitAndHandle(ctx context.Context, req *api.Request, unknownField *api.Fault, resp *api.Response) error {
	callersSandbox := callersandbox.In(req.Env)
	if s.isOutsider(req) {
		return s.turnAway(callersSandbox)
	}
	// A successor that a sandboxed caller started would serve no one else, and might die with that caller.
	successorWouldDo := !callersSandbox.Confines() || s.sandbox.Confines()
	callerIsFreer := len(proc.AttributesOutOfReach(req.Env)) > 0
	stepDownIfIdle := req.Shutdown == nil && successorWouldDo && (isNewer(req.Build, s.build) || callerIsFreer)
	if err := s.roster.beginRequest(stepDownIfIdle); err != nil {
		return err
	}
	defer s.roster.endRequest()
	if unknownField != nil {
		return unknownField
	}
	if err := s.admitConfinedCaller(req); err != nil {
		return err
	}
	if err := s.admitToSandbox(req); err != nil {
		return err
	}
	isGreeting := req.Build == api.Build{} && req.Start == nil && req.Commands == nil
	switch {
	case req.Clean != nil:
		// Cleaning may make the room that the takeover lacked.
		defer func() { _ = s.finishTakeOver() }()
	case !isGreeting && req.Shutdown == nil:
		if err := s.finishTakeOver(); err != nil {
			return err
		}
	}
	return s.handle(ctx, req, resp)
}

// isNewer goes by version or, where versions do not tell, by the time of the build.
func isNewer(a, b api.Build) bool {
	bothHaveVersions := semver.IsValid(a.Version) && semver.IsValid(b.Version)
	order := semver.Compare(a.Version, b.Version)
	if bothHaveVersions && order != 0 {
		return order > 0
	}
	return a.Time > b.Time
}

func (s *supervisor) handle(ctx context.Context, req *api.Request, resp *api.Response) (err error) {
	switch {
	case req.Start != nil:
		resp.Notes, err = s.startRun(ctx, req.Start, req.Env)
	case req.Commands != nil:
		if err := s.storeContentsOfSend(req); err != nil {
			return err
		}
		resp.Receipts, err = s.runCommandsThatApply(req.Commands, req.Env)
		if err == nil && slices.ContainsFunc(req.Commands, asksForRound) {
			resp.Notes = s.notesOnRate(req.Env)
		}
	case req.Models != nil:
		err = s.lookUpModels(ctx, req.Models, req.Env, resp)
	case req.Health != nil:
		resp.Health, err = s.health()
	case req.Clean != nil:
		resp.Cleaned, err = s.clean(req.Clean, req.Env)
	case req.Shutdown != nil:
		resp.Stopped, err = s.shutDown(req.Shutdown.Force)
	}
	return err
}

func (s *supervisor) lookUpModels(ctx context.Context, lookup *api.Lookup, env api.Env, resp *api.Response) error {
	lease, err := s.Pool.Acquire(ctx, engine.Launch{Engine: lookup.Engine, Env: env}, lookup.Dir, pool.ForLookup())
	if err != nil {
		return err
	}
	defer s.Pool.Release(lease)
	if checker, ok := lease.Directory.(engine.ConsentChecker); ok {
		resp.Gate = checker.CheckConsent(ctx)
	}
	if substituter, ok := lease.Directory.(engine.ModelSubstituter); ok {
		resp.MissingModel = substituter.MissingModel()
	}
	if teller, ok := lease.Directory.(engine.LimitTeller); ok {
		resp.Limits = teller.Limits()
	}
	resp.Models = new(lease.Directory.Models())
	return nil
}

func (s *supervisor) health() (*api.Health, error) {
	outside, outsideErr := s.Children.Leftovers()
	inside, insideErr := s.Pool.Leftovers()
	inside = slices.DeleteFunc(inside, func(process string) bool { return slices.Contains(outside, process) })
	return &api.Health{
		PID:         os.Getpid(),
		Tasks:       s.roster.liveTasks(),
		Engines:     s.Pool.Size(),
		Goroutines:  runtime.NumGoroutine(),
		Leftovers:   append(outside, inside...),
		EngineFault: api.AsFault(s.Pool.Ping(), api.KindEngine, "supervisor.failed"),
	}, errors.Join(outsideErr, insideErr)
}

func (s *supervisor) shutDown(force bool) (*api.Stopped, error) {
	tasksToStop, err := s.roster.closeOnRequest(force)
	if err != nil {
		return nil, err
	}
	<-s.stopped
	stuckTasks := s.roster.tasksNotStopped()
	return &api.Stopped{WasRunning: true, Cancelled: tasksToStop - stuckTasks, Orphaned: stuckTasks}, nil
}
