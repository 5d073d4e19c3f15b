// Package children keeps the stored list of the supervisor's engines and commands
// true. That list is all that a successor has to go on when the guards died with the supervisor.
package children

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/store"
	"de-run/internal/timing"
)

// noPID is recorded for a process whose ID would name another process to a successor. Its tag still finds it.
const noPID = 0

// Registry records the processes of one state folder.
type Registry struct {
	// HasOwnPIDs is set, before any use, for a supervisor in a PID namespace that ends with its caller's command.
	HasOwnPIDs bool

	store  *store.Store
	timing timing.Proc
	// prefix starts every tag of this state folder.
	prefix string

	mu sync.Mutex
	// guarded has the tags that are in use, each with its process once that has started.
	guarded map[string]*proc.Child
}

// New is a registry with no process of its own yet.
func New(dir home.Dir, db *store.Store, limits timing.Proc) *Registry {
	sum := sha256.Sum256([]byte(dir))
	return &Registry{store: db, timing: limits, prefix: hex.EncodeToString(sum[:4]) + "-", guarded: map[string]*proc.Child{}}
}

// NewTag reserves the tag of one process. Wait must follow, whether or not a process is started.
func (r *Registry) NewTag() string {
	tag := api.NewID(r.prefix)
	r.setGuarded(tag, nil)
	return tag
}

func (r *Registry) setGuarded(tag string, child *proc.Child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.guarded[tag] = child
}

func (r *Registry) lookUp(tag string) (child *proc.Child, inUse bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	child, inUse = r.guarded[tag]
	return child, inUse
}

// IsInUse reports whether a tag is between NewTag and the end of Wait.
func (r *Registry) IsInUse(tag string) bool {
	_, inUse := r.lookUp(tag)
	return inUse
}

// StartEngine starts and records a server, whose Tag is from NewTag.
func (r *Registry) StartEngine(spec proc.Spec, output *os.File) (*proc.Child, error) {
	child, err := r.start(spec, output)
	if err != nil {
		return nil, err
	}
	return child, r.record(child, "")
}

// StartCommand starts and records a task's own command. If it is stopped, all that it has started ends with it.
func (r *Registry) StartCommand(spec proc.Spec, output *os.File, taskID string) (*proc.Child, error) {
	began := time.Now()
	child, err := r.start(spec, output)
	if err != nil {
		return nil, err
	}
	child.SweepFrom(began)
	return child, r.record(child, taskID)
}

func (r *Registry) start(spec proc.Spec, output *os.File) (*proc.Child, error) {
	child, err := proc.Start(spec, output)
	if err == nil {
		r.setGuarded(spec.Tag, child)
	}
	return child, err
}

// record stops a process that cannot be recorded, since no successor could find it.
func (r *Registry) record(child *proc.Child, taskID string) error {
	process := store.Process{Tag: child.Tag, PID: child.PID, Created: child.Created, TaskID: taskID}
	if r.HasOwnPIDs {
		process.PID = noPID
	}
	deadline := time.Now().Add(r.timing.Record)
	err := r.store.AddProcess(process)
	for store.IsBusy(err) && time.Now().Before(deadline) {
		time.Sleep(r.timing.KillPoll)
		err = r.store.AddProcess(process)
	}
	if err != nil {
		child.Stop()
	}
	return err
}

// Stop tells the tag's process to end, if one was started.
func (r *Registry) Stop(tag string) {
	if child, _ := r.lookUp(tag); child != nil {
		child.Stop()
	}
}

// Wait waits for the tag's process, if one was started, and frees the tag. It returns the
// exit code, or -1 if there is none. An error means that something of the process may still run.
func (r *Registry) Wait(tag string) (exitCode int, err error) {
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.guarded, tag)
	}()
	child, _ := r.lookUp(tag)
	if child == nil {
		return -1, nil
	}
	exitCode, err = child.Wait()
	if err == nil {
		_ = r.store.RemoveProcess(tag) // a row that stays only costs a later sweep
	}
	return exitCode, err
}
