package runner

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/shell"
)

// tailBytes is how much of a command's output is kept with the task, and shown to the model.
const tailBytes = 4000

// runCommand runs a task's check or setup under the guard. The output goes to a file, so
// that the command is over when it exits, whatever daemon it leaves holding that file.
func (j job) runCommand(ctx context.Context, name, command string) (api.Check, error) {
	result := api.Check{Command: command, ExitCode: -1}
	space := j.space()
	output, err := createLog(filepath.Join(space.Store, name+".log"))
	if err != nil {
		return result, err
	}
	defer output.Close()

	registry := j.services.Children
	spec := proc.Spec{
		Shell: shell.Script(command),
		Dir:   space.WorkDir(),
		Env:   j.env.WithChildDepth().Without(proc.TagVar).ForTaskCommand(j.state.ID, space.Dir, space.WorkDir()),
		Tag:   registry.NewTag(),
	}
	child, startErr := registry.StartCommand(spec, output, j.state.ID)
	if startErr == nil {
		defer context.AfterFunc(ctx, child.Stop)()
	}
	exitCode, err := registry.Wait(spec.Tag)
	if err != nil {
		return result, mayStillRun{api.AsFault(err, api.KindCrash, "engine.unswept")}
	}
	// A command may catch the signal that stops it and exit 0.
	ranUndisturbed := startErr == nil && ctx.Err() == nil
	if ranUndisturbed {
		result.ExitCode = exitCode
	}
	result.Output = readTail(output)
	return result, startErr
}

// createLog makes a new file, since a daemon that an earlier command left may still write to the old one.
func createLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(path)
	return os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
}

func readTail(file *os.File) string {
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	// More is read than kept, as a line that is cut inside a character may be decoded wrongly.
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-2*tailBytes, 0), 2*tailBytes))
	return lastBytes(proc.Text(tail), tailBytes)
}

func lastBytes(text string, n int) string {
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-n, 0):], ""))
}
