package product

import (
	"context"
	"encoding/json"
	"os/exec"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
	"de-run/internal/view"
)

// toolArgs is a tool's input, as a model would write it.
type toolArgs = map[string]any

// mcpCaller is a caller who reaches de-run through MCP, with the SDK's client.
type mcpCaller struct {
	harness.Caller
	server        *exec.Cmd
	session       *mcp.ClientSession
	progress      chan *mcp.ProgressNotificationParams
	connectionTap *connectionTap
}

// connectionTap is the client's connection, for what the SDK hides: hanging up in the middle of a call, and the reply to a cancelled one.
type connectionTap struct {
	mcp.Connection
	transport mcp.Transport
	refused   chan error
	// cancelled gets a value when the notice of a cancellation has gone out.
	cancelled chan struct{}
}

func (t *connectionTap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

func (t *connectionTap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok && response.Error != nil {
		t.refused <- response.Error
	}
	return message, err
}

func (t *connectionTap) Write(ctx context.Context, message jsonrpc.Message) error {
	err := t.Connection.Write(ctx, message)
	if request, ok := message.(*jsonrpc.Request); ok && request.Method == "notifications/cancelled" {
		t.cancelled <- struct{}{}
	}
	return err
}

// awaitCancellation returns once the server has read the notice, which the client sends in the background.
func (h mcpCaller) awaitCancellation() {
	h.T.Helper()
	harness.Eventually(h.T, "the notice of the cancellation", func() bool { return len(h.connectionTap.cancelled) > 0 })
	<-h.connectionTap.cancelled
	_, err := h.session.ListTools(h.T.Context(), nil)
	assert.NoError(h.T, err)
}

func overMCP(c harness.Caller, flags ...string) mcpCaller {
	c.T.Helper()
	h := mcpCaller{Caller: c, server: exec.Command(c.Program, append([]string{"mcp"}, flags...)...), progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	h.server.Dir = c.Dir
	h.server.Env = c.Env
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { h.progress <- r.Params },
	})
	var err error
	h.connectionTap = &connectionTap{transport: &mcp.CommandTransport{Command: h.server, TerminateDuration: harness.WaitLimit}, refused: make(chan error, 100)}
	h.connectionTap.cancelled = make(chan struct{}, 100)
	h.session, err = client.Connect(c.T.Context(), h.connectionTap, nil)
	assert.NoError(c.T, err)
	c.T.Cleanup(func() { _ = h.session.Close() })
	return h
}

// toolResult has the keys of every tool's structured result.
type toolResult struct {
	api.Snapshot
	api.Failure
	Expired, Cut bool
	File, Text   string
	Status       api.Status
	Pages        int

	// shown is the text beside it.
	shown string
}

// callTool calls a tool, whose result must be an error or not as told, and within bounds in both forms.
func (h mcpCaller) callTool(isError bool, tool string, input toolArgs) (out toolResult) {
	h.T.Helper()
	ctx, cancel := context.WithTimeout(h.T.Context(), 2*harness.WaitLimit)
	defer cancel()
	params := &mcp.CallToolParams{Name: tool, Arguments: input}
	params.SetProgressToken(tool)
	result, err := h.session.CallTool(ctx, params)
	assert.NoError(h.T, err)
	raw, err := api.Marshal(result.StructuredContent)
	assert.NoError(h.T, err)
	assert.NoError(h.T, json.Unmarshal(raw, &out))
	out.shown = result.Content[0].(*mcp.TextContent).Text
	if result.IsError != isError || harness.HasMissingWords(out.shown) {
		h.T.Fatalf("%s %.200v: isError is %v\n%.3000s", tool, input, result.IsError, out.shown)
	}
	if utf8.RuneCountInString(out.shown) > view.DefaultOutputLimit || len(raw) > 12000 && len(raw) > 2*len(out.shown) {
		h.T.Errorf("%s gave %d bytes of text and %d of JSON", tool, len(out.shown), len(raw))
	}
	return out
}

func (h mcpCaller) startTasks(tasks ...toolArgs) toolResult {
	h.T.Helper()
	return h.callTool(false, "start", toolArgs{"tasks": tasks})
}

// await waits for as long as a loaded machine may need.
func (h mcpCaller) await(isError bool, id string) toolResult {
	h.T.Helper()
	return h.callTool(isError, "wait", toolArgs{"ids": []string{id}, "timeout": harness.WaitLimit.Seconds()})
}

// waitAgainIfExpired repeats a wait that ran out, as a caller is told to.
func (h mcpCaller) waitAgainIfExpired(r toolResult) toolResult {
	h.T.Helper()
	if r.Expired {
		return h.await(false, r.Tasks[0].TaskID)
	}
	return r
}
