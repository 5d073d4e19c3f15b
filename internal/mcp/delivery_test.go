package mcp

import (
	"context"
	"encoding/json"
	"io"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// fakeConnection gives its messages in order, and fails each write with its error.
type fakeConnection struct {
	sdk.Connection
	incoming []jsonrpc.Message
	writeErr error
	writes   int
}

func (c *fakeConnection) Read(context.Context) (jsonrpc.Message, error) {
	message := c.incoming[0]
	c.incoming = c.incoming[1:]
	return message, nil
}

func (c *fakeConnection) Write(context.Context, jsonrpc.Message) error {
	c.writes++
	return c.writeErr
}

func TestOnlyADeliveredResultActs(t *testing.T) {
	id, _ := jsonrpc.MakeID(7.0)
	for name, test := range map[string]struct {
		cancelBefore, cancelAfter, want bool
		writeErr, responseErr           error
	}{
		"delivered":                        {want: true},
		"cancelled while the tool ran":     {cancelBefore: true},
		"cancelled once the tool returned": {cancelAfter: true},
		"the client has gone":              {writeErr: io.ErrClosedPipe},
		"answered with an error":           {responseErr: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			request := &jsonrpc.Request{ID: id, Method: "tools/call"}
			cancel := &jsonrpc.Request{Method: "notifications/cancelled", Params: json.RawMessage(`{"requestId":7}`)}
			acted := false
			transport := newDeliveryTransport(nil)
			connection := &fakeConnection{incoming: []jsonrpc.Message{request, cancel}, writeErr: test.writeErr}
			transport.Connection = connection
			readIf := func(due bool) {
				if due {
					_, _ = transport.Read(t.Context())
				}
			}
			readIf(true)
			readIf(test.cancelBefore)
			transport.onDelivery(&sdk.CallToolRequest{Extra: request.Extra.(*sdk.RequestExtra)}, func() { acted = true })
			readIf(test.cancelAfter)
			_ = transport.Write(t.Context(), &jsonrpc.Response{ID: id, Error: test.responseErr})
			wasCancelled := test.cancelBefore || test.cancelAfter
			if wasAnswered := connection.writes > 0; wasAnswered == wasCancelled {
				t.Errorf("answered %v, cancelled %v", wasAnswered, wasCancelled)
			}
			if acted != test.want || len(transport.openCalls)+len(transport.actions) > 0 {
				t.Errorf("acted %v, want %v; still remembers %v and %v", acted, test.want, transport.openCalls, transport.actions)
			}
		})
	}
}
