package app

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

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
	// missing is nil if the engine is there. It is also the error of a command that cannot be read.
	missing error
}

// findEngine resolves a name, a path or a command. With none, it takes the first engine that is installed.
func (a *App) findEngine(choice string) foundEngine {
	choice = cmp.Or(choice, a.Env.Get("DE_RUN_ENGINE"))
	command, isCommand := strings.CutPrefix(choice, commandPrefix)
	switch {
	case choice == "":
		return a.findDefaultEngine()
	case choice == api.ProtocolACP:
		return a.findCommand("")
	case isCommand:
		return a.findCommand(command)
	}
	driver, path := a.locateEngine(choice)
	if path != "" {
		return a.inItsVersion(foundAt(driver, path))
	}
	if agent, isAgent := driver.(engine.Agent); isAgent {
		return foundEngine{driver: driver, missing: api.Fail(api.KindEngine, "choice.agent_missing", "name", choice, "install", agent.InstallCommand())}
	}
	return foundEngine{driver: driver, missing: api.Fail(api.KindEngine, "engine.missing", "name", choice)}
}

func (a *App) findDefaultEngine() foundEngine {
	for rank, driver := range a.Drivers {
		if isAgent(driver) {
			continue
		}
		path := driver.Locate(a.Env)
		if path != "" {
			found := a.inItsVersion(foundAt(driver, path))
			found.fellBack = rank > 0
			return found
		}
	}
	return foundEngine{driver: a.Drivers[0], missing: api.Fail(api.KindEngine, "engine.none")}
}

func isAgent(driver engine.Driver) bool {
	_, is := driver.(engine.Agent)
	return is
}

func foundAt(driver engine.Driver, path string) foundEngine {
	found := foundEngine{Engine: api.Engine{Name: driver.Name(), Path: path}, driver: driver}
	if isAgent(driver) {
		found.Protocol = api.ProtocolACP
	}
	return found
}

// inItsVersion hands a later version of a product to the driver that it needs.
func (a *App) inItsVersion(found foundEngine) foundEngine {
	superseded, hasSuccessor := found.driver.(engine.Superseded)
	if !hasSuccessor {
		return found
	}
	name, noteLater := superseded.Successor(a.launchOf(found.Engine), a.Home.EngineNotes())
	if noteLater != nil {
		a.unwrittenNotes = append(a.unwrittenNotes, noteLater)
	}
	successor, err := a.Drivers.Named(name)
	if err != nil {
		return found
	}
	return foundAt(successor, found.Path)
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
		if err := cmp.Or(found.driver.ValidateDir(spec.Dir), checkForEngine(found.driver, spec)); err != nil {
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
		return nil, api.Usage("choice.no_sessions", "name", found.Name)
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
