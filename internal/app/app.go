// Package app is what a caller can do, once for every front end. Reads come
// from the store, and whatever changes a task goes to the supervisor.
package app

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/store"
	"de-run/internal/timing"
	"de-run/internal/workspace"
)

// Words puts messages into the caller's language.
type Words interface {
	Say(api.Message) string
	// Explain may use the given name, value pairs besides the fault's own.
	Explain(fault *api.Fault, pairs ...any) api.Failure
}

// Caller is the process on whose behalf the App works.
type Caller struct {
	Env    api.Env
	Cwd    string
	Build  api.Build
	Timing timing.Timing
	// Stdin is read only for "-". It is nil where it carries something else.
	Stdin io.Reader
}

// App serves one call. It is not for concurrent use.
type App struct {
	Caller
	home.Settings
	words Words
	db    *store.Store
}

// New opens nothing yet.
func New(caller Caller, words Words) (*App, error) {
	settings, err := home.ReadSettings(caller.Env, caller.Cwd)
	return &App{Caller: caller, Settings: settings, words: words}, err
}

// Close releases the store.
func (a *App) Close() {
	if a.db != nil {
		a.db.Close()
	}
}

// read runs a query, unless nothing has been stored yet.
func (a *App) read(query func(*store.Store) error) (err error) {
	if a.db == nil {
		if a.db, err = store.Read(a.Home); errors.Is(err, store.ErrEmpty) {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return query(a.db)
}

func (a *App) call(ctx context.Context, req api.Request) (api.Response, error) {
	req.Env = a.Env
	return ipc.Client{Home: a.Home, Env: a.Env, Build: a.Build, Timing: a.Timing.IPC}.Call(ctx, req)
}

func (a *App) say(code string, pairs ...any) string {
	return a.words.Say(api.NewMessage(code, pairs...))
}

// mayDelegate keeps sub-agents, which see the same skill as their caller, from delegating without end.
func (a *App) mayDelegate() error {
	if depth := a.Env.Depth(); depth >= a.MaxDepth {
		return api.Usage("usage.depth", "depth", depth, "limit", a.MaxDepth)
	}
	return nil
}

func (a *App) findEngine(choice string) (found api.Engine, fellBack bool, err error) {
	if choice == "" {
		choice = a.Env.Get("DE_RUN_ENGINE")
	}
	return engine.Find(choice, a.Env, a.Cwd)
}

// directory resolves a path as the engine will: absolute, and without links.
func (a *App) directory(path string) (string, error) {
	dir := home.Canonical(home.Absolute(a.Env, a.Cwd, path))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", api.Usage("usage.dir", "dir", home.Absolute(a.Env, a.Cwd, path))
	}
	return dir, nil
}

// project is the one that holds a path, which need not exist any more.
func (a *App) project(path string) string {
	return workspace.Project(home.Canonical(home.Absolute(a.Env, a.Cwd, path)))
}

// Keep stores text that is too long to print, and returns its path. With no
// place to write, as in a strict sandbox, it returns "".
func (a *App) Keep(runID, name, text string) string {
	dir := a.Home.Output()
	if _, err := os.Stat(a.Home.Run(runID)); runID != "" && err == nil {
		dir = a.Home.Run(runID)
	}
	path := filepath.Join(dir, name)
	if os.MkdirAll(dir, 0o700) == nil && os.WriteFile(path, []byte(text), 0o600) == nil {
		return path
	}
	file, err := os.CreateTemp("", "de-run-*-"+name)
	if err != nil {
		return ""
	}
	_, err = file.WriteString(text)
	if errors.Join(err, file.Close()) != nil {
		return ""
	}
	return file.Name()
}
