package supervisor

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/confine"
)

// admitConfinedCaller keeps a caller that is in a task's sandbox from having the supervisor do what the caller may not.
// It lists what such a caller may ask, so that a new kind of request is refused until it is listed.
func (s *supervisor) admitConfinedCaller(req *api.Request) error {
	outer := api.Env(req.Env).Confinement()
	switch {
	case outer == nil:
		return nil
	case req.Start != nil:
		for i := range req.Start.Tasks {
			if err := confine.CheckWithin(outer, &req.Start.Tasks[i].Spec); err != nil {
				return err
			}
		}
		return nil
	case req.Commands != nil:
		return s.checkTargetsWithin(outer, req.Commands)
	case req.Health != nil:
		return nil
	}
	return api.Usage("confine.not_from_inside")
}

func (s *supervisor) checkTargetsWithin(outer *api.Confinement, commands []api.Command) error {
	for _, command := range commands {
		stored, err := s.Store.Get(command.TaskID, false)
		if err != nil {
			return err
		}
		for i := range stored {
			if stored[i].Err != nil {
				return stored[i].Err
			}
			if err := confine.CheckWithin(outer, &stored[i].State.Spec); err != nil {
				return err
			}
		}
	}
	return nil
}

// readySandboxes refuses a run whose sandboxes cannot be had, before anything of it is stored or copied.
func (s *supervisor) readySandboxes(ctx context.Context, run *api.Start, env api.Env) error {
	var previous *api.Confinement
	for i := range run.Tasks {
		spec := &run.Tasks[i].Spec
		widest := spec.SetupConfinement()
		// The tasks of a batch are mostly alike.
		if widest.Equal(previous) {
			continue
		}
		if _, err := s.ReadySandbox(ctx, spec, widest, env); err != nil {
			return err
		}
		previous = widest
	}
	return nil
}
