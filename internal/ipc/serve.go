package ipc

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// maxRequest is far above a tasks file's 16 MiB, since a run may give one prompt or schema to each of its tasks.
const maxRequest = 256 << 20

// Receive reads a request. A request with a field that this build does not know comes
// back with a refusal: to drop the field could turn a read-only task into a writing one.
func Receive(conn net.Conn, limits timing.IPC) (req api.Request, refusal *api.Fault, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(limits.Transfer))
	if err := authenticate(conn); err != nil {
		return req, nil, err
	}
	var raw json.RawMessage
	if err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&raw); err != nil {
		return req, nil, err
	}
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&req); err != nil {
		refusal = api.Usage("supervisor.too_old", "cause", err)
	}
	return req, refusal, nil
}

// Attend shows the caller that the supervisor is at work, until stop is called. The context ends if the caller goes away.
// The pulse is white space, which any JSON decoder passes over.
func Attend(conn net.Conn, limits timing.IPC) (callerWaits context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn) // until either side closes
	}()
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
	return ctx, func() {
		cancel()
		pulsing.Wait()
	}
}

// Reply sends the response. A caller that has gone finds the result in the store.
func Reply(conn net.Conn, resp api.Response, limits timing.IPC) {
	_ = conn.SetWriteDeadline(time.Now().Add(limits.Transfer))
	_ = json.NewEncoder(conn).Encode(resp)
}
