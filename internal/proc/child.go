// Package proc starts, guards and ends processes. It holds what differs between
// operating systems, and no policy.
package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// The roles in which the binary runs itself.
const (
	RoleGuard      = "__guard"
	RoleDetach     = "__detach"
	RoleSupervisor = "__supervisor"
)

// TagVar is set for a guarded process, so that all it starts can be found after it is gone.
const TagVar = "DE_RUN_MARK"

// Spec is a process to run under a guard. It reaches the guard through a pipe,
// so none of it is on a command line.
type Spec struct {
	// Argv is a program and its arguments. Without it, Shell is run by the system's shell.
	Argv  []string
	Shell string
	Dir   string
	Env   []string
	Tag   string `json:"Mark"`
	// ShutdownRequest is sent to Addr before a server is ended.
	Addr            string
	ShutdownRequest []byte `json:"Farewell"`
}

func (s Spec) command() *exec.Cmd {
	env := append(s.Env, TagVar+"="+s.Tag)
	if s.Argv == nil {
		return grouped(shell(s.Shell, s.Dir, env))
	}
	return grouped(program(context.Background(), s.Argv, env))
}

// Command is for a short, unguarded run of a program that needs no terminal.
func Command(ctx context.Context, env []string, argv ...string) *exec.Cmd {
	return hidden(program(ctx, argv, env))
}

// Identity tells a process from a later one with the same ID.
type Identity struct {
	PID int
	// Created is in milliseconds.
	Created int64
	Tag     string `json:"Mark"`
}

// report is a line from the guard: one for the start and one for the end.
type report struct {
	Identity
	Exit  int
	Error string
}

// Child is a guarded process. It ends when this process does, however that happens.
type Child struct {
	Identity
	done chan struct{}
	exit int
	err  error

	mu      sync.Mutex
	control io.WriteCloser
	since   time.Time
}

// Start runs spec with its output going to out.
func Start(spec Spec, out *os.File) (*Child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	guard := exec.Command(self, RoleGuard)
	guard.Stderr, guard.SysProcAttr = out, detached()
	control, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	pipe, err := guard.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	reports := json.NewDecoder(pipe)
	var started report
	if err = json.NewEncoder(control).Encode(spec); err == nil {
		err = read(reports, &started)
	}
	if err != nil {
		_ = control.Close()
		_ = guard.Wait()
		return nil, err
	}
	c := &Child{Identity: started.Identity, control: control, done: make(chan struct{})}
	go c.watch(guard, reports)
	return c, nil
}

func read(reports *json.Decoder, r *report) error {
	if err := reports.Decode(r); err != nil {
		return fmt.Errorf("the guard is gone: %w", err)
	}
	if r.Error != "" {
		return errors.New(r.Error)
	}
	return nil
}

func (c *Child) watch(guard *exec.Cmd, reports *json.Decoder) {
	defer close(c.done)
	ended := report{Exit: -1}
	if err := read(reports, &ended); err != nil {
		c.mu.Lock()
		since := c.since
		c.mu.Unlock()
		c.err = Reap(c.Identity, since)
	}
	c.exit = ended.Exit
	_ = guard.Wait()
}

// SweepFrom says which marked processes must end with the child: those started
// after t. With the zero time, only the child's own tree ends.
func (c *Child) SweepFrom(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !t.Equal(c.since) {
		c.since = t
		_ = json.NewEncoder(c.control).Encode(t) // if the guard is gone, watch sweeps
	}
}

// Stop has the guard end the child. Done tells when it has.
func (c *Child) Stop() { _ = c.control.Close() }

// Done is closed when the child, and what must end with it, has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait returns the exit code, -1 for a signal, and an error if something may still run.
func (c *Child) Wait() (int, error) {
	<-c.done
	return c.exit, c.err
}
