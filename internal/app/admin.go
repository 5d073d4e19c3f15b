package app

import (
	"context"
	"errors"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/ipc"
)

const maxSessions = 10000

// Models lists what is connected in a directory. It creates no session and calls no model.
func (a *App) Models(ctx context.Context, dir, engineChoice string) (*api.Models, error) {
	resp, err := a.lookUp(ctx, dir, engineChoice)
	return resp.Models, err
}

func (a *App) lookUp(ctx context.Context, path, engineChoice string) (api.Response, error) {
	dir, err := a.workDirectory(path)
	if err != nil {
		return api.Response{}, err
	}
	found, _, err := a.findEngine(engineChoice)
	if err != nil {
		return api.Response{}, err
	}
	return a.call(ctx, api.Request{Models: &api.Lookup{Engine: found, Dir: dir}})
}

// Sessions lists the engine's own latest sessions, of every project.
func (a *App) Sessions(ctx context.Context, limit int, engineChoice string) ([]api.Session, error) {
	if limit < 0 {
		return nil, api.Usage("usage.not_negative", "name", "--sessions", "value", limit)
	}
	found, _, err := a.findEngine(engineChoice)
	if err != nil {
		return nil, err
	}
	return engine.Launch{Engine: found, Env: a.Env}.Sessions(ctx, min(limit, maxSessions))
}

// Clean removes finished runs, except those with unapplied work. An empty dir is every project.
func (a *App) Clean(ctx context.Context, olderThan, dir string, dryRun bool) (*api.Cleaned, error) {
	age, err := home.ParseDuration(olderThan)
	if err != nil {
		return nil, api.Usage("usage.duration", "name", "--older-than", "value", olderThan)
	}
	req := &api.Clean{Before: api.Seconds(time.Now().Add(-age)), DryRun: dryRun}
	if dir != "" {
		req.Project = a.project(dir)
	}
	resp, err := a.call(ctx, api.Request{Clean: req})
	return resp.Cleaned, err
}

// Shutdown returns when the supervisor and its engines have ended.
func (a *App) Shutdown(ctx context.Context, force bool) (*api.Stopped, error) {
	resp, err := a.call(ctx, api.Request{Shutdown: &api.Shutdown{Force: force}})
	if errors.Is(err, ipc.ErrAbsent) {
		return &api.Stopped{}, nil
	}
	// The lock goes last. It may also pass straight to a successor.
	for limit := time.Now().Add(2 * time.Second); err == nil && ipc.Alive(a.Home) && time.Now().Before(limit); {
		time.Sleep(2 * time.Millisecond)
	}
	return resp.Stopped, err
}

// Health is the supervisor's account of itself.
func (a *App) Health(ctx context.Context) (*api.Health, api.Build, error) {
	resp, err := a.call(ctx, api.Request{Health: &struct{}{}})
	return resp.Health, resp.Build, err
}
