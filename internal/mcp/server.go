// Package mcp serves the verbs as MCP tools: each decodes its input, calls the app and renders the result.
package mcp

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/panics"
	"de-run/internal/view"
)

type server struct {
	sdk     *sdk.Server
	caller  app.Caller
	options Options
	// messages has the words of results, and listingMessages those that describe the tools.
	messages, listingMessages *view.Messages
	tools                     toolSchemas
	transport                 *deliveryTransport
	applies                   *runningApplies
	starts                    *recentStarts
	// ctx ends the calls in flight when the server is interrupted.
	ctx context.Context
	// lateWarning arose after its call's result had gone out, so the next call gives it.
	lateWarning atomic.Pointer[string]
}

// Options are the flags of the mcp verb.
type Options struct {
	// TextOnly leaves out structured content, and words each next step as a tool call.
	TextOnly bool
}

// Serve speaks MCP until the client hangs up or ctx is done. Neither stops a task, since tasks belong to the supervisor.
func Serve(ctx context.Context, caller app.Caller, listingMessages *view.Messages, options Options, in io.Reader, out io.Writer) error {
	caller.Stdin = nil // standard input carries the protocol
	tools := toolSchemas{}
	messages := listingMessages
	instructions := listingMessages.Text("mcp.instructions")
	if options.TextOnly {
		messages = listingMessages.WithCommandsAs(tools)
	} else {
		instructions += " " + listingMessages.Text("mcp.commands_are_tools")
	}
	s := &server{
		sdk: sdk.NewServer(&sdk.Implementation{Name: "de-run", Version: caller.Build.Version}, &sdk.ServerOptions{
			Instructions: instructions,
			Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		}),
		caller:          caller,
		options:         options,
		messages:        messages,
		listingMessages: listingMessages,
		tools:           tools,
		transport:       newDeliveryTransport(&sdk.IOTransport{Reader: io.NopCloser(in), Writer: nopWriteCloser{out}}),
		applies:         newRunningApplies(ctx, caller, messages),
		ctx:             ctx,
	}
	s.starts = &recentStarts{transport: s.transport, window: caller.Timing.Caller.MCPRepeat}
	// Each verb that changes something is a tool of its own, since harnesses grant permission by tool.
	// To keep the tools few, the other reading verbs are folded into wait and status.
	readOnly := &sdk.ToolAnnotations{ReadOnlyHint: true}
	addTool(s, "start", "mcp.start", nil, (*call).start)
	addTool(s, "wait", "mcp.wait", readOnly, (*call).wait)
	addTool(s, "status", "mcp.status", readOnly, (*call).status)
	addTool(s, "send", "mcp.send", nil, (*call).send)
	addTool(s, "retry", "mcp.retry", nil, (*call).retry)
	addTool(s, "answer", "mcp.answer", nil, (*call).answer)
	addTool(s, "cancel", "mcp.cancel", nil, (*call).cancel)
	addTool(s, "recover", "mcp.recover", nil, (*call).recover)
	addTool(s, "diff", "mcp.diff", readOnly, (*call).diff)
	addTool(s, "apply", "mcp.apply", nil, (*call).apply)
	addTool(s, "undo", "mcp.undo", nil, (*call).undo)
	addTool(s, "discard", "mcp.discard", nil, (*call).discard)
	defer s.applies.stop()
	return s.sdk.Run(ctx, s.transport)
}

// nopWriteCloser keeps the SDK from closing a stream that belongs to Serve's caller.
type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }

// addTool decodes the input itself, and not through the SDK, so that bad input gets a kind and a hint like any other failure.
func addTool[In any](s *server, name, descriptionCode string, annotations *sdk.ToolAnnotations, run func(*call, context.Context, In) (reply, error)) {
	schema := inputSchema[In](s.listingMessages)
	s.tools[name] = schema
	tool := &sdk.Tool{Name: name, Description: s.listingMessages.Text(descriptionCode), InputSchema: schema, Annotations: annotations}
	s.sdk.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return s.handle(ctx, request, func(ctx context.Context, c *call) (reply, error) {
			filter := keyFilter{tool: name, schema: schema, onlyReads: annotations != nil && annotations.ReadOnlyHint}
			arguments, err := filter.filterInput(request.Params.Arguments)
			if err != nil {
				return reply{}, err
			}
			c.warnOfUnknown(filter.ignoredKeys())
			var input In
			if err := decodeInput(arguments, schema, &input); err != nil {
				return reply{}, err
			}
			return run(c, ctx, input)
		})
	})
}

func (s *server) handle(ctx context.Context, request *sdk.CallToolRequest, run func(context.Context, *call) (reply, error)) (*sdk.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(s.ctx, cancel)
	defer stop()
	s.transport.awaitLastAction()

	a, err := app.New(s.caller, s.messages)
	c := &call{
		app:      a,
		printer:  &view.Printer{Messages: s.messages, OutputLimit: view.DefaultOutputLimit, SaveOverflow: a.SaveOverflow},
		applies:  s.applies,
		starts:   s.starts,
		textOnly: s.options.TextOnly,
		request:  request,
		began:    time.Now(),
	}
	defer a.Close()
	late := s.lateWarning.Swap(nil)
	if late != nil {
		c.warn([]string{*late})
	}
	var r reply
	if err == nil {
		r, err = c.runInTime(ctx, run)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		r = c.failureReply(s.messages.ExplainError(err))
	}
	if r.markRead != nil {
		s.transport.onDelivery(request, func() {
			warning := a.MarkRead(r.markRead)
			if warning != "" {
				s.lateWarning.Store(&warning)
			}
		})
	}
	if r.forgetProgress != nil {
		s.transport.onDelivery(request, func() { app.ForgetProgress(r.forgetProgress) })
	}
	return c.toolResult(r)
}

// call is one use of a tool. Calls run at the same time, so each has an App of its own.
type call struct {
	app      *app.App
	printer  *view.Printer
	applies  *runningApplies
	starts   *recentStarts
	textOnly bool
	request  *sdk.CallToolRequest
	began    time.Time
	// unknownKeysWarning is "" if no key of the input was ignored.
	unknownKeysWarning string
	// warningLines go above the reply's text.
	warningLines string
}

// mayTakeLonger is true of wait alone, the one tool that may be told to outlast a call's time.
func (c *call) mayTakeLonger() bool { return c.request.Params.Name == "wait" }

// runInTime ends a call before a harness would give up on it.
func (c *call) runInTime(ctx context.Context, run func(context.Context, *call) (reply, error)) (r reply, err error) {
	if !c.mayTakeLonger() {
		limits := c.app.Timing.Caller
		// This comes after the end of a tool's own wait, and still leaves time to reply.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.began.Add(limits.MCPCall-limits.MCPReply/2))
		defer cancel()
	}
	err = panics.Catch(func() (err error) {
		r, err = run(ctx, c)
		return err
	})
	// A fault with no raw cause says for itself what the tool was waiting for.
	fault, isFault := errors.AsType[*api.Fault](err)
	isExplained := err == nil || isFault && fault.Args["cause"] == ""
	if !isExplained && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return r, api.Fail(api.KindTimeout, "mcp.too_slow", "tool", c.request.Params.Name)
	}
	return r, err
}

// printerNow returns the printer with its clock set, since the call may have begun long ago.
func (c *call) printerNow() *view.Printer {
	c.printer.Now = time.Now()
	return c.printer
}

// progressNotifier tells a client that asked for progress how a wait is going. It is nil for a client that did not ask.
func (c *call) progressNotifier(ctx context.Context) func(*api.Snapshot) {
	token := c.request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var notifiedAt time.Time
	return func(now *api.Snapshot) {
		if time.Since(notifiedAt) < c.app.Timing.Caller.MCPProgress {
			return
		}
		notifiedAt = time.Now()
		// A broken connection ends ctx, so the error needs no handling here.
		_ = c.request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
			ProgressToken: token,
			// The number must grow each time, which a count of ended tasks would not.
			Progress: time.Since(c.began).Seconds(),
			Message:  c.printerNow().ProgressLine(now, 160),
		})
	}
}
