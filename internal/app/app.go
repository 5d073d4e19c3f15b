// Package app is what a caller can do, once for every front end. Reads come
// from the store, and whatever changes a task goes to the supervisor.
package app

import (
	"context"
	"errors"
	"io"

	"de-run/internal/api"
	"de-run/internal/callerenv"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/proc"
	"de-run/internal/store"
	"de-run/internal/timing"
)

// Messages puts messages into the caller's language.
type Messages interface {
	Render(api.Message) string
	// Explain may use the given name, value pairs besides the fault's own.
	Explain(fault *api.Fault, pairs ...any) api.Failure
	// Command spells a command of de-run's as the caller gives one, which over MCP may be a tool call.
	Command(line string) string
}

// Caller is the process on whose behalf the App works.
type Caller struct {
	Env     api.Env
	Cwd     string
	Build   api.Build
	Timing  timing.Timing
	Drivers engine.Drivers
	// Stdin is read for a prompt or a file named "-". A front end that uses standard input itself leaves Stdin nil.
	Stdin io.Reader
	// StaysForWork means that the process goes on running after it has asked for work, as with --wait or an MCP server.
	StaysForWork bool
}

// App serves one call. An App is not for concurrent use.
type App struct {
	Caller
	home.Settings
	messages Messages
	// db is nil until the first read, and while nothing has been stored.
	db *store.Store
	// ownSandbox is nil until it has been looked for.
	ownSandbox *api.CallerSandbox
	// holders is nil until a task of the latest query needs it.
	holders holdersByLock
	// ancestors has the tasks that those of the latest query wait for, by ID.
	ancestors map[string]ancestor
	// unwrittenNotes each write what a driver learnt before there was a state folder.
	unwrittenNotes []func()
	// delivery is what Delivery returns.
	delivery Delivery
}

// New reads the settings, and opens nothing yet. The App can be closed even if there is an error.
func New(caller Caller, messages Messages) (*App, error) {
	settings, err := home.ReadSettings(caller.Env, caller.Cwd)
	if err == nil {
		_, err = callerenv.ReadChoice(caller.Env)
	}
	return &App{Caller: caller, Settings: settings, messages: messages}, err
}

// Close writes the drivers' notes, and releases the store.
func (a *App) Close() {
	for _, write := range a.unwrittenNotes {
		write()
	}
	if a.db != nil {
		a.db.Close()
	}
}

// withStore runs a query, unless nothing has been stored yet.
func (a *App) withStore(query func(*store.Store) error) error {
	if a.db == nil {
		db, err := store.Read(a.Home)
		if errors.Is(err, store.ErrEmpty) {
			return nil
		}
		if err != nil {
			return err
		}
		a.db = db
	}
	return query(a.db)
}

func (a *App) callSupervisor(ctx context.Context, request api.Request) (api.Response, error) {
	request.Env = a.withOwnConfinement(a.envForEngines())
	// A relative home would mean another folder to a sub-agent that calls de-run.
	if a.Env.Get("DE_RUN_HOME") != "" {
		request.Env = api.Env(request.Env).With("DE_RUN_HOME", string(a.Home))
	}
	mayStartProcesses := request.Start != nil || request.Commands != nil || request.Models != nil
	if mayStartProcesses {
		request.Env = proc.WithOwnAttributes(request.Env)
	}
	response, err := a.callFromSandbox(ctx, request)
	if request.Start != nil || request.Commands != nil || request.Shutdown != nil {
		a.delivery = a.delivery.after(err)
	}
	return response, err
}

func (a *App) supervisorAlive() bool { return ipc.Alive(a.Home) }

func (a *App) text(code string, pairs ...any) string {
	return a.messages.Render(api.NewMessage(code, pairs...))
}

// checkDepth keeps sub-agents, which see the same skill as their caller, from delegating without end.
func (a *App) checkDepth() error {
	if depth := a.Env.Depth(); depth >= a.MaxDepth {
		return api.Usage("usage.depth", "depth", depth, "limit", a.MaxDepth)
	}
	return nil
}
