package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/confine"
	"de-run/internal/denial"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/task"
)

func (s *Services) sandboxPolicy(env api.Env) confine.Policy {
	return confine.Policy{Home: s.Home, Env: env, Drivers: s.Drivers, Timing: s.Timing}
}

// ReadySandbox returns what the guard is to enforce for one of a task's processes. It is nil only if planned is.
func (s *Services) ReadySandbox(ctx context.Context, spec *api.Spec, planned *api.Confinement, env api.Env) (*api.Confinement, error) {
	if planned == nil {
		return nil, nil
	}
	if err := s.sandboxProof.Require(s.Home, s.Timing.Proc); err != nil {
		return nil, err
	}
	return s.sandboxPolicy(env).Ready(ctx, spec, planned)
}

// engineLaunch is what the task's engine is started with.
func (j job) engineLaunch(ctx context.Context) (engine.Launch, error) {
	confinement, err := j.services.ReadySandbox(ctx, &j.state.Spec, j.state.Spec.Confinement, j.env)
	return engine.Launch{Engine: j.state.Spec.Engine, Env: j.env, Confinement: confinement}, err
}

// warnOfRefusedWrites takes the absolute paths for which the system denied the task permission.
func (j job) warnOfRefusedWrites(denied []string) {
	if j.state.Spec.Confinement == nil || len(denied) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), j.services.Timing.Runner.Git)
	defer cancel()
	warnings := j.services.sandboxPolicy(j.env).Warnings(ctx, &j.state.Spec, denied)
	if len(warnings) > 0 {
		j.events <- jobEvent{event: task.WritesRefused{Warnings: warnings}}
	}
}

// deniedPathsIn reads the output of a check or a setup that ran in dir.
func deniedPathsIn(command, output, dir string) (paths []string) {
	for _, path := range denial.PathsOfCommand(command, output) {
		paths = append(paths, home.Absolute(nil, dir, path))
	}
	return paths
}
