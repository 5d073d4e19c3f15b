package app

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
)

// foundEngine is what a caller's choice of engine comes to.
type foundEngine struct {
	api.Engine
	// driver is set even if the engine is missing, so that bad input can be named first.
	driver engine.Driver
	// fellBack means that the default engine is missing, and another was taken.
	fellBack bool
	// missing is nil if the engine is there.
	missing error
}

// findEngine resolves a name or a path. With neither, it takes the first engine that is installed.
func (a *App) findEngine(choice string) foundEngine {
	choice = cmp.Or(choice, a.Env.Get("DE_RUN_ENGINE"))
	if choice == "" {
		return a.findDefaultEngine()
	}
	driver, path := a.locateEngine(choice)
	if path == "" {
		return foundEngine{driver: driver, missing: api.Fail(api.KindEngine, "engine.missing", "name", choice)}
	}
	return foundEngine{Engine: api.Engine{Name: driver.Name(), Path: path}, driver: driver}
}

func (a *App) findDefaultEngine() foundEngine {
	for rank, driver := range a.Drivers {
		path := driver.Locate(a.Env)
		if path != "" {
			return foundEngine{Engine: api.Engine{Name: driver.Name(), Path: path}, driver: driver, fellBack: rank > 0}
		}
	}
	return foundEngine{driver: a.Drivers[0], missing: api.Fail(api.KindEngine, "engine.none")}
}

// locateEngine returns an empty path for an engine that is missing.
func (a *App) locateEngine(nameOrPath string) (driver engine.Driver, path string) {
	if named, err := a.Drivers.Named(nameOrPath); err == nil {
		return named, named.Locate(a.Env)
	}
	path, err := exec.LookPath(a.absolutePath(nameOrPath))
	for _, driver := range a.Drivers {
		if err == nil && driver.Drives(path) {
			return driver, path
		}
	}
	return a.Drivers[0], ""
}

// assignEngines gives each task its engine. It reports a missing engine last, so that bad input is named even on a machine with none.
func (a *App) assignEngines(inputs []api.TaskInput, tasks []api.NewTask, tasksFile string) (warnings []api.Message, missing error) {
	byChoice := map[string]foundEngine{}
	for i := range tasks {
		choice := inputs[i].Engine
		found, known := byChoice[choice]
		if !known {
			found = a.findEngine(choice)
			byChoice[choice] = found
			missing = cmp.Or(missing, found.missing)
			if found.fellBack {
				warnings = append(warnings, api.NewMessage("engine.fallback"))
			}
		}
		spec := &tasks[i].Spec
		spec.Engine = found.Engine
		if err := cmp.Or(found.driver.ValidateDir(spec.Dir), found.driver.ValidateSpec(spec)); err != nil {
			return nil, inTask(err, i, len(tasks), tasksFile)
		}
	}
	return warnings, missing
}

// envForEngines is the caller's environment, with the paths that an engine reads made absolute.
func (a *App) envForEngines() api.Env {
	env := a.Env
	for _, driver := range a.Drivers {
		reader, readsPaths := driver.(engine.PathReader)
		if !readsPaths {
			continue
		}
		for _, name := range reader.PathVariables() {
			path := env.Get(name)
			if path != "" && !filepath.IsAbs(path) {
				env = env.With(name, home.Absolute(env, a.Cwd, path))
			}
		}
	}
	return env
}

func (a *App) engineSessions(ctx context.Context, found foundEngine, limit int) ([]api.Session, error) {
	lister, canList := found.driver.(engine.SessionLister)
	if !canList {
		return []api.Session{}, nil
	}
	return lister.ListSessions(ctx, engine.Launch{Engine: found.Engine, Env: a.Env}, limit)
}

// loginNote is what doctor adds to the list of connected providers, or "".
func (a *App) loginNote(models *api.Models) string {
	driver, _ := a.Drivers.Named(models.Engine) // a newer supervisor may have a driver that this build lacks
	advisor, canAdvise := driver.(engine.LoginAdvisor)
	if !canAdvise {
		return ""
	}
	advice := advisor.LoginAdvice(models.Models)
	if advice == nil {
		return ""
	}
	return a.messages.Render(*advice)
}
