package ipc

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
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

// Reply sends the response. A caller that has gone finds the result in the store.
func Reply(conn net.Conn, resp api.Response, limits timing.IPC) {
	_ = conn.SetWriteDeadline(time.Now().Add(limits.Transfer))
	_ = json.NewEncoder(conn).Encode(resp)
}
