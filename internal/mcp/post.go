package mcp

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// post is a transport that lets a tool act once its result has been written, and
// not at all if the call was cancelled first. The SDK tells a handler neither.
type post struct {
	transport sdk.Transport
	sdk.Connection

	// sending is held from the write of a result to the end of its action.
	sending sync.Mutex

	mu sync.Mutex
	// A call's Extra is all that the connection and the handler both see of it.
	calls   map[jsonrpc.ID]*sdk.RequestExtra
	actions map[*sdk.RequestExtra]func()
}

func newPost(transport sdk.Transport) *post {
	return &post{transport: transport, calls: map[jsonrpc.ID]*sdk.RequestExtra{}, actions: map[*sdk.RequestExtra]func(){}}
}

func (p *post) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	p.Connection, err = p.transport.Connect(ctx)
	return p, err
}

func (p *post) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := p.Connection.Read(ctx)
	request, ok := message.(*jsonrpc.Request)
	switch {
	case !ok:
	case request.Method == "tools/call" && request.IsCall():
		extra := &sdk.RequestExtra{}
		request.Extra = extra
		p.mu.Lock()
		p.calls[request.ID], p.actions[extra] = extra, nil
		p.mu.Unlock()
	case request.Method == "notifications/cancelled":
		var params sdk.CancelledParams
		_ = json.Unmarshal(request.Params, &params) // a bad one names no call
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
			p.take(id)
		}
	}
	return message, err
}

func (p *post) Write(ctx context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return p.Connection.Write(ctx, message)
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	err := p.Connection.Write(ctx, message)
	if action := p.take(response.ID); action != nil && err == nil && response.Error == nil {
		action()
	}
	return err
}

// take forgets a call, and returns its action.
func (p *post) take(id jsonrpc.ID) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	action := p.actions[p.calls[id]]
	delete(p.actions, p.calls[id])
	delete(p.calls, id)
	return action
}

func (p *post) onDelivery(request *sdk.CallToolRequest, action func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, open := p.actions[request.Extra]; open {
		p.actions[request.Extra] = action
	}
}

// settle waits for the action of the last result, which a quick client's next call would overtake.
func (p *post) settle() {
	p.sending.Lock()
	defer p.sending.Unlock()
}
