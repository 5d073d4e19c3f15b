package proc

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	farewellLimit = 3 * time.Second
	termLimit     = time.Second
)

// A pen knows the guard's descendants even when they have lost both their parent and their mark.
type pen interface {
	members() []Identity
	// release lets those that are left outlive the guard.
	release()
}

// Guard is the role that runs one child and ends it when control closes. The
// kernel closes that pipe whenever the supervisor dies, which no signal handler could match.
func Guard(control io.Reader, reports io.Writer, output *os.File) error {
	// A signal meant for all of de-run must not take the guard before its child.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	orders, out := json.NewDecoder(control), json.NewEncoder(reports)
	var spec Spec
	if err := orders.Decode(&spec); err != nil {
		return err
	}
	cmd := spec.command()
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, output, output
	pen, err := confine()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return out.Encode(report{Error: err.Error()})
	}
	id := Identity{PID: cmd.Process.Pid, Created: createdAt(cmd.Process.Pid), Tag: spec.Tag}
	_ = out.Encode(report{Identity: id}) // if nobody reads it, control is closed too

	var first, since atomic.Pointer[time.Time]
	since.Store(new(time.Time))
	closed, exited := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		for t := new(time.Time); orders.Decode(t) == nil; t = new(time.Time) {
			first.CompareAndSwap(nil, t)
			since.Store(t)
		}
	}()
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()

	select {
	case <-exited:
		if spec.ShutdownRequest == nil {
			// A command that ran to its end may leave a daemon on purpose.
			pen.release()
			return out.Encode(report{Exit: cmd.ProcessState.ExitCode()})
		}
		// What exited may be only a launcher, with the server still behind it.
	case <-closed:
	}
	ended := report{Exit: -1}
	// What ran before any round is the child itself, however many launchers deep.
	// What came later, and before the open rounds, may have been left on purpose.
	ready, from := first.Load(), *since.Load()
	penned := slices.DeleteFunc(pen.members(), func(p Identity) bool {
		return ready != nil && p.startedAfter(*ready) && !p.startedAfter(from)
	})
	if err := end(spec, id, exited, from, penned); err != nil {
		ended.Error = err.Error()
	} else {
		pen.release()
		<-exited
		ended.Exit = cmd.ProcessState.ExitCode()
	}
	return out.Encode(ended)
}

func end(spec Spec, id Identity, exited <-chan struct{}, since time.Time, penned []Identity) error {
	// The tree is listed first: its links are lost as each parent ends.
	tree, _ := victims(id, time.Time{}, penned) // reap reports a table that cannot be read
	if spec.ShutdownRequest != nil {
		farewell(spec.Addr, spec.ShutdownRequest)
	}
	terminate(id.PID)
	select {
	case <-exited:
	case <-time.After(termLimit):
	}
	return reap(id, since, tree)
}

// farewell waits for the first byte of the reply, which means that the request was carried out.
func farewell(addr string, request []byte) {
	deadline := time.Now().Add(farewellLimit)
	conn, err := net.DialTimeout("tcp", addr, farewellLimit)
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(deadline)
	if _, err := conn.Write(request); err == nil {
		_, _ = conn.Read(make([]byte, 1))
	}
}
