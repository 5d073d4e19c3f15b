package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"

	"golang.org/x/mod/semver"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/ipc"
	"de-run/internal/pool"
)

func (s *supervisor) serveConn(conn net.Conn) {
	defer conn.Close()
	defer s.roster.keepAlive()()
	req, unknownField, err := ipc.Receive(conn, s.Timing.IPC)
	if err != nil {
		return
	}
	resp := api.Response{Build: s.build}
	err = s.admitAndHandle(&req, unknownField, &resp)
	if errors.Is(err, errClosing) || errors.Is(err, pool.ErrShutDown) {
		resp.Retry = true
	} else {
		resp.Fault = api.AsFault(err, api.KindCrash, "supervisor.failed")
	}
	ipc.Reply(conn, resp, s.Timing.IPC)
}

// admitAndHandle has an idle supervisor step down for a newer build, before it would refuse that build's new fields.
func (s *supervisor) admitAndHandle(req *api.Request, unknownField *api.Fault, resp *api.Response) error {
	stepDownIfIdle := req.Shutdown == nil && isNewer(req.Build, s.build)
	if err := s.roster.beginRequest(stepDownIfIdle); err != nil {
		return err
	}
	defer s.roster.endRequest()
	if unknownField != nil {
		return unknownField
	}
	return s.handle(req, resp)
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

func (s *supervisor) handle(req *api.Request, resp *api.Response) (err error) {
	switch {
	case req.Start != nil:
		resp.Notes, err = s.startRun(req.Start, req.Env)
	case req.Commands != nil:
		resp.Receipts, err = s.runCommands(req.Commands, req.Env)
	case req.Models != nil:
		err = s.lookUpModels(req.Models, req.Env, resp)
	case req.Health != nil:
		resp.Health, err = s.health()
	case req.Clean != nil:
		resp.Cleaned, err = s.clean(req.Clean, req.Env)
	case req.Shutdown != nil:
		resp.Stopped, err = s.shutDown(req.Shutdown.Force)
	}
	return err
}

func (s *supervisor) lookUpModels(lookup *api.Lookup, env api.Env, resp *api.Response) error {
	ctx := context.Background()
	lease, err := s.Pool.Acquire(ctx, engine.Launch{Engine: lookup.Engine, Env: env}, lookup.Dir, pool.ForLookup)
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
	resp.Models = new(lease.Directory.Models())
	return nil
}

func (s *supervisor) health() (*api.Health, error) {
	leftovers, err := s.Children.Leftovers()
	return &api.Health{
		PID:        os.Getpid(),
		Tasks:      s.roster.liveTasks(),
		Engines:    s.Pool.Size(),
		Goroutines: runtime.NumGoroutine(),
		Leftovers:  leftovers,
	}, err
}

func (s *supervisor) shutDown(force bool) (*api.Stopped, error) {
	liveTasks, err := s.roster.closeOnRequest(force)
	if err != nil {
		return nil, err
	}
	<-s.stopped
	return &api.Stopped{WasRunning: true, Cancelled: liveTasks}, nil
}
