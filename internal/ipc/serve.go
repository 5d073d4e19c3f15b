package ipc

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"time"

	"de-run/internal/api"
)

const (
	// A tasks file is at most 16 MiB, but a run may give one prompt or schema to each of its tasks.
	maxRequest  = 256 << 20
	socketLimit = 30 * time.Second
)

// Receive reads a request. One with a field that this build does not know comes
// back with a Fault: to drop the field could turn a read-only task into a writing one.
func Receive(conn net.Conn) (req api.Request, unknown *api.Fault, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(socketLimit))
	if err := admit(conn); err != nil {
		return req, nil, err
	}
	var raw json.RawMessage
	if err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&raw); err != nil {
		return req, nil, err
	}
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&req); err != nil {
		unknown = api.Usage("supervisor.too_old", "cause", err)
	}
	return req, unknown, nil
}

// Reply sends the response. A caller that has gone finds the result in the store.
func Reply(conn net.Conn, resp api.Response) {
	_ = conn.SetWriteDeadline(time.Now().Add(socketLimit))
	_ = json.NewEncoder(conn).Encode(resp)
}
