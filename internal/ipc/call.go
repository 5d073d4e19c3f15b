package ipc

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// maxTries bounds how often a request is sent, and how many supervisors are started for one sending.
const maxTries = 5

// Client calls the supervisor of a home.
type Client struct {
	Home   home.Dir
	Env    api.Env
	Build  api.Build
	Timing timing.IPC
	// StartsNoSupervisor makes a Call end with ErrAbsent where none runs.
	StartsNoSupervisor bool
}

// ErrUnanswered is in the error of a Call whose request is with a supervisor that may yet carry it out.
// After any other error, the store shows all that will come of the request.
var ErrUnanswered = errors.New("the supervisor has the request, and has not answered")

// ErrNotSent is in the error of a Call that was cancelled before any supervisor had its request.
var ErrNotSent = errors.New("no supervisor has had the request")

// Call sends a request, and sends it again whenever the supervisor goes away
// before it answers. A Fault in the response is returned as the error.
func (c Client) Call(ctx context.Context, req api.Request) (api.Response, error) {
	req.Build = c.Build
	mayHaveBeenTaken := false
	for tries := range maxTries {
		// A supervisor that has begun to exit may listen a moment longer.
		time.Sleep(time.Duration(tries) * c.Timing.MaxRetry)
		resp, err := c.try(ctx, req)
		neverArrived := tries == 0 && !errors.Is(err, ErrUnanswered)
		switch {
		case errors.Is(err, context.Canceled) && neverArrived:
			return resp, errors.Join(err, ErrNotSent)
		case errors.Is(err, errHungUp):
			mayHaveBeenTaken = true
		case resp.Retry:
		case errors.Is(err, ErrAbsent) && mayHaveBeenTaken && c.StartsNoSupervisor:
			return resp, c.unreachable()
		case err != nil:
			return resp, err
		case resp.Fault != nil:
			return resp, resp.Fault
		default:
			return resp, nil
		}
	}
	return api.Response{}, c.unreachable()
}

// try first sends an empty request, so that a frozen supervisor gets nothing which it could carry
// out long after its caller was told of a failure. Commands are spared that: their callers
// set a deadline, and are told that a command which is not confirmed may still take effect.
func (c Client) try(ctx context.Context, req api.Request) (api.Response, error) {
	mayStart := req.Shutdown == nil && !c.StartsNoSupervisor
	if req.Commands != nil {
		return c.sendCommands(ctx, req, mayStart)
	}
	greeting, err := c.send(ctx, api.Request{}, mayStart, true)
	if errors.Is(err, errSilent) {
		return greeting, c.frozen()
	}
	if errors.Is(err, ErrUnanswered) {
		return greeting, ctx.Err()
	}
	if err != nil {
		return greeting, err
	}
	resp, err := c.send(ctx, req, mayStart, greeting.Pulses)
	if errors.Is(err, errSilent) {
		return resp, api.Fail(api.KindCrash, "supervisor.froze", "seconds", c.Timing.Silence.Seconds())
	}
	return resp, err
}

// sendCommands takes silence for the end of a discard's deadline, which allows for minutes of work.
func (c Client) sendCommands(ctx context.Context, req api.Request, mayStart bool) (api.Response, error) {
	isDiscard := slices.ContainsFunc(req.Commands, func(command api.Command) bool { return command.Verb == api.Discard })
	resp, err := c.send(ctx, req, mayStart, isDiscard)
	if errors.Is(err, errSilent) {
		return resp, errors.Join(context.DeadlineExceeded, ErrUnanswered)
	}
	return resp, err
}

// Greet asks a supervisor that runs already only to say what it is.
func (c Client) Greet(ctx context.Context) (api.Response, error) {
	return c.send(ctx, api.Request{}, false, true)
}

// frozen is for a supervisor that has no request which it could carry out on waking.
func (c Client) frozen() error {
	return api.Fail(api.KindCrash, "supervisor.frozen", "seconds", c.Timing.Silence.Seconds())
}

func (c Client) unreachable() error {
	return api.Fail(api.KindCrash, "supervisor.unreachable", "log", c.Home.Log())
}

// ErrAbsent answers a request that is not worth starting a supervisor for, or that may not start one.
var ErrAbsent = errors.New("no supervisor")

// connect waits for a supervisor that is starting or exiting, and starts one when there is none.
func (c Client) connect(ctx context.Context, mayStart bool) (net.Conn, error) {
	// starting is set while a supervisor that this call started has yet to report.
	var starting <-chan error
	starts := 0
	expired := time.After(c.Timing.Connect)
	pause := c.Timing.FirstRetry
	for {
		conn, err := dial(c.Home, c.Timing)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, api.Usage("supervisor.sandbox", "home", c.Home, "cause", err)
		case starting != nil || Alive(c.Home):
			// A supervisor is about to listen, or to let go of the lock.
		case !mayStart:
			return nil, ErrAbsent
		case starts == maxTries:
			return nil, c.unreachable()
		default:
			starts++
			starting, err = c.startSupervisor()
			if err != nil {
				return nil, api.Usage("supervisor.cannot_start", "home", c.Home, "cause", err)
			}
		}
		select {
		case err := <-starting:
			if err != nil {
				return nil, err
			}
			starting = nil
		case <-time.After(pause):
		case <-expired:
			return nil, c.unreachable()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		pause = min(2*pause, c.Timing.MaxRetry)
	}
}

// startSupervisor returns a channel that gets the supervisor's reason for failing,
// or nil once it listens or has given way to another.
func (c Client) startSupervisor() (<-chan error, error) {
	if err := makeHome(c.Home); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.Home.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// With a task's tag, the supervisor would be swept along with that task's engine.
	out, err := proc.Detach(c.Env.Without(proc.TagVar).With("DE_RUN_HOME", string(c.Home)), log)
	if err != nil {
		return nil, err
	}
	started := make(chan error, 1)
	go func() {
		defer out.Close()
		var first api.Response
		if json.NewDecoder(out).Decode(&first) == nil && first.Fault != nil {
			started <- first.Fault
		}
		close(started)
	}()
	return started, nil
}
