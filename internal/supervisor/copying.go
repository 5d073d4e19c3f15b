package supervisor

import (
	"context"
	"time"

	"de-run/internal/api"
	"de-run/internal/panics"
)

// copying is the making of a run's copies. It has its notes and its error once ended is closed.
type copying struct {
	stop  context.CancelFunc
	ended chan struct{}
	notes []api.Message
	err   error
}

func (s *supervisor) beginCopying(run *api.Start, env api.Env) *copying {
	ctx, stop := s.limitGit()
	c := &copying{stop: stop, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		defer stop()
		c.err = panics.Catch(func() (err error) {
			c.notes, err = s.makeCopies(ctx, run, env)
			return err
		})
	}()
	return c
}

// awaitCopies returns when the run may be stored. That is before its copies are made only if they are slow and its caller allows it.
func (s *supervisor) awaitCopies(ctx context.Context, run *api.Start, c *copying) ([]api.Message, error) {
	var tooSlow <-chan time.Time
	if run.MayCopyLate {
		tooSlow = time.After(s.Timing.Supervisor.CopyWait)
	}
	select {
	case <-c.ended:
		return c.notes, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.roster.closing:
		return nil, errClosing
	case <-tooSlow:
		return []api.Message{api.NewMessage("supervisor.copying")}, s.finishCopiesLate(run.RunID, c)
	}
}

func (s *supervisor) finishCopiesLate(runID string, c *copying) error {
	finish, err := s.LateCopies.Begin(s.Home, runID)
	if err != nil {
		return err
	}
	release := s.roster.keepAlive()
	go func() {
		defer release()
		select {
		case <-c.ended:
			finish(c.notes, c.err)
		case <-s.roster.closing:
			c.stop()
			<-c.ended
			finish(nil, api.Fail(api.KindWorkspace, "supervisor.copy_unfinished"))
		}
	}()
	return nil
}
