package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/view"
)

// toolArgs is a tool's input, as a model would write it.
type toolArgs = map[string]any

// harness is a caller who reaches de-run through MCP, with the SDK's client.
type harness struct {
	caller
	server   *exec.Cmd
	session  *mcp.ClientSession
	progress chan *mcp.ProgressNotificationParams
	tap      *tap
}

// tap is the client's connection, for what the SDK hides: hanging up in the middle of a call, and the reply to a cancelled one.
type tap struct {
	mcp.Connection
	transport mcp.Transport
	refused   chan error
}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok && response.Error != nil {
		t.refused <- response.Error
	}
	return message, err
}

func (c caller) overMCP() harness {
	c.t.Helper()
	h := harness{caller: c, server: exec.Command(binary, "mcp"), progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	h.server.Dir, h.server.Env = c.dir, c.env
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { h.progress <- r.Params },
	})
	var err error
	h.tap = &tap{transport: &mcp.CommandTransport{Command: h.server, TerminateDuration: patience}, refused: make(chan error, 100)}
	h.session, err = client.Connect(c.t.Context(), h.tap, nil)
	assert.NoError(c.t, err)
	c.t.Cleanup(func() { _ = h.session.Close() })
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

// use calls a tool, whose result must be an error or not as told, and within bounds in both forms.
func (h harness) use(isError bool, tool string, input toolArgs) (out toolResult) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), 2*patience)
	defer cancel()
	params := &mcp.CallToolParams{Name: tool, Arguments: input}
	params.SetProgressToken(tool)
	result, err := h.session.CallTool(ctx, params)
	assert.NoError(h.t, err)
	raw, err := api.Marshal(result.StructuredContent)
	assert.NoError(h.t, err)
	assert.NoError(h.t, json.Unmarshal(raw, &out))
	out.shown = result.Content[0].(*mcp.TextContent).Text
	if result.IsError != isError || unworded.MatchString(out.shown) {
		h.t.Fatalf("%s %.200v: isError is %v\n%.3000s", tool, input, result.IsError, out.shown)
	}
	if utf8.RuneCountInString(out.shown) > view.Limit || len(raw) > 12000 && len(raw) > 2*len(out.shown) {
		h.t.Errorf("%s gave %d bytes of text and %d of JSON", tool, len(out.shown), len(raw))
	}
	return out
}

func (h harness) begin(tasks ...toolArgs) toolResult {
	h.t.Helper()
	return h.use(false, "start", toolArgs{"tasks": tasks})
}

// await waits for as long as a loaded machine may need.
func (h harness) await(isError bool, id string) toolResult {
	h.t.Helper()
	return h.use(isError, "wait", toolArgs{"ids": []string{id}, "timeout": patience.Seconds()})
}

// outlast repeats a wait that ran out, as a caller is told to.
func (h harness) outlast(r toolResult) toolResult {
	h.t.Helper()
	if r.Expired {
		return h.await(false, r.Tasks[0].TaskID)
	}
	return r
}
