package app

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/shell"
)

// checkTailBytes is how much of a check's output is reported.
const checkTailBytes = 4000

// runCheck runs a command in the directory that the task was started for, within the task's time limit. It runs
// under a guard, so it ends with this process. A command that cannot start, or is stopped, has the exit code -1.
func (a *App) runCheck(ctx context.Context, t *loadedTask, command string) (api.Check, error) {
	check := api.Check{Command: command, ExitCode: -1}
	if err := a.workspaceOf(t.state).RollBackKilledMerge(ctx); err != nil {
		return check, err
	}
	// The output goes to a file, so that the command is over when it exits, whatever daemon it leaves holding that file.
	path := filepath.Join(a.Home.Task(t.TaskID), "apply-check.log")
	_ = os.Remove(path) // an earlier check's daemon keeps the old one
	out, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return check, filesFault(err)
	}
	defer out.Close()

	limited, cancel := context.WithTimeout(ctx, time.Duration(t.state.Spec.Timeout)*time.Second)
	defer cancel()
	env := a.Env.Without(proc.TagVar).ForTaskCommand(t.TaskID, t.Dir, t.Dir)
	began := time.Now()
	child, err := proc.Start(proc.Spec{Shell: shell.Script(command), Dir: t.Dir, Env: env, Tag: api.NewID("check_")}, out)
	if err != nil {
		check.Output = err.Error()
		return check, nil
	}
	child.SweepFrom(began)
	defer context.AfterFunc(limited, child.Stop)()
	code, err := child.Wait()
	switch {
	case ctx.Err() != nil:
		return check, ctx.Err()
	case err != nil:
		return check, api.Fail(api.KindCrash, "work.check_unswept", "cause", err)
	case limited.Err() == nil: // a command may catch the signal that stops it, and exit 0
		check.ExitCode = code
	}
	check.Output = tailOf(out)
	return check, nil
}

func tailOf(file *os.File) string {
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	// More is read than kept, as a line that is cut inside a character may be decoded wrongly.
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-2*checkTailBytes, 0), 2*checkTailBytes))
	text := proc.Text(tail)
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-checkTailBytes, 0):], ""))
}
