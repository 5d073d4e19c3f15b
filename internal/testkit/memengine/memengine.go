// Package memengine is an engine that lives in memory, for tests of what stands above
// the seam. It has none of the seam's optional interfaces, and nothing of any real protocol.
package memengine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

// Name is the engine's name.
const Name = "memory"

// Driver takes each part of a fingerprint from the variable KEY, GLOBAL, PROJECT or LOGIN.
type Driver struct {
	// Play, if set, is each round. Otherwise a round answers at once.
	Play func(ctx context.Context, texts []string) (task.Report, error)
	// Boot, if set, runs before a process is ready, and its error fails the start.
	Boot func() error
	// LoadErr, if set, gives the error of each load by the nth process.
	LoadErr func(n int) error
	// UnloadErr is what unloading a directory returns.
	UnloadErr error

	mu        sync.Mutex
	events    []string
	processes []*Process
}

// Events lists what has happened to the processes, such as "start 1" or "unload 1 /a".
func (d *Driver) Events() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.events)
}

// Process returns the nth process that was started, from 1.
func (d *Driver) Process(n int) *Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.processes[n-1]
}

func (d *Driver) record(format string, values ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.events = append(d.events, fmt.Sprintf(format, values...))
}

// Name implements engine.Driver.
func (*Driver) Name() string { return Name }

// Locate implements engine.Driver.
func (*Driver) Locate(api.Env) string { return Name }

// Drives implements engine.Driver.
func (*Driver) Drives(string) bool { return false }

// ValidateDir implements engine.Driver.
func (*Driver) ValidateDir(string) error { return nil }

// ValidateSpec implements engine.Driver.
func (*Driver) ValidateSpec(*api.Spec) error { return nil }

// ProjectFiles implements engine.Driver.
func (*Driver) ProjectFiles(engine.Launch, string, string) []string { return nil }

// Fingerprint implements engine.Driver.
func (*Driver) Fingerprint(launch engine.Launch, _ string) engine.Fingerprint {
	env := launch.Env
	return engine.Fingerprint{Key: env.Get("KEY"), Global: env.Get("GLOBAL"), Project: env.Get("PROJECT"), Login: env.Get("LOGIN")}
}

// Start implements engine.Driver.
func (d *Driver) Start(ctx context.Context, _ engine.Launch, _ engine.Host) (engine.Process, error) {
	if d.Boot != nil {
		if err := d.Boot(); err != nil {
			return nil, err
		}
	}
	p := &Process{driver: d, done: make(chan struct{})}
	d.mu.Lock()
	d.processes = append(d.processes, p)
	p.number = len(d.processes)
	d.mu.Unlock()
	d.record("start %d", p.number)
	context.AfterFunc(ctx, p.End)
	return p, nil
}

// Process is one running engine.
type Process struct {
	driver *Driver
	number int
	ending sync.Once
	done   chan struct{}
}

// End ends the process, as a crash would.
func (p *Process) End() {
	p.ending.Do(func() {
		p.driver.record("end %d", p.number)
		close(p.done)
	})
}

// Info implements engine.Process.
func (p *Process) Info() engine.ProcessInfo {
	return engine.ProcessInfo{Name: Name, PID: p.number, Tag: fmt.Sprint("tag", p.number)}
}

// Load implements engine.Process.
func (p *Process) Load(dir string) (engine.Directory, error) {
	p.driver.record("load %d %s", p.number, dir)
	if p.driver.LoadErr != nil {
		return directory{process: p, path: dir}, p.driver.LoadErr(p.number)
	}
	return directory{process: p, path: dir}, nil
}

// SweepFrom implements engine.Process.
func (*Process) SweepFrom(time.Time) {}

// Done implements engine.Process.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait implements engine.Process.
func (p *Process) Wait() error {
	<-p.done
	return nil
}

type directory struct {
	process *Process
	path    string
}

func (directory) Models() api.Models { return api.Models{Engine: Name} }

func (d directory) Open(_ context.Context, spec engine.SessionSpec) (engine.Session, error) {
	id := spec.ID
	if id == "" {
		id = api.NewID("session")
	}
	return session{driver: d.process.driver, id: id}, nil
}

func (d directory) Refresh() (engine.Directory, error) {
	d.process.driver.record("refresh %d %s", d.process.number, d.path)
	return d, nil
}

func (d directory) Unload() error {
	d.process.driver.record("unload %d %s", d.process.number, d.path)
	return d.process.driver.UnloadErr
}

type session struct {
	driver *Driver
	id     string
}

func (s session) ID() string { return s.id }

func (session) Placement() task.Placement { return task.Placement{Model: "memory/model"} }

func (session) Answer(task.Respond) {}

func (s session) Run(ctx context.Context, texts []string, _ engine.Observer) (task.Report, error) {
	if s.driver.Play == nil {
		return Answered("done"), nil
	}
	return s.driver.Play(ctx, texts)
}

// Answered is the report of a round that ended with an answer.
func Answered(answer string) task.Report {
	return task.Report{Ending: task.Answered, MessageID: "prompt", Text: answer, Answer: answer}
}
