package app

import (
	"context"
	"path/filepath"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/shell"
)

// runCheck runs a command in the directory that the task was started for, within the task's time limit. It runs
// under a guard, so it ends with this process. A command that cannot start, or is stopped, has the exit code -1.
func (a *App) runCheck(ctx context.Context, t *loadedTask, command string) (api.Check, error) {
	check := api.Check{Command: command, ExitCode: -1}
	if err := a.workspaceOf(t.state).RollBackKilledMerge(ctx); err != nil {
		return check, err
	}
	out, err := proc.NewCapture(filepath.Join(a.Home.Task(t.TaskID), "apply-check.log"), a.Timing.Proc)
	if err != nil {
		return check, filesFault(err)
	}

	limited, cancel := context.WithTimeout(ctx, time.Duration(t.state.Spec.Timeout)*time.Second)
	defer cancel()
	env := a.envForCheck(t.state).Without(proc.TagVar).ForTaskCommand(t.TaskID, t.Dir, t.Dir)
	began := time.Now()
	child, err := proc.Start(proc.Spec{Shell: shell.Script(command), Dir: t.Dir, Env: env, Tag: api.NewID("check_")}, out.Pipe)
	if err != nil {
		out.Finish()
		check.Output = err.Error()
		return check, nil
	}
	child.SweepFrom(began)
	defer context.AfterFunc(limited, child.Stop)()
	code, err := child.Wait()
	check.Output = out.Finish()
	switch {
	case ctx.Err() != nil:
		return check, ctx.Err()
	case err != nil:
		return check, api.Fail(api.KindCrash, "work.check_unswept", "cause", err)
	case limited.Err() == nil: // a command may catch the signal that stops it, and exit 0
		check.ExitCode = code
	}
	return check, nil
}
