package ipc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"de-run/internal/api"
)

var (
	errHungUp = errors.New("the supervisor closed the connection")
	errSilent = errors.New("the supervisor is silent")
)

// send is one request on one connection. With limitSilence, it ends with errSilent when nothing comes for too long.
func (c Client) send(ctx context.Context, req api.Request, mayStart, limitSilence bool) (resp api.Response, err error) {
	request, err := encodeRequest(req, maxRequestBytes)
	if err != nil {
		return resp, err
	}
	conn, err := c.connect(ctx, mayStart)
	if err != nil {
		return resp, err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopWatching()
	var replies io.Reader = conn
	if limitSilence {
		replies = silenceLimiter{conn: conn, limit: c.Timing.Silence}
	}
	// The writing has no deadline of its own: the pulse shows whether a supervisor that reads slowly is at work.
	written := make(chan error, 1)
	go func() {
		_, err := conn.Write(request)
		written <- err
	}()
	err = json.NewDecoder(replies).Decode(&resp)
	_ = conn.Close() // ends a write that the supervisor does not take
	writeErr := <-written
	wasSentWhole := writeErr == nil
	switch {
	case err == nil:
		return resp, nil
	case ctx.Err() != nil && wasSentWhole:
		return api.Response{}, errors.Join(ctx.Err(), ErrUnanswered)
	case ctx.Err() != nil:
		return api.Response{}, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded) && wasSentWhole:
		return api.Response{}, errSilent
	case errors.Is(err, os.ErrDeadlineExceeded):
		return api.Response{}, c.frozen()
	}
	return api.Response{}, errHungUp
}

// encodeRequest refuses what the supervisor would hang up on, since its caller would then be told that none can be reached.
func encodeRequest(req api.Request, maxBytes int) ([]byte, error) {
	request, err := json.Marshal(req)
	if len(request) > maxBytes {
		return nil, api.Usage("supervisor.request_size", "limit", maxBytes>>20)
	}
	return request, err
}

// silenceLimiter fails a read for which nothing comes within the limit.
type silenceLimiter struct {
	conn  net.Conn
	limit time.Duration
}

// Read waits in parts, since one deadline also passes while this process is itself stopped.
func (s silenceLimiter) Read(into []byte) (n int, err error) {
	const parts = 3
	for range parts {
		_ = s.conn.SetReadDeadline(time.Now().Add(s.limit / parts))
		n, err = s.conn.Read(into)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return n, err
}
