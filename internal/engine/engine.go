// Package engine is the seam between de-run and the programs that run
// sub-agents. It holds only interfaces and plain types: each protocol has a
// driver in a package below this one, which alone knows that engine's words,
// IDs and file names.
//
// A Driver starts a Process, which loads a Directory, which opens a Session,
// which runs one round. What only some engines can do is an optional interface.
package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/task"
)

// Driver speaks to one engine.
type Driver interface {
	// Name is what --engine takes, and what a task stores.
	Name() string
	// Locate returns the path of the installed engine, or "".
	Locate(env api.Env) string
	// Drives reports whether the program at a path that the caller gave is this engine.
	Drives(path string) bool
	// ValidateDir refuses a directory that the engine cannot work in.
	ValidateDir(dir string) error
	// ValidateSpec refuses an option that the engine cannot honour, before anything starts.
	ValidateSpec(spec *api.Spec) error
	// ProjectFiles names what the engine reads of the project at root, for a task in dir. The entries are as in workspace.Space.EngineFiles.
	ProjectFiles(launch Launch, root, dir string) []string

	// Fingerprint sums up all that a process would read for a task in dir.
	Fingerprint(launch Launch, dir string) Fingerprint
	// Start returns once the process is ready for work. Cancelling ctx ends the process, then or later.
	// After an error, whatever was spawned has been told to stop.
	Start(ctx context.Context, launch Launch, host Host) (Process, error)
}

// ErrExitedEarly is in the error of a Start whose process exited by itself, so that another try may succeed.
var ErrExitedEarly = errors.New("the engine exited before it was ready")

// ErrOutdated is the error of a Load or a CheckCatalogue which shows that only a new process can serve the directory in full.
var ErrOutdated = errors.New("the engine's list of models is out of date")

// Drivers is every driver of a build, in order of preference.
type Drivers []Driver

// Named returns the driver of a stored engine's name.
func (all Drivers) Named(name string) (Driver, error) {
	for _, driver := range all {
		if driver.Name() == name {
			return driver, nil
		}
	}
	return nil, api.Fail(api.KindEngine, "engine.missing", "name", name)
}

// Launch is an engine, and the environment of the caller that it runs for.
type Launch struct {
	api.Engine
	Env api.Env
	// Confinement is nil for an engine that has no sandbox. Host.Spawn applies it, and the pool adds it to the Fingerprint's Key.
	Confinement *api.Confinement
	// OwnDir and KeepsSnapshots are set only for Start, from the Fingerprint.
	OwnDir         string
	KeepsSnapshots bool
}

// Fingerprint tells whether a running process is as good as a new one. Its parts
// are made from secrets, so it stays in memory.
type Fingerprint struct {
	// Key is equal for launches that may share a process.
	Key string
	// Global covers what a process reads once, and Project what it reads once for the directory.
	// When either changes, only a new process is fresh.
	Global, Project string
	// Login covers the logins, which a directory takes up when it is loaded again.
	Login string
	// OwnDir is set if the process must be started in the directory, and may serve no other. Key then covers the directory.
	OwnDir string
	// KeepsSnapshots means that the user wants the engine's own snapshots, which de-run has no use for. Key covers it.
	KeepsSnapshots bool
}

// Host is what a driver is lent to start one process.
type Host struct {
	// Folder is private to the process, for its log. It may not exist yet.
	Folder string
	// Notes is a folder for what drivers learn of their engines. It outlasts the process, and may not exist yet.
	Notes string
	// Spawn runs the engine under a guard, and records it so that a later supervisor can end it.
	Spawn func(spec proc.Spec, output *os.File) (*proc.Child, error)
	Cache FeatureCache
}

// FeatureCache remembers the optional features of each engine build, where finding them out is slow.
type FeatureCache interface {
	KnownAPI(build string) (features []string, found bool)
	RememberAPI(build string, features []string) error
}

// Process is a running engine. Many tasks may use it at once.
type Process interface {
	Info() ProcessInfo
	// Load makes a directory ready for sessions.
	Load(dir string) (Directory, error)
	// SweepFrom says that what the engine has started since then must end with it.
	// With the zero time no round is open, and what tasks have left running is spared.
	SweepFrom(since time.Time)
	// Done is closed when the process has ended.
	Done() <-chan struct{}
	// Wait returns when the process has ended. A nil error proves that its work has too.
	Wait() error
}

// ProcessInfo describes a Process for logs and for doctor.
type ProcessInfo struct {
	Name, Version string
	PID           int
	// Tag is in the environment of the process and of all that it starts.
	Tag string
	// Log is the path of the engine's output.
	Log string
}

// Directory is a directory that a process has loaded.
type Directory interface {
	// Models lists the connected models, and the one that a task would get.
	Models() api.Models
	// Open creates a session or checks the one that is named, and chooses the model. It sends no prompt.
	Open(ctx context.Context, spec SessionSpec) (Session, error)
	// Refresh takes up new logins as far as it can without disturbing the rounds that run.
	Refresh() (Directory, error)
	// Unload frees the directory. No round may be running in it.
	Unload() error
}

// WorkDirs is where a task works.
type WorkDirs struct {
	Dir string
	// Original and Copy are the two roots of a task that works in a copy, and are otherwise empty.
	Original, Copy string
	// HandedOver is a folder of de-run's with files that the prompt names, which the task must be able to read unasked. It may be empty.
	HandedOver string
}

// SessionSpec is what a round needs of its session.
type SessionSpec struct {
	// ID is empty for a new session.
	ID string
	// IsUnused means that no prompt is known to be in the session, so a new one may take its place.
	// Some engines store a session only with its first prompt.
	IsUnused bool
	TaskID   string
	Task     *api.Spec
	Dirs     WorkDirs
	// SystemText is added to the engine's own system text.
	SystemText string
	// LastModel is the model of the task's round before.
	LastModel string
	// Previous is that round's Session if nobody else can have used the session since, and otherwise nil.
	// A driver may use it to spare calls.
	Previous Session
}

// Session is an idle session, ready for one round.
type Session interface {
	ID() string
	// Placement leaves ProcessTag to the caller.
	Placement() task.Placement
	// Run sends the texts as one prompt, and returns when the round has ended, or has been
	// stopped because ctx is done. A nil error proves that the round's work has ended.
	Run(ctx context.Context, texts []string, observe Observer) (task.Report, error)
	// Answer answers an ask that Run has reported. It does not block, and may be called from any goroutine.
	Answer(answer task.Respond)
}

// Observer hears of a round as it goes: task.Progressed with its new log steps, task.Asked and task.AskClosed.
type Observer func(task.Event, []api.Step)
