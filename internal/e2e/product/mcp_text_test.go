package product

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// callForText calls a tool of `mcp --text`, with the key that Gemini CLI adds.
func (h mcpCaller) callForText(tool string, input toolArgs) string {
	h.T.Helper()
	input["wait_for_previous"] = true
	result, err := h.session.CallTool(h.T.Context(), &mcp.CallToolParams{Name: tool, Arguments: input})
	assert.NoError(h.T, err)
	assert.Equal(h.T, "structured content", result.StructuredContent, nil)
	text := result.Content[0].(*mcp.TextContent).Text
	assert.Lacks(h.T, text, "wait_for_previous")
	return text
}

// follow makes the call of a tool that a text names, exactly as it is written there. It repeats a wait that ran out.
func (h mcpCaller) follow(text, tool string) string {
	h.T.Helper()
	found := regexp.MustCompile(`\b` + tool + `[a-z|]* (\{.*?\})`).FindStringSubmatch(text)
	if found == nil {
		h.T.Fatalf("no call of %s in:\n%s", tool, text)
	}
	var input toolArgs
	assert.NoError(h.T, json.Unmarshal([]byte(found[1]), &input))
	harness.Eventually(h.T, "a wait that does not run out", func() bool {
		text = h.callForText(tool, input)
		return !strings.Contains(text, "the wait ran out")
	})
	return text
}

func TestMCPTextAloneLeadsFromStartToApply(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t).InNewRepo("a.txt", "old\n"), "--text")
	gate := make(chan struct{})
	const answer = "run de-run list --recent 3"
	script := model.Script(kit.Reply{Gate: gate, Status: 400, Text: "refused"}, kit.Question("which?"), kit.Bash("echo new >a.txt"), kit.Say(answer))
	text := h.callForText("start", toolArgs{
		"tasks": []toolArgs{{"prompt": script.Prompt, "priority": 1}}, "defaults": toolArgs{"worktree": true, "ask": true},
		"wait": true, "wait_timeout": 0, "explanation": "why",
	})
	assert.Contains(t, text, "note: ignored unknown keys: explanation, priority\n", "the wait ran out")
	close(gate)
	text = h.follow(text, "wait")
	assert.Contains(t, text, "failed", "refused")
	text = h.follow(h.follow(text, "send"), "wait")
	assert.Contains(t, text, "asks: which?")
	text = h.follow(h.follow(text, "answer"), "wait")
	assert.Contains(t, text, "ok task_", answer)
	assert.Equal(t, "a.txt before apply", h.Read("a.txt"), "old\n")
	assert.Contains(t, h.follow(text, "diff"), "+new")
	h.follow(text, "apply")
	assert.Equal(t, "a.txt", h.Read("a.txt"), "new\n")
	assert.Contains(t, h.follow(text, "discard"), "discarded")
	assert.Contains(t, h.follow(h.callForText("cancel", toolArgs{"id": "absent"}), "status"), "task_")
}

func TestMCPTellsOfAnIgnoredKeyInItsJSONToo(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t))
	started := h.startTasks(toolArgs{"prompt": model.Script(kit.Say("done")).Prompt, "priority": 1})
	assert.Contains(t, strings.Join(started.Warnings, "\n"), "ignored unknown keys: priority")
	assert.Contains(t, started.shown, "next: de-run wait "+started.RunID)
}
