package mcp

import (
	"encoding/json"
	"errors"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/view"
)

func decodeStart(raw string) (input startInput, err error) {
	schema := inputSchema[startInput](view.NewMessages(api.Env{"DE_RUN_LANG=en"}))
	err = decodeInput(json.RawMessage(raw), schema, &input)
	return input, err
}

func TestEachTaskStartsFromTheDefaults(t *testing.T) {
	input, err := decodeStart(`{"tasks": [{"timeout": 0, "read_only": true}, {"timeout": null, "schema": null}]}`)
	assert.NoError(t, err)
	chosen := api.NewTaskInput()
	chosen.Timeout = 0
	chosen.ReadOnly = true
	assert.Equal(t, "tasks", input.Tasks, []taskInput{taskInput(chosen), taskInput(api.NewTaskInput())})
}

func TestAWrongTypeIsNamedByTheCallersKey(t *testing.T) {
	_, err := decodeStart(`{"tasks": [{"timeout": "5"}]}`)
	fault, ok := errors.AsType[*api.Fault](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	assert.Equal(t, "key", fault.Args["key"], "tasks.timeout")
}

func TestRoundTimeoutIsTheTimeoutOfATask(t *testing.T) {
	input, err := decodeStart(`{"tasks": [{"round_timeout": 5}]}`)
	assert.NoError(t, err)
	assert.Equal(t, "timeout", input.Tasks[0].Timeout, 5)
	_, err = decodeStart(`{"tasks": [{"round_timeout": 5, "timeout": 6}]}`)
	assert.Equal(t, "fault", api.AsFault(err, "", "").Code, "usage.exclusive")
}

func TestDefaultsServeEachTaskThatLacksItsOwnKey(t *testing.T) {
	input, err := decodeStart(`{"defaults": {"read_only": true, "check": ["a", "b"], "timeout": 5, "prompt": "p"},
		"tasks": [{"read_only": null}, {"read_only": false, "check": "c", "round_timeout": 6, "prompt_file": "f"}]}`)
	assert.NoError(t, err)
	keysOf := func(task taskInput) []any { return []any{task.ReadOnly, task.Checks(), task.Timeout, task.Prompt} }
	assert.Equal(t, "the first", keysOf(input.Tasks[0]), []any{true, []string{"a", "b"}, 5, "p"})
	assert.Equal(t, "the second", keysOf(input.Tasks[1]), []any{false, []string{"c"}, 6, ""})

	input, err = decodeStart(`{"tasks": [{"check": null}]}`)
	assert.NoError(t, err)
	assert.Equal(t, "checks", len(input.Tasks[0].Checks()), 0)
	for _, defaults := range []string{`{"readonly": true}`, `{"timeout": "5"}`, `{"check": 5}`, `[]`} {
		_, err = decodeStart(`{"defaults": ` + defaults + `, "tasks": [{}]}`)
		assert.Equal(t, defaults+" is refused", err != nil, true)
	}
}

func TestOneTextServesForAListAndLocksAndFilesAddUp(t *testing.T) {
	input, err := decodeStart(`{"defaults": {"lock": ["phone"], "file": "style.md", "after": "a"},
		"tasks": [{"lock": "db", "file": ["b.png"], "after": "b", "copy": ".env", "fallback_model": "p/m", "allow_write": "out"}]}`)
	assert.NoError(t, err)
	task := input.Tasks[0]
	assert.Equal(t, "lists", [][]string{task.Lock, task.Files, task.After, task.Copy, task.FallbackModels, task.AllowWrite},
		[][]string{{"phone", "db"}, {"style.md", "b.png"}, {"b"}, {".env"}, {"p/m"}, {"out"}})
}

func TestAFalseWorktreeDiffersFromNone(t *testing.T) {
	input, err := decodeStart(`{"tasks": [{"worktree": false}, {"worktree": null}, {"worktree": true}]}`)
	assert.NoError(t, err)
	for i, want := range [][]bool{{false, true}, {false, false}, {true, false}} {
		assert.Equal(t, "worktree, in place", []bool{input.Tasks[i].Worktree, input.Tasks[i].InPlace}, want)
	}
}
