package confine

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

// closedPlace is a file or folder that no writable place may hold.
type closedPlace struct {
	path string
	// code is that of the refusal.
	code string
	// mayOpenParts means that a writable place may lie inside it.
	mayOpenParts bool
}

type closedPlaces []closedPlace

// closedPlaces lists what the task must not change, whatever else it is allowed.
func (p Policy) closedPlaces(ctx context.Context, spec *api.Spec) (closed closedPlaces) {
	resolver := home.Resolver{}
	add := func(code string, paths ...string) {
		for _, path := range canonical(resolver, paths) {
			closed = append(closed, closedPlace{path: path, code: code})
		}
	}
	database := p.Home.Database()
	add("confine.holds_database", database, database+"-wal", database+"-shm")
	// Free engines are given their catalogue of models from these.
	add("confine.holds_records", p.Home.Engines(), p.Home.EngineNotes())
	// A task may be started in a free task's copy, which lies in here.
	closed = append(closed, closedPlace{path: home.Canonical(p.Home.Runs()), code: "confine.holds_records", mayOpenParts: true})
	leavesProjectAlone := spec.ReadOnly || spec.Worktree
	// A copy that lies beside the task's own is open to it, as any sibling is.
	isOfSibling := spec.Worktree && !spec.ReadOnly && api.Holds(spec.CopiesDir, spec.Dir)
	projectDir := spec.Dir
	if isOfSibling {
		projectDir = spec.Project
	}
	if leavesProjectAlone {
		closed = append(closed, closedPlace{path: projectDir, code: "confine.holds_project", mayOpenParts: true})
		add("confine.holds_project", workspace.GitFolders(projectDir)...)
	}
	// Asking git costs a process, and only a place of the caller's own choice is likely to hold the hooks.
	if leavesProjectAlone && len(spec.AllowWrite) > 0 {
		space := workspace.Space{Dir: projectDir, Env: p.Env, Timing: p.Timing.Workspace}
		add("confine.holds_project", space.HooksFolder(ctx))
	}
	for _, driver := range p.Drivers {
		confinable, isConfinable := driver.(engine.Confinable)
		if !isConfinable {
			continue
		}
		launch := engine.Launch{Engine: api.Engine{Name: driver.Name()}, Env: p.Env}
		add("confine.holds_config", confinable.GlobalConfigPlaces(launch)...)
		if leavesProjectAlone {
			add("confine.holds_project", confinable.ProjectConfigPlaces(launch, projectDir)...)
		}
	}
	return closed
}

// check refuses a writable place that would open one of the closed ones.
func (all closedPlaces) check(writable string) error {
	i := slices.IndexFunc(all, func(closed closedPlace) bool {
		// Both paths are canonical, so this cheap test spares most pairs the exact one.
		mayOverlap := strings.HasPrefix(closed.path, writable) || strings.HasPrefix(writable, closed.path)
		if !mayOverlap {
			return false
		}
		return api.Holds(writable, closed.path) || !closed.mayOpenParts && api.Holds(closed.path, writable)
	})
	if i < 0 {
		return nil
	}
	return api.Usage(all[i].code, "place", writable, "path", all[i].path)
}

func (all closedPlaces) checkAll(writable []string) error {
	for _, place := range writable {
		if err := all.check(place); err != nil {
			return err
		}
	}
	return nil
}
