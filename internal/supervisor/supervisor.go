// Package supervisor is the one process of a home that changes tasks. It gives
// each live task a driver, and shares slots and engines between them.
package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/timing"
)

const (
	// idleGrace lets the caller that started the supervisor reach it.
	idleGrace = time.Second
	restAfter = 5 * time.Second
	// stopGrace is how long rounds get to stop at exit, before their engines are ended under them.
	stopGrace = 4 * time.Second
)

type supervisor struct {
	home.Settings
	build    api.Build
	timing   timing.Timing
	store    *store.Store
	slots    *slots
	pool     *pool
	procs    *processes
	sessions *sessions

	mu      sync.Mutex
	drivers map[string]*driver
	// holds counts the requests, drivers and engines that keep the supervisor alive.
	holds    int
	requests int
	idle     *time.Timer
	// rest returns a run's memory, which Go would keep for as long as the engine lingers.
	rest *time.Timer
	// closing is closed when no more work is taken, and stopped when all of it has ended.
	closing, stopped chan struct{}
	working, serving sync.WaitGroup
}

// Run supervises until there is nothing left to do, or ctx is done. It writes
// one line to ready: when it listens, or why it cannot.
func Run(ctx context.Context, env api.Env, build api.Build, limits timing.Timing, ready io.Writer) error {
	tell := func(err error) error {
		_ = json.NewEncoder(ready).Encode(api.Response{Fault: api.AsFault(err, api.KindCrash, "supervisor.failed")})
		return err
	}
	settings, err := home.ReadSettings(env, "")
	if err != nil {
		return tell(err)
	}
	lock, err := ipc.Hold(settings.Home, limits.IPC)
	if lock == nil {
		return tell(err)
	}
	defer lock.Close()
	db, err := store.Open(settings.Home)
	if err != nil {
		return tell(err)
	}
	defer db.Close()
	s := newSupervisor(settings, build, db)
	s.timing = limits
	s.procs.timing = limits.Proc
	if err := s.takeOver(); err != nil {
		return tell(err)
	}
	listener, err := ipc.Listen(settings.Home)
	if tell(err) != nil {
		return err
	}
	s.serve(ctx, listener)
	return nil
}

func newSupervisor(settings home.Settings, build api.Build, db *store.Store) *supervisor {
	s := &supervisor{
		Settings: settings, build: build, store: db, slots: newSlots(settings.MaxActive), sessions: &sessions{dir: settings.Home.Sessions()},
		drivers: map[string]*driver{}, closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	sum := sha256.Sum256([]byte(settings.Home))
	s.procs = &processes{store: db, prefix: hex.EncodeToString(sum[:4]) + "-", live: map[string]bool{}}
	s.pool = &pool{supervisor: s, changed: make(chan struct{})}
	s.rest = time.AfterFunc(time.Hour, debug.FreeOSMemory)
	s.idle = time.AfterFunc(time.Hour, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.holds == 0 {
			s.close()
		}
	})
	return s
}

// takeOver readies the home, and marks what a predecessor left unfinished.
func (s *supervisor) takeOver() error {
	for _, dir := range []string{s.Home.Runs(), s.Home.Engines(), s.Home.Sessions()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	// The home may lie in a repository, whose snapshots must not take it in.
	if err := ignoreInGit(s.Home); err != nil {
		return err
	}
	left, err := s.store.Unfinished()
	if err != nil {
		return err
	}
	var changes []store.Change
	for _, record := range left {
		if record.Err != nil {
			log.Printf("%s: %v", record.State.ID, record.Err)
			continue
		}
		if state, effects := task.MarkOrphaned(record.State, time.Now()); len(effects) > 0 {
			changes = append(changes, store.Change{State: &state, Effects: effects})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return s.store.Save(changes...)
}

// ignoreInGit names only our own entries, as the home may be a folder that the user keeps other things in.
func ignoreInGit(dir home.Dir) error {
	path := filepath.Join(string(dir), ".gitignore")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.WriteFile(path, []byte("/.gitignore\n/de-run.db*\n/supervisor.*\n/runs/\n/engines/\n/sessions/\n/output/\n"), 0o600)
}

func (s *supervisor) serve(ctx context.Context, listener net.Listener) {
	release := s.hold()
	s.working.Go(func() {
		defer release()
		if err := s.procs.sweep(func(store.Process) bool { return true }); err != nil {
			log.Print(err)
		}
	})
	s.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				log.Print(err)
				time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
				continue
			}
			s.serving.Go(func() { s.converse(conn) })
		}
	})
	select {
	case <-s.closing:
	case <-ctx.Done():
	}
	s.mu.Lock()
	s.close()
	for id, d := range s.drivers {
		d.post(order{Command: api.Command{ID: api.NewID("cmd_"), TaskID: id, Verb: api.Stop}})
	}
	s.mu.Unlock()
	_ = listener.Close()

	waitUpTo(stopGrace, &s.working)
	s.pool.shutDown()
	s.working.Wait()
	close(s.stopped)
	// A caller that connects and says nothing must not keep the lock from a successor.
	waitUpTo(time.Second, &s.serving)
}

func waitUpTo(limit time.Duration, group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// close needs s.mu.
func (s *supervisor) close() {
	if !closed(s.closing) {
		close(s.closing)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// hold keeps the supervisor alive until release is called.
func (s *supervisor) hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.letGo()
	}
}

// letGo needs s.mu.
func (s *supervisor) letGo() {
	if s.holds--; s.holds == 0 {
		s.idle.Reset(idleGrace)
	}
}

// note adds a line to a task's run log. The log is a help, so failing to write it stops nothing.
func (s *supervisor) note(taskID string, words ...any) {
	runID, _ := api.SplitID(taskID)
	file, err := os.OpenFile(s.Home.RunLog(runID), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		log.New(file, "", log.LstdFlags|log.Lmicroseconds).Println(append([]any{taskID}, words...)...)
		_ = file.Close()
	}
}
