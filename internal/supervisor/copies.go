package supervisor

import (
	"context"
	"os"
	"runtime"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/harmony"
	"de-run/internal/home"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

// makeCopies leaves out a child, whose copy is made once its parents are ok.
func (s *supervisor) makeCopies(ctx context.Context, run *api.Start, env api.Env) ([]api.Message, error) {
	var spaces []workspace.Space
	var warnings []api.Message
	isCopyable := map[string]bool{}
	for i := range run.Tasks {
		spec := &run.Tasks[i].Spec
		isChild := len(spec.After) > 0
		if !spec.Worktree || isChild && isCopyable[spec.Dir] {
			continue
		}
		space, warning, err := s.PlanCopy(s.Space(api.TaskID(run.RunID, i+1), spec, env), spec, env)
		if err != nil {
			return nil, err
		}
		warnings = appendIfNew(warnings, warning)
		if !isChild {
			spaces = append(spaces, space)
			continue
		}
		if err := space.CheckCopyable(ctx); err != nil {
			return nil, err
		}
		isCopyable[spec.Dir] = true
	}
	notes, err := workspace.Create(ctx, spaces)
	return append(warnings, notes...), err
}

// copyPlanner chooses the place and the ignored files of a copy that is yet to be made.
type copyPlanner struct{ drivers engine.Drivers }

func (p copyPlanner) plan(space workspace.Space, spec *api.Spec, env api.Env) (_ workspace.Space, warning *api.Message, err error) {
	driver, err := p.drivers.Named(spec.Engine.Name)
	if err != nil {
		return space, nil, err
	}
	if err := makeCopiesDir(driver, spec.CopiesDir); err != nil {
		return space, nil, err
	}
	space.CopiesDir = spec.CopiesDir
	space.Include = spec.Copy
	space.EngineFiles = driver.ProjectFiles(engine.Launch{Engine: spec.Engine, Env: env}, space.Origin(), spec.Dir)
	if harmony.IsProject(spec.Dir, env.Home()) {
		space.EngineFiles = append(space.EngineFiles, harmony.LocalFiles()...)
		space, warning = placeForHvigor(space, home.OtherCopiesDirs(env), runtime.GOOS)
	}
	return space, warning, nil
}

// limitGit is for git work that goes on if its caller leaves, since stopping halfway would leave a mess.
func (s *supervisor) limitGit() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), s.Timing.Runner.Git)
}

func makeCopiesDir(driver engine.Driver, dir string) error {
	if dir == "" {
		return nil
	}
	if err := driver.ValidateDir(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return api.Usage("copy.no_folder", "dir", dir, "cause", err)
	}
	return nil
}

// discardCopy is for a task that is marked as discarded, and so starts nothing more. It is safe to repeat.
func (s *supervisor) discardCopy(taskID string, env api.Env) *api.Fault {
	ctx, cancel := s.limitGit()
	defer cancel()
	if err := s.LateCopies.Await(ctx, taskID); err != nil {
		return api.AsFault(err, api.KindWorkspace, "workspace.git")
	}
	s.releaseCopies(taskID, env)
	err := s.Space(taskID, &api.Spec{Options: api.Options{Worktree: true}}, env).Discard(ctx)
	return api.AsFault(err, api.KindWorkspace, "workspace.git")
}

// releaseCopies frees the copies of a task or a run that has ended, before they are removed.
// What fails here is only logged: if it keeps a copy from being removed, the removal says so.
func (s *supervisor) releaseCopies(id string, env api.Env) {
	records, err := s.Store.Get(id, true)
	if err != nil {
		s.Log.Error("the copies cannot be released", "id", id, "cause", err)
	}
	for i := range records {
		record := &records[i]
		if record.Err == nil && record.State.Spec.Worktree {
			s.releaseCopy(record, env)
		}
	}
}

func (s *supervisor) releaseCopy(record *store.Record, env api.Env) {
	state := &record.State
	root, wasMade := s.Space(state.ID, &state.Spec, env).CopyRoot()
	if !wasMade {
		return
	}
	if !s.Pool.EndEnginesUnder(root) {
		s.LogToRun(state.ID, "an engine still runs in the copy")
	}
	s.Pool.UnloadUnder(root)
	if err := s.Children.EndHvigorDaemons(state.ID, record.History, root, env); err != nil {
		s.LogToRun(state.ID, "the copy's hvigor daemon still runs: %v", err)
	}
	if err := s.Children.EndInCopy(state.ID, record.History, root); err != nil {
		s.LogToRun(state.ID, "left running in the copy: %v", err)
	}
	driver, _ := s.drivers.Named(state.Spec.Engine.Name) // a driver that this build lacks is nil, and forgets nothing
	if forgetter, ok := driver.(engine.CopyForgetter); ok {
		if err := forgetter.ForgetCopy(engine.Launch{Engine: state.Spec.Engine, Env: env}, root); err != nil {
			s.LogToRun(state.ID, "the engine's records of the copy stay: %v", err)
		}
	}
}
