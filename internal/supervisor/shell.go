package supervisor

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
)

// tailBytes is how much of a command's output is kept with the task, and shown to the model.
const tailBytes = 4000

// shell runs a task's own command under the guard. Its output goes to a file,
// so that it is over when it exits, whatever daemon it leaves holding that file.
func (j job) shell(ctx context.Context, name, command string) (api.Check, error) {
	result, space := api.Check{Command: command, ExitCode: -1}, j.workspace()
	path := filepath.Join(space.Store, name+".log")
	if err := os.MkdirAll(space.Store, 0o700); err != nil {
		return result, err
	}
	_ = os.Remove(path) // an earlier run's daemon keeps the old one
	out, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return result, err
	}
	defer out.Close()
	began := time.Now()
	env := j.env.WithChildDepth().Without(proc.TagVar).With("PWD", space.WorkDir())
	child, err := proc.Start(proc.Spec{Shell: command, Dir: space.WorkDir(), Env: env, Tag: j.procs.newMark()}, out)
	if err != nil {
		return result, err
	}
	child.SweepFrom(began)
	defer context.AfterFunc(ctx, child.Stop)()
	stored := j.procs.add(child, j.state.ID)
	if stored != nil {
		child.Stop()
	}
	code, err := j.procs.wait(child)
	if err != nil {
		return result, unproven{api.AsFault(err, api.KindCrash, "engine.unswept")}
	}
	// A command may catch the signal that stops it and exit 0.
	if ctx.Err() == nil && stored == nil {
		result.ExitCode = code
	}
	if info, err := out.Stat(); err == nil {
		// More is read than kept, as a line that is cut inside a character may be decoded wrongly.
		tail, _ := io.ReadAll(io.NewSectionReader(out, max(info.Size()-2*tailBytes, 0), 2*tailBytes))
		result.Output = lastBytes(proc.Text(tail), tailBytes)
	}
	return result, stored
}

func lastBytes(text string, n int) string {
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-n, 0):], ""))
}
