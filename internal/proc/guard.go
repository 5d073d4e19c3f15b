package proc

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// descendants knows what the guard has started, even a process that has lost both its parent and its tag.
type descendants interface {
	list() []Identity
	// release lets those that are left outlive the guard.
	release()
}

// Guard is the role that runs one child and ends it when control closes. The
// kernel closes that pipe whenever the supervisor dies, which no signal handler could match.
func Guard(control io.Reader, reports io.Writer, output *os.File, limits timing.Proc) error {
	// A signal meant for all of de-run must not take the guard before its child.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	orders := json.NewDecoder(control)
	out := json.NewEncoder(reports)
	var raw json.RawMessage
	if err := orders.Decode(&raw); err != nil {
		return err
	}
	g, err := startGuarded(raw, output, limits)
	if err != nil {
		return out.Encode(report{Error: err.Error()})
	}
	_ = out.Encode(report{Identity: g.id, Timing: limits}) // if nobody reads it, control is closed too

	var sweep sweepTimes
	controlClosed := make(chan struct{})
	go func() {
		defer close(controlClosed)
		sweep.follow(orders)
	}()
	select {
	case <-g.exited:
		if !g.order.isServer() {
			// A command that ran to its end may leave a daemon on purpose.
			return out.Encode(g.finish())
		}
		// What exited may be only a launcher, with the server still behind it.
	case <-controlClosed:
	}
	if err := g.end(&sweep); err != nil {
		return out.Encode(report{Exit: -1, Error: err.Error()})
	}
	return out.Encode(g.finish())
}

// guarded is the child as its guard sees it.
type guarded struct {
	order       launch
	limits      timing.Proc
	cmd         *exec.Cmd
	id          Identity
	descendants descendants
	exited      chan struct{}
}

func startGuarded(raw json.RawMessage, output *os.File, limits timing.Proc) (*guarded, error) {
	order, err := decodeLaunch(raw)
	if err != nil {
		return nil, err
	}
	g := &guarded{order: order, limits: limits, cmd: order.command(), exited: make(chan struct{})}
	g.cmd.Stdout = output
	g.cmd.Stderr = output
	if order.Stdio != nil {
		in := openInherited(order.Stdio.In)
		out := openInherited(order.Stdio.Out)
		// The child must hold the only copies, or the supervisor would not see it close them.
		defer in.Close()
		defer out.Close()
		g.cmd.Stdin = in
		g.cmd.Stdout = out
	}
	g.descendants, err = trackDescendants(limits)
	if err != nil {
		return nil, err
	}
	if order.Confinement == nil {
		err = startWith(attributesIn(order.Env), g.cmd)
	} else {
		err = startConfined(order.Confinement.Writable, attributesIn(order.Env), g.cmd)
	}
	if err != nil {
		return nil, err
	}
	g.id = identify(g.cmd.Process.Pid)
	g.id.Tag = order.Tag
	go func() {
		defer close(g.exited)
		_ = g.cmd.Wait() // finish reads the exit code
	}()
	return g, nil
}

func (s Spec) command() *exec.Cmd {
	env := append(api.Env(s.Env).Without(AttributesVar), TagVar+"="+s.Tag)
	if s.Confinement != nil {
		env = env.InSandbox(s.Confinement)
	}
	var cmd *exec.Cmd
	if len(s.Argv) == 0 {
		cmd = shellCommand(s.Shell, s.Dir, env)
	} else {
		cmd = programCommand(context.Background(), s.Argv, env)
	}
	cmd.Dir = s.Dir
	return inOwnGroup(cmd)
}

// end asks the child to stop, then kills it with all that must end with it.
func (g *guarded) end(sweep *sweepTimes) error {
	first, since := sweep.read()
	// What ran before any round is the child itself, however many launchers deep.
	// What came later, and before the open rounds, may have been left on purpose.
	leftOnPurpose := func(p Identity) bool { return p.startedAfter(first) && !p.startedAfter(since) }
	known := slices.DeleteFunc(g.descendants.list(), leftOnPurpose)
	// The tree is listed first: its links are lost as each parent ends.
	tree, _ := killSet(g.id, time.Time{}, known) // reap reports a table that cannot be read
	if g.order.ShutdownRequest != nil {
		requestShutdown(g.order.Addr, g.order.ShutdownRequest, g.limits.ShutdownRequest)
	}
	terminate(g.id.PID)
	select {
	case <-g.exited:
	case <-time.After(g.limits.TermGrace):
	}
	return reap(g.id, since, tree, g.limits)
}

// finish gives the last report, once nothing more is to be ended.
func (g *guarded) finish() report {
	g.descendants.release()
	<-g.exited
	return report{Exit: g.cmd.ProcessState.ExitCode()}
}

// requestShutdown waits for the first byte of the reply, which means that the request was carried out.
func requestShutdown(addr string, request []byte, limit time.Duration) {
	deadline := time.Now().Add(limit)
	conn, err := net.DialTimeout("tcp", addr, limit)
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(deadline)
	if _, err := conn.Write(request); err == nil {
		_, _ = conn.Read(make([]byte, 1))
	}
}

// sweepTimes are the first and the latest of the times that SweepFrom has sent. Both are zero until one comes.
type sweepTimes struct {
	mu            sync.Mutex
	first, latest time.Time
}

// follow returns when the supervisor has closed the pipe.
func (s *sweepTimes) follow(orders *json.Decoder) {
	var t time.Time
	for orders.Decode(&t) == nil {
		s.mu.Lock()
		if s.first.IsZero() {
			s.first = t
		}
		s.latest = t
		s.mu.Unlock()
	}
}

func (s *sweepTimes) read() (first, latest time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first, s.latest
}
