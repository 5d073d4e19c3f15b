package ipc

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
)

const (
	startLimit = 45 * time.Second
	maxStarts  = 5
)

// Client calls the supervisor of a home.
type Client struct {
	Home  home.Dir
	Env   api.Env
	Build api.Build
}

// Call sends a request, and sends it again whenever the supervisor goes away
// before it answers. A Fault in the response is returned as the error.
func (c Client) Call(ctx context.Context, req api.Request) (api.Response, error) {
	req.Build = c.Build
	for range maxStarts {
		conn, err := c.connect(ctx, req.Shutdown == nil)
		if err != nil {
			return api.Response{}, err
		}
		resp, err := exchange(ctx, conn, req)
		switch {
		case ctx.Err() != nil && err != nil:
			return resp, ctx.Err()
		case resp.Fault != nil:
			return resp, resp.Fault
		case err == nil && !resp.Retry:
			return resp, nil
		}
	}
	return api.Response{}, c.unreachable()
}

func (c Client) unreachable() error {
	return api.Fail(api.KindCrash, "supervisor.unreachable", "log", c.Home.Log())
}

func exchange(ctx context.Context, conn net.Conn, req api.Request) (resp api.Response, err error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return resp, err
	}
	err = json.NewDecoder(conn).Decode(&resp)
	return resp, err
}

// ErrAbsent answers a request that is not worth starting a supervisor for.
var ErrAbsent = errors.New("no supervisor")

func (c Client) connect(ctx context.Context, start bool) (net.Conn, error) {
	var started <-chan error
	starts, limit := 0, time.After(startLimit)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		conn, err := dial(c.Home)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, api.Usage("supervisor.sandbox", "home", c.Home, "cause", err)
		case started != nil || Alive(c.Home):
		case !start:
			return nil, ErrAbsent
		case starts == maxStarts:
			return nil, c.unreachable()
		default:
			starts++
			if started, err = c.start(); err != nil {
				return nil, api.Usage("supervisor.cannot_start", "home", c.Home, "cause", err)
			}
		}
		select {
		case err := <-started:
			if started = nil; err != nil {
				return nil, err
			}
		case <-time.After(pause):
		case <-limit:
			return nil, c.unreachable()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// start launches a supervisor. The channel gets its reason for failing, or nil
// once it listens or has given way to another.
func (c Client) start() (<-chan error, error) {
	if err := makeHome(c.Home); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.Home.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// With a task's mark, the supervisor would be swept along with that task's engine.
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
