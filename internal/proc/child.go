package proc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"de-run/internal/timing"
)

// Child is a guarded process. It ends when this process does, however that happens.
type Child struct {
	Identity
	done chan struct{}
	exit int
	err  error
	// stopping is closed by the first Stop.
	stopping chan struct{}
	stopOnce sync.Once

	mu        sync.Mutex
	control   io.WriteCloser
	sweepFrom time.Time
}

// Start runs spec with no input, and with its output and errors going to out, unless spec asks for Pipes.
func Start(spec Spec, out *os.File) (*Child, error) {
	if spec.Pipes != nil {
		child, pipes, err := StartWithStdio(spec, out)
		*spec.Pipes = pipes
		return child, err
	}
	guard, release, err := guardCommand(out)
	if err != nil {
		return nil, err
	}
	defer release()
	return start(guard, launch{Spec: spec})
}

// guardCommand runs this very build, whatever is installed by now. Call release once it has started.
func guardCommand(out *os.File) (guard *exec.Cmd, release func(), err error) {
	self, release, err := ownProgram()
	if err != nil {
		return nil, nil, err
	}
	guard = exec.Command(self, RoleGuard)
	guard.Stderr = out
	guard.SysProcAttr = ownSession()
	return guard, release, nil
}

func start(guard *exec.Cmd, order launch) (*Child, error) {
	line, err := order.encode()
	if err != nil {
		return nil, err
	}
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
	// The guard's own timing comes only with its first report.
	overdue := time.AfterFunc(timing.Default().Proc.Guard, func() { _ = guard.Process.Kill() })
	defer overdue.Stop()
	reports := json.NewDecoder(pipe)
	var started report
	_, err = control.Write(append(line, '\n'))
	if err == nil {
		err = readReport(reports, &started)
	}
	if err != nil {
		_ = control.Close()
		_ = guard.Wait()
		return nil, err
	}
	c := &Child{Identity: started.Identity, control: control, done: make(chan struct{}), stopping: make(chan struct{})}
	go c.killOverdueGuard(guard.Process, cmp.Or(started.Timing.Guard, timing.Default().Proc.Guard))
	go c.awaitEnd(guard, reports, started.Timing)
	return c, nil
}

func readReport(reports *json.Decoder, r *report) error {
	if err := reports.Decode(r); err != nil {
		return fmt.Errorf("the guard is gone: %w", err)
	}
	if r.Error != "" {
		return errors.New(r.Error)
	}
	return nil
}

// awaitEnd takes the guard's last report, and does the guard's work if that report is missing or is an error.
func (c *Child) awaitEnd(guard *exec.Cmd, reports *json.Decoder, limits timing.Proc) {
	defer close(c.done)
	ended := report{Exit: -1}
	if err := readReport(reports, &ended); err != nil {
		c.mu.Lock()
		since := c.sweepFrom
		c.mu.Unlock()
		c.err = Reap(c.Identity, since, limits)
	}
	c.exit = ended.Exit
	_ = guard.Wait()
}

// SweepFrom says which tagged processes must end with the child: those started
// after t. With the zero time, only the child's own tree ends.
func (c *Child) SweepFrom(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !t.Equal(c.sweepFrom) {
		c.sweepFrom = t
		_ = json.NewEncoder(c.control).Encode(t) // if the guard is gone, awaitEnd sweeps
	}
}

// Stop has the guard end the child. Done tells when it has.
func (c *Child) Stop() {
	c.stopOnce.Do(func() {
		_ = c.control.Close() // the guard sees the pipe's end either way
		close(c.stopping)
	})
}

// killOverdueGuard ends a guard that does not carry out a stop, as a frozen one would not. awaitEnd then does its work.
func (c *Child) killOverdueGuard(guard *os.Process, limit time.Duration) {
	select {
	case <-c.stopping:
	case <-c.done:
		return
	}
	select {
	case <-time.After(limit):
		_ = guard.Kill() // it may have ended just now
	case <-c.done:
	}
}

// Done is closed when the child, and what must end with it, has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait returns the exit code, -1 for a signal, and an error if something may still run.
func (c *Child) Wait() (int, error) {
	<-c.done
	return c.exit, c.err
}
