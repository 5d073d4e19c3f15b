package ipc

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// maxRequestBytes is far above a tasks file's 16 MiB, since a run may give one prompt or schema to each of its tasks.
const maxRequestBytes = 256 << 20

// Handler carries out a request. callerWaits ends if the caller goes away. A request with a field that this build
// does not know comes with a refusal: to drop the field could turn a read-only task into a writing one.
type Handler func(callerWaits context.Context, req *api.Request, refusal *api.Fault) api.Response

// Answer serves the one request of a connection. A caller that has gone finds the result in the store.
func Answer(conn net.Conn, limits timing.IPC, handle Handler) {
	_ = conn.SetReadDeadline(time.Now().Add(limits.Transfer))
	if authenticate(conn) != nil {
		return
	}
	// The pulse covers decoding and encoding too: on a busy machine, a large request takes longer than a caller bears silence.
	stopPulse := startPulse(conn, limits)
	defer stopPulse()
	req, refusal, err := receive(conn, limits)
	if err != nil {
		return
	}
	callerWaits, stopWatching := watchCaller(conn)
	defer stopWatching()
	response, err := json.Marshal(handle(callerWaits, &req, refusal))
	if err != nil {
		return
	}
	stopPulse()
	_ = conn.SetWriteDeadline(time.Now().Add(limits.Transfer))
	_, _ = conn.Write(response)
}

// receive limits the caller's pauses and not the whole reading, most of which is the supervisor's own work.
func receive(conn net.Conn, limits timing.IPC) (req api.Request, refusal *api.Fault, err error) {
	decoder := json.NewDecoder(io.LimitReader(silenceLimiter{conn: conn, limit: limits.Transfer}, maxRequestBytes))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&req)
	// The decoder moves on only once it has read a whole value.
	arrivedWhole := decoder.InputOffset() > 0
	if err != nil && arrivedWhole {
		return req, api.Usage("supervisor.too_old", "cause", err), nil
	}
	return req, nil, err
}

// startPulse shows the caller that the supervisor is at work, until stop is called.
// The pulse is white space, which any JSON decoder passes over.
func startPulse(conn net.Conn, limits timing.IPC) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var pulsing sync.WaitGroup
	pulsing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(limits.Pulse):
				_ = conn.SetWriteDeadline(time.Now().Add(limits.Pulse))
				_, _ = io.WriteString(conn, " ") // a caller that is stopped needs none
			}
		}
	})
	return func() {
		cancel()
		pulsing.Wait()
	}
}

// watchCaller returns a context that ends when either side closes the connection.
func watchCaller(conn net.Conn) (callerWaits context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx, cancel
}
