package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

type startInput struct {
	Tasks       []taskInput `json:"tasks"`
	Defaults    taskKeys    `json:"defaults,omitempty" jsonschema:"mcp.defaults"`
	MaxParallel *int        `json:"max_parallel,omitempty" jsonschema:"mcp.max_parallel"`
	Wait        bool        `json:"wait,omitempty" jsonschema:"mcp.then_wait"`
	WaitTimeout *float64    `json:"wait_timeout,omitempty" jsonschema:"mcp.then_wait_timeout"`
}

func (c *call) start(ctx context.Context, in startInput) (reply, error) {
	wait, err := c.thenWaitOptions(in.Wait, in.WaitTimeout)
	if err != nil {
		return reply{}, err
	}
	batch := app.Batch{Tasks: make([]api.TaskInput, len(in.Tasks)), Parallel: in.MaxParallel}
	for i := range in.Tasks {
		batch.Tasks[i] = api.TaskInput(in.Tasks[i])
	}
	start := c.starts.begin(c.request.Extra, batch.Tasks, func(runID string) bool {
		// A run that was never stored can lend its ID. One that has been cancelled since cannot.
		earlier, err := c.app.Status(runID)
		return err != nil || !earlier.Has(api.Cancelled)
	})
	batch.RunID = start.runID
	batch.MayCopyLate = true
	started, err := c.app.Start(ctx, batch)
	if err != nil {
		c.starts.markFailed(start)
		return reply{}, err
	}
	c.warn(started.Warnings)
	if !in.Wait {
		return reply{text: c.printerNow().Started(started), value: briefSnapshotOf(started)}, nil
	}
	wait.Refs = []string{started.RunID}
	waited, err := c.waitAndReport(ctx, wait, started.Warnings)
	if err != nil {
		return reply{}, app.AfterStart(started.RunID, err)
	}
	return waited, nil
}

// taskInput is an api.TaskInput that is decoded on top of the defaults.
type taskInput api.TaskInput

func (t *taskInput) UnmarshalJSON(raw []byte) error {
	input := struct {
		api.TaskInput
		RoundTimeout *int `json:"round_timeout"`
		// Checks is one command, or a list of them.
		Checks        json.RawMessage `json:"check"`
		WantsWorktree *bool           `json:"worktree"`
	}{TaskInput: api.NewTaskInput()}
	err := decodeStrictly(withTextsAsLists(raw), &input)
	// The decoder's path to a wrong value names the embedded structs, of which callers know nothing.
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		typeErr.Field = strings.TrimPrefix(strings.TrimPrefix(typeErr.Field, "TaskInput."), "Options.")
	}
	input.Worktree = api.Value(input.WantsWorktree)
	input.InPlace = input.WantsWorktree != nil && !input.Worktree
	if string(input.Schema) == "null" {
		input.Schema = nil
	}
	if input.Checks != nil && err == nil {
		err = input.SetChecksFromJSON(input.Checks)
	}
	if input.RoundTimeout != nil {
		timeoutDiffers := input.Timeout != api.NewTaskInput().Timeout && input.Timeout != *input.RoundTimeout
		if timeoutDiffers {
			return api.Usage("usage.exclusive", "flag", "timeout", "other", "round_timeout")
		}
		input.Timeout = *input.RoundTimeout
	}
	*t = taskInput(input.TaskInput)
	return err
}

// withTextsAsLists makes a list of one text that a task gives for a list option, as a tasks file does.
func withTextsAsLists(raw []byte) []byte {
	task, isObject := asObject(raw)
	if !isObject {
		return raw
	}
	for _, option := range api.TaskOptions() {
		if option.Type == api.ListOption && task.has(option.Key) {
			task[option.Key] = asList(task[option.Key])
		}
	}
	respelt, _ := api.Marshal(task) // its parts were decoded from JSON
	return respelt
}

// asList leaves any value but a text as it is.
func asList(value json.RawMessage) json.RawMessage {
	if value[0] != '"' {
		return value
	}
	return slices.Concat([]byte("["), value, []byte("]"))
}

// textList is one text, or a list of them.
type textList []string

func (l *textList) UnmarshalJSON(raw []byte) error {
	return json.Unmarshal(asList(raw), (*[]string)(l))
}

// taskInputSchema has a property for each option.
func taskInputSchema(messages *view.Messages) *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: nothing}
	for _, option := range api.TaskOptions() {
		property := &jsonschema.Schema{Type: string(option.Type), Description: messages.MCPDescription(option)}
		if option.Type == api.ListOption {
			property.Items = &jsonschema.Schema{Type: "string"}
		}
		schema.Properties[option.Key] = property
		if option.Alias != "" {
			schema.Properties[option.Alias] = &jsonschema.Schema{Type: property.Type, Description: "= " + option.Key}
		}
		schema.PropertyOrder = append(schema.PropertyOrder, option.Keys()...)
	}
	return schema
}
