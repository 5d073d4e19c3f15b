package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/ipc"
	"de-run/internal/proc"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// errClosing sends the caller to this supervisor's successor.
var errClosing = errors.New("the supervisor is exiting")

func (s *supervisor) converse(conn net.Conn) {
	defer conn.Close()
	defer s.hold()()
	req, unknown, err := ipc.Receive(conn, s.timing.IPC)
	if err != nil {
		return
	}
	resp := api.Response{Build: s.build}
	if err = s.begin(&req); err == nil {
		if err = error(unknown); unknown == nil {
			err = s.handle(&req, &resp)
		}
		s.mu.Lock()
		s.requests--
		s.mu.Unlock()
	}
	if resp.Retry = errors.Is(err, errClosing); !resp.Retry {
		resp.Fault = api.AsFault(err, api.KindCrash, "supervisor.failed")
	}
	ipc.Reply(conn, resp, s.timing.IPC)
}

// begin admits a request. An idle supervisor steps down for a newer build, and never for an older one.
func (s *supervisor) begin(req *api.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if req.Shutdown == nil && newer(req.Build, s.build) && s.requests == 0 && len(s.drivers) == 0 {
		s.close()
	}
	if closed(s.closing) {
		return errClosing
	}
	s.requests++
	return nil
}

func newer(a, b api.Build) bool {
	if order := semver.Compare(a.Version, b.Version); order != 0 && semver.IsValid(a.Version) && semver.IsValid(b.Version) {
		return order > 0
	}
	return a.Time > b.Time
}

func (s *supervisor) handle(req *api.Request, resp *api.Response) (err error) {
	switch {
	case req.Start != nil:
		resp.Notes, err = s.start(req.Start, req.Env)
	case req.Commands != nil:
		resp.Receipts, err = s.command(req.Commands, req.Env)
	case req.Models != nil:
		resp.Models, resp.Gate, err = s.models(req.Models, req.Env)
	case req.Health != nil:
		resp.Health, err = s.health()
	case req.Clean != nil:
		resp.Cleaned, err = s.clean(req.Clean, req.Env)
	case req.Shutdown != nil:
		resp.Stopped, err = s.shutDown(req.Shutdown.Force)
	}
	return err
}

func (s *supervisor) space(id string, spec *api.Spec, env api.Env) workspace.Space {
	return workspace.Space{Dir: spec.Dir, Store: s.Home.Task(id), Worktree: spec.Worktree, Env: env, Timing: s.timing.Workspace, EngineFiles: engine.ProjectFiles()}
}

// start stores a run whole or not at all.
func (s *supervisor) start(run *api.Start, env api.Env) (notes []api.Message, err error) {
	// The ID names a folder that is about to be emptied.
	if len(run.Tasks) == 0 || !strings.HasPrefix(run.RunID, "run_") || filepath.Base(run.RunID) != run.RunID {
		return nil, api.Usage("usage.unknown_id", "id", run.RunID)
	}
	if stored, err := s.store.Get(api.TaskID(run.RunID, 1), false); err != nil || len(stored) > 0 {
		return nil, err
	}
	// A predecessor may have died in the middle of this very request.
	if err := s.removeFiles(run.RunID, env); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Home.Run(run.RunID), 0o700); err != nil {
		return nil, api.Fail(api.KindCrash, "store.unwritable", "path", s.Home, "cause", err)
	}
	var worktrees []workspace.Space
	for i := range run.Tasks {
		if spec := &run.Tasks[i].Spec; spec.Worktree {
			worktrees = append(worktrees, s.space(api.TaskID(run.RunID, i+1), spec, env))
		}
	}
	if worktrees != nil {
		ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
		defer cancel()
		notes, err = workspace.Create(ctx, worktrees)
	}
	if err == nil {
		err = s.accept(run, env)
	}
	if err != nil {
		_ = s.removeFiles(run.RunID, env) // clean removes what this cannot
		return nil, err
	}
	if proc.DiesWithCaller() {
		notes = append(notes, api.NewMessage("supervisor.caged"))
	}
	return notes, nil
}

func (s *supervisor) accept(run *api.Start, env api.Env) error {
	// Held throughout, so that no command finds a stored task before its driver.
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed(s.closing) {
		return errClosing
	}
	states, firsts := make([]task.State, len(run.Tasks)), make([][]task.Effect, len(run.Tasks))
	tickets := make([]*ticket, len(run.Tasks))
	for i, t := range run.Tasks {
		states[i], firsts[i] = task.New(api.TaskID(run.RunID, i+1), t.Spec, t.Prompt, time.Now())
		tickets[i] = s.slots.request(&states[i], env)
		states[i].HasSlot = closed(tickets[i].granted)
	}
	if err := s.store.Create(states); err != nil {
		for _, t := range slices.Backward(tickets) {
			s.slots.release(t)
		}
		return err
	}
	s.note(states[0].ID, "accepted, in a run of", len(states))
	for i := range states {
		s.drive(&driver{state: states[i], env: env, ticket: tickets[i], due: firsts[i]})
	}
	return nil
}

func (s *supervisor) command(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	replies := make([]chan api.Receipt, len(commands))
	for i, c := range commands {
		replies[i] = make(chan api.Receipt, 1)
		if err := s.deliver(order{c, env, replies[i]}); err != nil {
			return nil, err
		}
	}
	receipts := make([]api.Receipt, len(commands))
	for i, c := range commands {
		if receipts[i] = <-replies[i]; c.Verb == api.Discard && receipts[i].Fault == nil {
			err := workspace.Space{Store: s.Home.Task(c.TaskID), Worktree: true, Env: env, Timing: s.timing.Workspace}.Remove(context.Background())
			receipts[i].Fault = api.AsFault(err, api.KindWorkspace, "workspace.git")
		}
	}
	return receipts, nil
}

// deliver hands an order to its task's driver, starting one for a task that has ended.
func (s *supervisor) deliver(o order) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed(s.closing) {
		return errClosing
	}
	if s.drivers[o.TaskID] == nil {
		stored, err := s.store.Get(o.TaskID, false)
		if err != nil {
			return err
		}
		if len(stored) == 0 || stored[0].State.ID != o.TaskID {
			return api.Usage("usage.unknown_id", "id", o.TaskID)
		}
		if stored[0].Err != nil {
			return stored[0].Err
		}
		s.drive(&driver{state: stored[0].State})
	}
	s.drivers[o.TaskID].post(o)
	return nil
}

func (s *supervisor) models(lookup *api.Lookup, env api.Env) (*api.Models, *api.Fault, error) {
	ctx := context.Background()
	l, err := s.pool.acquire(ctx, engine.Launch{Engine: lookup.Engine, Env: env}, lookup.Dir, false)
	if err != nil {
		return nil, nil, err
	}
	defer l.release()
	model, source := l.catalog.Choose("", "", "")
	return &api.Models{
		Dir: lookup.Dir, Models: l.catalog.Models, DefaultModel: api.OrNull(model), DefaultSource: api.OrNull(source),
		Engine: l.server.Name, EngineVersion: l.server.Version,
	}, l.server.Gate(ctx), nil
}

func (s *supervisor) health() (*api.Health, error) {
	leftovers, err := s.procs.leftovers()
	health := &api.Health{PID: os.Getpid(), Engines: s.pool.size(), Goroutines: runtime.NumGoroutine(), Leftovers: leftovers}
	s.mu.Lock()
	defer s.mu.Unlock()
	health.Tasks = s.liveTasks()
	return health, err
}

// liveTasks needs s.mu.
func (s *supervisor) liveTasks() (n int) {
	for _, d := range s.drivers {
		if d.live.Load() {
			n++
		}
	}
	return n
}

func (s *supervisor) shutDown(force bool) (*api.Stopped, error) {
	s.mu.Lock()
	live := s.liveTasks()
	if live > 0 && !force {
		s.mu.Unlock()
		return nil, api.Usage("supervisor.busy", "count", live)
	}
	s.close()
	s.mu.Unlock()
	<-s.stopped
	return &api.Stopped{WasRunning: true, Cancelled: live}, nil
}
