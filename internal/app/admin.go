package app

import (
	"cmp"
	"context"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
)

const maxSessions = 10000

// Models lists the models that are connected in a directory, without creating a session or calling a model.
func (a *App) Models(ctx context.Context, dir, engineChoice string) (*api.Models, error) {
	response, err := a.requestModels(ctx, dir, engineChoice)
	return response.Models, err
}

func (a *App) requestModels(ctx context.Context, path, engineChoice string) (api.Response, error) {
	dir, err := a.workDirectory(path)
	if err != nil {
		return api.Response{}, err
	}
	found := a.findEngine(engineChoice)
	if err := cmp.Or(found.driver.ValidateDir(dir), found.missing); err != nil {
		return api.Response{}, err
	}
	return a.callSupervisor(ctx, api.Request{Models: &api.Lookup{Engine: found.Engine, Dir: dir}})
}

// Sessions lists the engine's own latest sessions, of every project.
func (a *App) Sessions(ctx context.Context, limit int, engineChoice string) ([]api.Session, error) {
	if limit < 0 {
		return nil, api.Usage("usage.not_negative", "name", "--sessions", "value", limit)
	}
	found := a.findEngine(engineChoice)
	if found.missing != nil {
		return nil, found.missing
	}
	return a.engineSessions(ctx, found, min(limit, maxSessions))
}

// Clean removes finished runs, except those with unapplied work. An empty dir means every project.
func (a *App) Clean(ctx context.Context, olderThan, dir string, dryRun bool) (*api.Cleaned, error) {
	age, err := home.ParseDuration(olderThan)
	if err != nil {
		return nil, api.Usage("usage.duration", "name", "--older-than", "value", olderThan)
	}
	clean := &api.Clean{Before: api.Seconds(time.Now().Add(-age)), DryRun: dryRun}
	if dir != "" {
		clean.Project = a.projectOf(dir)
	}
	response, err := a.callSupervisor(ctx, api.Request{Clean: clean})
	return response.Cleaned, err
}

// Health returns the supervisor's counts of tasks and processes, and its build.
func (a *App) Health(ctx context.Context) (*api.Health, api.Build, error) {
	response, err := a.callSupervisor(ctx, api.Request{Health: &struct{}{}})
	return response.Health, response.Build, err
}
