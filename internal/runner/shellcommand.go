package runner

import (
	"context"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/proc"
	"de-run/internal/shell"
)

// runShellCommand runs a task's check or setup under the guard. The command is over when it exits, whatever daemon it leaves.
func (j job) runShellCommand(ctx context.Context, name, command string, planned *api.Confinement) (api.Check, error) {
	result := api.Check{Command: command, ExitCode: -1}
	space := j.space()
	confinement, err := j.services.ReadySandbox(ctx, &j.state.Spec, planned, j.env)
	if err != nil {
		return result, err
	}
	output, err := proc.NewCapture(filepath.Join(space.Store, name+".log"), j.services.Timing.Proc)
	if err != nil {
		return result, err
	}

	registry := j.services.Children
	spec := proc.Spec{
		Shell: shell.Script(command),
		Dir:   space.WorkDir(),
		Env:   j.commandEnv().WithChildDepth().Without(proc.TagVar).ForTaskCommand(j.state.ID, space.Dir, space.WorkDir()),
		Tag:   registry.NewTag(),

		Confinement: confinement,
	}
	if item := j.state.Spec.Item; item != "" {
		spec.Env = api.Env(spec.Env).With(api.ItemVar, item)
	}
	child, startErr := registry.StartCommand(spec, output.Pipe, j.state.ID)
	if startErr == nil {
		defer context.AfterFunc(ctx, child.Stop)()
	}
	exitCode, err := registry.Wait(spec.Tag)
	result.Output = output.Finish()
	j.warnOfRefusedWrites(deniedPathsIn(command, result.Output, spec.Dir))
	if err != nil {
		return result, mayStillRun{api.AsFault(err, api.KindCrash, "engine.unswept")}
	}
	// A command may catch the signal that stops it and exit 0.
	ranUndisturbed := startErr == nil && ctx.Err() == nil
	if ranUndisturbed {
		result.ExitCode = exitCode
	}
	return result, startErr
}

// commandEnv is the caller's environment, with the tools that the task's own shell finds.
func (j job) commandEnv() api.Env {
	return j.services.Drivers.CommandEnv(engine.Launch{Engine: j.state.Spec.Engine, Env: j.env}, j.services.Home.EngineNotes())
}

func lastBytes(text string, n int) string {
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-n, 0):], ""))
}
