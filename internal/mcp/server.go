// Package mcp serves the verbs as MCP tools: each decodes its input, calls the app and renders the result.
package mcp

import (
	"context"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

// patience is how long a call blocks unless it is told otherwise. The strictest harness gives up at 30 s.
const patience = 25 * time.Second

type server struct {
	*sdk.Server
	caller app.Caller
	words  *view.Words
	post   *post
	// life ends the calls in flight when the server is interrupted.
	life context.Context
}

// Serve speaks MCP until the client hangs up or ctx is done. Tasks belong to the supervisor, so neither stops one.
func Serve(ctx context.Context, caller app.Caller, words *view.Words, in io.ReadCloser, out io.WriteCloser) error {
	caller.Stdin = nil
	s := &server{caller: caller, words: words, post: newPost(&sdk.IOTransport{Reader: in, Writer: out}), life: ctx}
	s.Server = sdk.NewServer(&sdk.Implementation{Name: "de-run", Version: caller.Build.Version}, &sdk.ServerOptions{
		Instructions: words.T("mcp.instructions"),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	// Each verb that changes something is a tool of its own, since harnesses grant permission by tool.
	// To keep to ten, the other reading verbs are folded into wait and status.
	reads := &sdk.ToolAnnotations{ReadOnlyHint: true}
	add(s, "start", "mcp.start", nil, (*call).start)
	add(s, "wait", "mcp.wait", reads, (*call).wait)
	add(s, "status", "mcp.status", reads, (*call).status)
	add(s, "send", "mcp.send", nil, (*call).send)
	add(s, "answer", "mcp.answer", nil, (*call).answer)
	add(s, "cancel", "mcp.cancel", nil, (*call).cancel)
	add(s, "recover", "mcp.recover", nil, (*call).recover)
	add(s, "diff", "mcp.diff", reads, (*call).diff)
	add(s, "apply", "mcp.apply", nil, (*call).apply)
	add(s, "discard", "mcp.discard", nil, (*call).discard)
	return s.Run(ctx, s.post)
}

// call is one use of a tool. Calls run at the same time, so each has an App of its own.
type call struct {
	app     *app.App
	p       *view.Printer
	request *sdk.CallToolRequest
	began   time.Time
	notes   string
}

// add registers a tool. It decodes the input itself, so that bad input gets a kind and a hint like any other failure.
func add[In any](s *server, name, about string, hints *sdk.ToolAnnotations, run func(*call, context.Context, In) (reply, error)) {
	schema := schemaOf[In](s.words)
	tool := &sdk.Tool{Name: name, Description: s.words.T(about), InputSchema: schema, Annotations: hints}
	s.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		s.post.settle()

		c := &call{request: request, began: time.Now()}
		var in In
		var r reply
		var err error
		c.app, err = app.New(s.caller, s.words)
		defer c.app.Close()
		c.p = &view.Printer{Words: s.words, Limit: view.Limit, Keep: c.app.Keep}
		if err == nil {
			err = decode(request.Params.Arguments, schema, &in)
		}
		if err == nil {
			r, err = run(c, ctx, in)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			r = c.failure(s.words.Explain(api.AsFault(err, api.KindUsage, "usage.other")))
		}
		if r.reported != nil {
			s.post.onDelivery(request, func() { c.app.MarkRead(r.reported) })
		}
		return c.result(r)
	})
}

// printer is for the present moment, which may be long after the call began.
func (c *call) printer() *view.Printer {
	c.p.Now = time.Now()
	return c.p
}

// progress tells a client that asked for it how a wait is going. It is nil for one that did not.
func (c *call) progress(ctx context.Context) func(*api.Snapshot) {
	token := c.request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var told time.Time
	return func(now *api.Snapshot) {
		if time.Since(told) < 2*time.Second {
			return
		}
		told = time.Now()
		// The number must grow each time, which a count of ended tasks would not. A broken connection ends ctx.
		_ = c.request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
			ProgressToken: token, Progress: time.Since(c.began).Seconds(), Message: c.printer().Ticker(now, 160),
		})
	}
}
