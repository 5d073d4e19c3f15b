package app

import (
	"context"
	"fmt"
	"os"
	"slices"

	"de-run/internal/api"
	"de-run/internal/confine"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/store"
)

// planSandboxes settles the sandbox of each task that gets one. The tasks have their engines.
func (a *App) planSandboxes(ctx context.Context, tasks []api.NewTask, tasksFile string) error {
	policy := confine.Policy{Home: a.Home, Env: a.withOwnConfinement(a.envForEngines()), Drivers: a.Drivers, Timing: a.Timing}
	// A plan reads the disk, and the tasks of a batch are mostly alike.
	planned := map[string]*api.Spec{}
	for i := range tasks {
		spec := &tasks[i].Spec
		isConfined := spec.Sandbox || a.SandboxesAll
		if err := a.resolveAllowWrite(spec, isConfined); err != nil {
			return inTask(err, i, len(tasks), tasksFile)
		}
		if err := a.refuseLooserSession(spec.Session, isConfined); err != nil {
			return inTask(err, i, len(tasks), tasksFile)
		}
		if !isConfined {
			continue
		}
		key := fmt.Sprintf("%q %q %q %t %t", spec.Dir, spec.Engine, spec.AllowWrite, spec.ReadOnly, spec.Worktree)
		if alike := planned[key]; alike != nil {
			spec.Confinement = alike.Confinement
			spec.CopiesDir = alike.CopiesDir
			continue
		}
		if err := policy.Plan(ctx, spec); err != nil {
			return inTask(err, i, len(tasks), tasksFile)
		}
		planned[key] = spec
	}
	return nil
}

// resolveAllowWrite makes no path that is missing: it may be a slip, and could be meant as a file or as a folder.
func (a *App) resolveAllowWrite(spec *api.Spec, isConfined bool) error {
	if len(spec.AllowWrite) > 0 && !isConfined {
		return api.Usage("usage.needs", "verb", "start", "flag", "--allow-write", "other", "--sandbox")
	}
	var places []string
	for _, path := range spec.AllowWrite {
		place := home.Canonical(a.absolutePath(path))
		_, err := os.Stat(place)
		if path == "" || err != nil {
			return api.Usage("confine.no_place", "path", fmt.Sprintf("%q", api.Clip(path, 300)))
		}
		if differsByProcess(a.absolutePath(path)) {
			return api.Usage("confine.own_stream", "path", fmt.Sprintf("%q", api.Clip(path, 300)))
		}
		places = append(places, place)
	}
	// The order must not keep two tasks from sharing an engine.
	slices.Sort(places)
	spec.AllowWrite = slices.Compact(places)
	return nil
}

// differsByProcess picks out the paths that would lead the task somewhere other than they lead the caller.
func differsByProcess(path string) bool {
	places := []string{"/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self", "/proc/thread-self"}
	return slices.ContainsFunc(places, func(place string) bool { return api.Holds(place, path) })
}

// refuseLooserSession keeps --session from continuing a confined task's session with more rights than it had.
// A reviewer's session keeps its shell, and --read-only cannot be given again, so only send keeps its directory closed.
func (a *App) refuseLooserSession(session string, isConfined bool) error {
	if session == "" {
		return nil
	}
	records, err := a.queryRecords(func(db *store.Store) ([]store.Record, error) { return db.MakerOfSession(session) })
	if err != nil || len(records) == 0 {
		return err
	}
	maker := records[0].State
	if maker.Spec.Confinement == nil {
		return nil
	}
	if maker.Spec.ReadOnly {
		return api.Usage("confine.session_read_only", "session", session, "id", maker.ID)
	}
	if !isConfined {
		return api.Usage("confine.session_confined", "session", session, "id", maker.ID)
	}
	return nil
}

// withOwnConfinement covers a caller in a task's sandbox that has lost the variable which says so: it may then write nowhere.
// A state folder that the caller can write is one of its own making, whose supervisor is in the sandbox too.
func (a *App) withOwnConfinement(env api.Env) api.Env {
	hasLostVariable := env.Confinement() == nil && proc.HasSandboxMark()
	if hasLostVariable && a.checkHomeWritable() != nil {
		return env.WithConfinement(&api.Confinement{})
	}
	return env
}

// refuseFromSandbox goes before a command that itself writes to the state folder, which a task's sandbox keeps closed.
func (a *App) refuseFromSandbox() error {
	if a.Env.Confinement().Allows(home.Canonical(string(a.Home))) {
		return nil
	}
	return api.Usage("confine.not_from_inside")
}

// refuseFreeTargets keeps a caller who wants every task confined from running one that was started without a sandbox.
func (a *App) refuseFreeTargets(commands []api.Command, targets []loadedTask) error {
	// The supervisor refuses a caller that is itself confined, with advice that suits it.
	if !a.SandboxesAll || a.Env.Confinement() != nil {
		return nil
	}
	for i := range targets {
		runsNothingNew := slices.Contains([]api.Verb{api.Cancel, api.Discard, api.Allow, api.Deny, api.Reply}, commands[i].Verb)
		if !runsNothingNew && targets[i].Sandbox == nil {
			return api.Usage("confine.started_free", "id", targets[i].TaskID)
		}
	}
	return nil
}

// diagnoseConfinement finds a fault only if the caller wants every task confined. Otherwise tasks run without a sandbox.
func (a *App) diagnoseConfinement(report *doctorReport) {
	const name = "confinement"
	err := proc.ProbeSandbox(home.Canonical(os.TempDir()), a.Timing.Proc)
	switch {
	case err == nil:
		report.add(name, a.text("confine.available", "mechanism", proc.SandboxMechanism), nil)
	case a.SandboxesAll:
		report.add(name, "", confine.Unavailable(err))
	default:
		report.add(name, a.text("confine.not_available", "cause", err), nil)
	}
}
