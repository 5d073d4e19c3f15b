package mcp

import (
	"encoding/json"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/view"
)

func testTools() toolSchemas {
	messages := view.NewMessages(api.Env{"DE_RUN_LANG=en"})
	return toolSchemas{
		"start": inputSchema[startInput](messages), "wait": inputSchema[waitInput](messages), "status": inputSchema[statusInput](messages),
		"send": inputSchema[sendInput](messages), "answer": inputSchema[answerInput](messages), "cancel": inputSchema[cancelInput](messages),
		"recover": inputSchema[recoverInput](messages), "diff": inputSchema[diffInput](messages), "apply": inputSchema[applyInput](messages),
		"retry": inputSchema[retryInput](messages), "undo": inputSchema[undoInput](messages), "discard": inputSchema[discardInput](messages),
	}
}

func filterFor(tools toolSchemas, tool string) *keyFilter {
	return &keyFilter{tool: tool, schema: tools[tool], onlyReads: tool == "wait" || tool == "status" || tool == "diff"}
}

func TestEveryToolIgnoresTheKeysThatAHarnessAdds(t *testing.T) {
	const added = `{"wait_for_previous": true, "toolSummary": "s", "tool_call_id": "1", "isolation": null,
		"explanation": "why", "run_in_background": false, "task_progress": "1 of 2", "_meta": {"trace": 1}}`
	tools := testTools()
	for tool := range tools {
		filter := filterFor(tools, tool)
		kept, err := filter.filterInput(json.RawMessage(added))
		assert.NoError(t, err)
		assert.Equal(t, tool, string(kept), "{}\n")
		assert.Equal(t, tool, filter.ignoredKeys(), "_meta, explanation, run_in_background, task_progress")
	}
}

func TestAKeyThatMattersIsNeverIgnored(t *testing.T) {
	tools := testTools()
	for _, test := range []struct{ tool, input, code string }{
		{"start", `{"tasks": [{"readonly": true}]}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{"read_only": false, "read-only": true}]}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{}, {"worktre": true}]}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{"cwd": "a"}]}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{"isolation": "worktree"}]}`, "input.key_protection"},
		{"start", `{"tasks": [{"depends_on": ["a"]}]}`, "input.key_order"},
		{"start", `{"tasks": [{"options": {"read_only": true}}]}`, "input.key_nested"},
		{"start", `{"tasks": [{}], "defaults": {"raed_only": true}}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{}], "default": {"model": "a/b"}}`, "mcp.key_misspelt"},
		{"start", `{"tasks": [{}], "read_only": true, "wait_for_previous": true}`, "mcp.key_of_task"},
		{"start", `{"tasks": [{}], "model": "a/b"}`, "mcp.key_of_task"},
		{"start", `{"tasks": [{}], "isolated": true}`, "input.key_protection"},
		{"start", `{"tasks": [{}], "sandbox": true}`, "mcp.key_of_task"},
		{"send", `{"id": "a", "read_only": true}`, "mcp.key_refused"},
		{"send", `{"id": "a", "qeue": true}`, "mcp.key_misspelt"},
		{"send", `{"id": "a", "interrupt": false}`, "mcp.key_refused"},
		{"send", `{"id": "a", "sync": true, "message": "m"}`, "mcp.key_refused"},
		{"apply", `{"id": "a", "dry_run": true}`, "mcp.key_refused"},
		{"apply", `{"id": "a", "files": ["f"]}`, "mcp.key_refused"},
		{"apply", `{"id": "a", "chek": "make"}`, "mcp.key_misspelt"},
		{"discard", `{"id": "a", "except": ["b"]}`, "mcp.key_refused"},
		{"retry", `{"ids": ["a"], "only": "failed"}`, "mcp.key_refused"},
		{"recover", `{"task_id": "a"}`, "mcp.key_refused"},
		{"status", `{"task_ids": ["a"]}`, "mcp.key_refused"},
		{"wait", `{"ids": ["a"], "timout": 1}`, "mcp.key_misspelt"},
	} {
		_, err := filterFor(tools, test.tool).filterInput(json.RawMessage(test.input))
		if err == nil {
			t.Errorf("%s took %s", test.tool, test.input)
			continue
		}
		assert.Equal(t, test.input, api.AsFault(err, "", "").Code, test.code)
	}
}

func TestATasksLabelsAreDroppedAndItsOwnKeysKept(t *testing.T) {
	filter := filterFor(testTools(), "start")
	kept, err := filter.filterInput(json.RawMessage(`{"defaults": {"Read_Only": true, "priority": 1},
		"tasks": [{"prompt": "<p>", "task": "a label", "priority": 2, "schema": {"b": 1, "a": 2}}]}`))
	assert.NoError(t, err)
	assert.Equal(t, "input", string(kept), `{"defaults":{"Read_Only":true},"tasks":[{"prompt":"<p>","schema":{"b":1,"a":2}}]}`+"\n")
	assert.Equal(t, "ignored", filter.ignoredKeys(), "priority, task")
}
