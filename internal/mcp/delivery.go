package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// deliveryTransport lets a tool act once its result has been written, and not
// at all if the call was cancelled first. The SDK tells a handler of neither.
type deliveryTransport struct {
	inner sdk.Transport
	sdk.Connection

	// deliveryMu is held from the write of a result to the end of its action.
	deliveryMu sync.Mutex

	mu sync.Mutex
	// A call's Extra stands for the call, since it is all that both the connection and the handler see.
	openCalls map[jsonrpc.ID]*sdk.RequestExtra
	actions   map[*sdk.RequestExtra]func()
	// unwanted has the open calls that were cancelled.
	unwanted map[jsonrpc.ID]bool
	// recent has the latest calls. It outlasts their replies, which a cancellation can cross.
	recent []recentCall
}

const maxRecentCalls = 1000

type recentCall struct {
	id           jsonrpc.ID
	extra        *sdk.RequestExtra
	wasCancelled bool
}

func newDeliveryTransport(inner sdk.Transport) *deliveryTransport {
	return &deliveryTransport{
		inner:     inner,
		openCalls: map[jsonrpc.ID]*sdk.RequestExtra{},
		actions:   map[*sdk.RequestExtra]func(){},
		unwanted:  map[jsonrpc.ID]bool{},
	}
}

func (t *deliveryTransport) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	t.Connection, err = t.inner.Connect(ctx)
	return t, err
}

func (t *deliveryTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	request, isRequest := message.(*jsonrpc.Request)
	switch {
	case !isRequest:
	case request.Method == "tools/call" && request.IsCall():
		t.openCall(request)
	case request.Method == "notifications/cancelled":
		var params sdk.CancelledParams
		_ = json.Unmarshal(request.Params, &params) // bad parameters name no call
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
			t.cancelCall(id)
		}
	}
	return message, err
}

func (t *deliveryTransport) Write(ctx context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		return t.Connection.Write(ctx, message)
	}
	// The protocol wants no reply to a call that was cancelled.
	if t.isUnwanted(response.ID) {
		t.closeCall(response.ID)
		return nil
	}
	t.deliveryMu.Lock()
	defer t.deliveryMu.Unlock()
	err := t.Connection.Write(ctx, message)
	action := t.closeCall(response.ID)
	resultDelivered := err == nil && response.Error == nil
	if resultDelivered && action != nil {
		action()
	}
	return err
}

func (t *deliveryTransport) openCall(request *jsonrpc.Request) {
	extra := &sdk.RequestExtra{}
	request.Extra = extra
	t.mu.Lock()
	defer t.mu.Unlock()
	t.openCalls[request.ID] = extra
	t.actions[extra] = nil
	t.recent = append(t.recent[max(len(t.recent)-maxRecentCalls, 0):], recentCall{id: request.ID, extra: extra})
}

func (t *deliveryTransport) cancelCall(id jsonrpc.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if extra := t.openCalls[id]; extra != nil {
		t.unwanted[id] = true
		delete(t.actions, extra)
	}
	for i := len(t.recent) - 1; i >= 0; i-- {
		if t.recent[i].id == id {
			t.recent[i].wasCancelled = true
			return
		}
	}
}

func (t *deliveryTransport) isUnwanted(id jsonrpc.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unwanted[id]
}

// wasCancelled reports whether the client gave up on a call, even one that was answered.
func (t *deliveryTransport) wasCancelled(extra *sdk.RequestExtra) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.recent, func(call recentCall) bool { return call.extra == extra && call.wasCancelled })
}

// closeCall forgets a call, and returns its action or nil.
func (t *deliveryTransport) closeCall(id jsonrpc.ID) func() {
	t.mu.Lock()
	defer t.mu.Unlock()
	extra := t.openCalls[id]
	action := t.actions[extra]
	delete(t.actions, extra)
	delete(t.openCalls, id)
	delete(t.unwanted, id)
	return action
}

// onDelivery sets a call's action, unless the call has been cancelled.
func (t *deliveryTransport) onDelivery(request *sdk.CallToolRequest, action func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, open := t.actions[request.Extra]; open {
		t.actions[request.Extra] = action
	}
}

// awaitLastAction waits for the action of the last result, which a quick client's next call could otherwise overtake.
func (t *deliveryTransport) awaitLastAction() {
	t.deliveryMu.Lock()
	defer t.deliveryMu.Unlock()
}
