package supervisor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

const (
	gitLimit = 10 * time.Minute
	// An engine that dies while a task is getting ready has done none of that task's work.
	maxEngineTries = 3
)

// job is the slow work of one stage. Each method returns the event that ends it; its context is the halt.
type job struct {
	*supervisor
	state  task.State
	env    api.Env
	ticket *ticket
	seat   *seat
	round  *engine.Round
	news   chan<- news
}

// seat is what a round holds until its stop is proven. The lock and the session then pass to a round that follows at once.
type seat struct {
	lease   *lease
	lock    *flock.Flock
	session *engine.Session
}

func (s *seat) release() {
	if s == nil {
		return
	}
	if s.lock != nil {
		_ = s.lock.Close()
	}
	if s.lease != nil {
		s.lease.release()
	}
}

// unproven wraps the error of a command that may still be running.
type unproven struct{ *api.Fault }

func (j job) workspace() workspace.Space { return j.space(j.state.ID, &j.state.Spec, j.env) }

func (j job) place() engine.Place {
	space := j.workspace()
	if !space.Worktree {
		return engine.Place{Dir: space.Dir}
	}
	return engine.Place{Dir: space.WorkDir(), Original: j.state.Spec.Project, Worktree: space.Root()}
}

func (j job) launch() engine.Launch { return engine.Launch{Engine: j.state.Spec.Engine, Env: j.env} }

func (j job) prepare(ctx context.Context) news {
	select {
	case <-j.ticket.granted:
	case <-ctx.Done():
		j.seat.release()
		return news{event: task.PrepareFailed{}}
	}
	if !j.state.HasSlot {
		j.news <- news{event: task.SlotGranted{}}
	}
	s, err := cmp.Or(j.seat, &seat{}), j.setUp(ctx)
	for try := 1; err == nil; try++ {
		if err = j.sit(ctx, s); err == nil {
			j.note(j.state.ID, "engine", s.lease.server.Name, s.lease.server.Version, "pid", s.lease.server.PID, "log", s.lease.server.Log)
			return news{event: task.Prepared{Session: s.session.ID, Seat: s.session.Seat}, seat: s}
		}
		if try < maxEngineTries && ctx.Err() == nil && s.lease != nil && s.lease.died(err) {
			s.release()
			s, err = &seat{}, nil
		}
	}
	s.release()
	if doubt, ok := errors.AsType[unproven](err); ok {
		return news{event: task.StopUnconfirmed{Fault: doubt.Fault}}
	}
	return news{event: task.PrepareFailed{Fault: api.AsFault(err, api.KindEngine, "supervisor.failed")}}
}

// setUp checks the directory, which the engine would not, and runs --setup once.
func (j job) setUp(ctx context.Context) error {
	space, setup := j.workspace(), j.state.Spec.Setup
	if info, err := os.Stat(space.WorkDir()); err != nil || !info.IsDir() {
		return api.Fail(api.KindWorkspace, "task.dir_gone", "dir", space.WorkDir())
	}
	done := filepath.Join(space.Store, "setup.done")
	if _, err := os.Stat(done); setup == "" || err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(j.state.Spec.Timeout)*time.Second)
	defer cancel()
	result, err := j.shell(ctx, "setup", setup)
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return api.Fail(api.KindWorkspace, "task.setup", "command", setup, "code", result.ExitCode, "output", lastBytes(result.Output, 600))
	}
	return os.WriteFile(done, nil, 0o600)
}

// sit fills in the seat, which its caller releases if that fails.
func (j job) sit(ctx context.Context, s *seat) (err error) {
	if j.state.Session != "" && s.lock == nil {
		if s.lock, err = j.sessions.lock(j.state.Session); err != nil {
			return err
		}
	}
	place := j.place()
	if s.lease, err = j.pool.acquire(ctx, j.launch(), place.Dir, true); err != nil {
		return err
	}
	// The baseline follows the engine's loading, which may rewrite the project's config.
	var baseline errgroup.Group
	baseline.Go(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
		defer cancel()
		if err := j.workspace().TakeBaseline(ctx); err != nil && j.state.Spec.Worktree {
			return api.AsFault(err, api.KindWorkspace, "workspace.git")
		}
		return nil
	})
	if s.session, err = s.lease.server.Open(ctx, s.lease.catalog, &j.state, place, s.session); err == nil && s.lock == nil {
		s.lock, err = j.sessions.lock(s.session.ID)
	}
	return errors.Join(err, baseline.Wait())
}

func (j job) submit(ctx context.Context) news {
	j.seat.lease.open()
	report, err := j.round.Run(ctx, j.state.Texts())
	if err != nil {
		j.seat.lease.doubt(func() { _ = j.seat.lock.Close() })
		return news{event: task.StopUnconfirmed{Fault: api.AsFault(err, api.KindEngine, "supervisor.failed")}}
	}
	j.seat.lease.release()
	return news{event: task.Finished{Report: report, Changed: j.changes()}, seat: &seat{lock: j.seat.lock, session: j.seat.session}}
}

func (j job) changes() []api.Change {
	ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
	defer cancel()
	changes, err := j.workspace().Changes(ctx)
	if err != nil {
		j.note(j.state.ID, err)
	}
	return changes
}

func (j job) check(ctx context.Context) news {
	result, err := j.shell(ctx, "check", j.state.Spec.Check)
	if doubt, ok := errors.AsType[unproven](err); ok {
		return news{event: task.StopUnconfirmed{Fault: doubt.Fault}}
	}
	if err != nil {
		result.Output = err.Error()
	}
	return news{event: task.Checked{Check: result, Changed: j.changes()}}
}

// settle proves that nothing of an orphan still runs, then reads its open round. It sends nothing.
func (j job) settle(ctx context.Context) news {
	t := &j.state
	err := j.pool.awaitDoubted(t.Round.ProcessTag)
	if err == nil {
		err = j.procs.sweep(func(p store.Process) bool { return p.TaskID == t.ID || t.RoundOpen && p.Tag == t.Round.ProcessTag })
	}
	if err != nil {
		return news{event: task.StopUnconfirmed{Fault: api.AsFault(err, api.KindCrash, "engine.unswept")}}
	}
	if !t.RoundOpen {
		return news{event: task.Finished{}}
	}
	report, steps, err := j.recall(ctx)
	if fault := api.AsFault(err, api.KindEngine, "supervisor.failed"); fault != nil {
		// A transcript that is gone stays gone. After any other failure, the next try may find an answer in it.
		if fault.Kind != api.KindSession && fault.Kind != api.KindWorkspace {
			return news{event: task.StopUnconfirmed{Fault: fault}}
		}
		report = t.Round.Report
		report.Complete = false
	}
	return news{event: task.Finished{Report: report, Changed: j.changes()}, steps: numbered(steps, t.Round.N)}
}

func (j job) recall(ctx context.Context) (task.Report, []api.Step, error) {
	place := j.place()
	if _, err := os.Stat(place.Dir); err != nil {
		return task.Report{}, nil, api.Fail(api.KindWorkspace, "task.dir_gone", "dir", place.Dir)
	}
	l, err := j.pool.acquire(ctx, j.launch(), place.Dir, true)
	if err != nil {
		return task.Report{}, nil, err
	}
	defer l.release()
	return l.server.Recall(ctx, &j.state, place)
}
