package mcp

import (
	"context"
	"encoding/json"
	"io"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// wire gives its messages in order, and fails each write with its error.
type wire struct {
	sdk.Connection
	incoming []jsonrpc.Message
	broken   error
}

func (w *wire) Read(context.Context) (m jsonrpc.Message, _ error) {
	m, w.incoming = w.incoming[0], w.incoming[1:]
	return m, nil
}

func (w *wire) Write(context.Context, jsonrpc.Message) error { return w.broken }

func TestOnlyADeliveredResultActs(t *testing.T) {
	id, _ := jsonrpc.MakeID(7.0)
	for name, test := range map[string]struct {
		cancelBefore, cancelAfter, want bool
		broken, refusal                 error
	}{
		"delivered":                        {want: true},
		"cancelled while the tool ran":     {cancelBefore: true},
		"cancelled once the tool returned": {cancelAfter: true},
		"the client has gone":              {broken: io.ErrClosedPipe},
		"answered with an error":           {refusal: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			request := &jsonrpc.Request{ID: id, Method: "tools/call"}
			cancel := &jsonrpc.Request{Method: "notifications/cancelled", Params: json.RawMessage(`{"requestId":7}`)}
			p, acted := newPost(nil), false
			p.Connection = &wire{incoming: []jsonrpc.Message{request, cancel}, broken: test.broken}
			readIf := func(due bool) {
				if due {
					_, _ = p.Read(t.Context())
				}
			}
			readIf(true)
			readIf(test.cancelBefore)
			p.onDelivery(&sdk.CallToolRequest{Extra: request.Extra.(*sdk.RequestExtra)}, func() { acted = true })
			readIf(test.cancelAfter)
			_ = p.Write(t.Context(), &jsonrpc.Response{ID: id, Error: test.refusal})
			if acted != test.want || len(p.calls)+len(p.actions) > 0 {
				t.Errorf("acted %v, want %v; still remembers %v and %v", acted, test.want, p.calls, p.actions)
			}
		})
	}
}
