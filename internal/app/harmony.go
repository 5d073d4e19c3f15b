package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/harmony"
	"de-run/internal/task"
)

// builder is a task that may build a HarmonyOS app.
type builder struct {
	runID string
	spec  *api.Spec
}

// harmonyWarnings is for a run that has just been stored, so that of two starts at one moment at least one sees the other.
func (a *App) harmonyWarnings(runID string, tasks []api.NewTask) (warnings []api.Message) {
	var started []builder
	for i := range tasks {
		started = append(started, builder{runID: runID, spec: &tasks[i].Spec})
	}
	started = a.buildersAmong(started)
	if len(started) == 0 {
		return nil
	}
	if fault := a.missingToolchain(started); fault != nil {
		failure := a.messages.Explain(fault)
		warnings = append(warnings, api.NewMessage("harmony.cannot_build", "cause", failure.Error, "fix", failure.ErrorHint))
	}
	all := slices.Concat(started, a.buildersAmong(a.liveTasksOutside(runID)))
	for _, one := range started {
		if slices.ContainsFunc(all, one.mayShareDeviceWith) {
			return append(warnings, api.NewMessage("harmony.shared_device"))
		}
	}
	return warnings
}

func (a *App) buildersAmong(tasks []builder) []builder {
	isProject := map[string]bool{}
	return slices.DeleteFunc(tasks, func(t builder) bool {
		dir := t.spec.Dir
		if _, known := isProject[dir]; !known {
			isProject[dir] = harmony.IsProject(dir, a.Env.Home())
		}
		return t.spec.ReadOnly || !isProject[dir]
	})
}

func (a *App) liveTasksOutside(runID string) (live []builder) {
	unfinished, _ := a.loadUnfinished() // a store that cannot be read costs only a warning
	for _, t := range unfinished {
		otherRun, _ := api.SplitID(t.TaskID)
		if otherRun != runID && !t.Status.Ended() {
			live = append(live, builder{runID: otherRun, spec: &t.state.Spec})
		}
	}
	return live
}

// mayShareDeviceWith reports whether two tasks may both use the phone, and at the same time.
func (b builder) mayShareDeviceWith(other builder) bool {
	if b.spec == other.spec || b.spec.NoDevice || other.spec.NoDevice {
		return false
	}
	runsOneAtATime := b.runID == other.runID && b.spec.Parallel == 1
	return !runsOneAtATime && !takeTurns(b.spec.Locks(), other.spec.Locks())
}

// takeTurns reports whether a lock keeps two tasks apart. One that both may hold at once does not.
func takeTurns(some, others []api.Lock) bool {
	return slices.ContainsFunc(some, func(one api.Lock) bool {
		return slices.ContainsFunc(others, func(other api.Lock) bool { return one.Name == other.Name && min(one.Limit, other.Limit) == 1 })
	})
}

// missingToolchain asks about each engine once.
func (a *App) missingToolchain(builders []builder) *api.Fault {
	asked := map[api.Engine]bool{}
	for _, b := range builders {
		toolchain, hasOne := a.Drivers.ToolchainOf(b.spec.Engine)
		if !hasOne || asked[b.spec.Engine] {
			continue
		}
		asked[b.spec.Engine] = true
		if report := toolchain.CheckToolchain(a.launchOf(b.spec.Engine)); report.Fault != nil {
			return report.Fault
		}
	}
	return nil
}

func (a *App) launchOf(chosen api.Engine) engine.Launch {
	return engine.Launch{Engine: chosen, Env: a.envForEngines()}
}

// envForCheck is the caller's environment, with the tools that the task's own shell had.
func (a *App) envForCheck(state *task.State) api.Env {
	return a.Drivers.CommandEnv(a.launchOf(state.Spec.Engine), a.Home.EngineNotes())
}

// diagnoseToolchain finds a fault only in a project that needs the toolchain. Elsewhere tasks run without it.
func (a *App) diagnoseToolchain(report *doctorReport, dir string, chosen api.Engine) {
	toolchain, hasOne := a.Drivers.ToolchainOf(chosen)
	if !hasOne {
		return
	}
	found := toolchain.CheckToolchain(a.launchOf(chosen))
	if found.Fault == nil {
		report.add(found.Name, a.messages.Render(found.Detail), nil)
		return
	}
	report.add(found.Name, "", found.Fault)
	workDir, err := a.workDirectory(dir)
	isNeeded := err == nil && harmony.IsProject(workDir, a.Env.Home())
	if !isNeeded {
		finding := &report.findings[len(report.findings)-1]
		finding.OK = true
		finding.Detail = a.text("doctor.warning", "text", finding.Detail)
	}
}
