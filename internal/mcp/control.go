package mcp

import (
	"context"
	"encoding/json"

	"de-run/internal/api"
	"de-run/internal/app"
)

// item is converted to an app.Item, so a key that is added there cannot be forgotten here.
type item struct {
	Dir        string          `json:"dir,omitempty" jsonschema:"mcp.dir"`
	Prompt     string          `json:"prompt,omitempty" jsonschema:"mcp.prompt"`
	PromptFile string          `json:"prompt_file,omitempty" jsonschema:"mcp.prompt_file"`
	Title      string          `json:"title,omitempty"`
	Session    string          `json:"session,omitempty" jsonschema:"mcp.session"`
	Name       string          `json:"name,omitempty" jsonschema:"mcp.name"`
	Engine     string          `json:"engine,omitempty" jsonschema:"mcp.engine"`
	Model      string          `json:"model,omitempty" jsonschema:"mcp.model"`
	Agent      string          `json:"agent,omitempty" jsonschema:"mcp.agent"`
	Setup      string          `json:"setup,omitempty" jsonschema:"mcp.setup"`
	Check      string          `json:"check,omitempty" jsonschema:"mcp.check"`
	ReadOnly   bool            `json:"read_only,omitempty" jsonschema:"mcp.read_only"`
	Worktree   bool            `json:"worktree,omitempty" jsonschema:"mcp.worktree"`
	Ask        bool            `json:"ask,omitempty" jsonschema:"mcp.ask"`
	Timeout    *int            `json:"timeout,omitempty" jsonschema:"mcp.round_timeout"`
	Rounds     *int            `json:"rounds,omitempty" jsonschema:"mcp.rounds"`
	MaxSteps   int             `json:"max_steps,omitempty" jsonschema:"mcp.max_steps"`
	MaxTokens  int             `json:"max_tokens,omitempty" jsonschema:"mcp.max_tokens"`
	Schema     json.RawMessage `json:"schema,omitempty" jsonschema:"mcp.schema"`
}

type startInput struct {
	Tasks       []item `json:"tasks"`
	MaxParallel *int   `json:"max_parallel,omitempty" jsonschema:"mcp.max_parallel"`
	Wait        bool   `json:"wait,omitempty" jsonschema:"mcp.then_wait"`
}

func (c *call) start(ctx context.Context, in startInput) (reply, error) {
	batch := app.Batch{Items: make([]app.Item, len(in.Tasks)), Parallel: in.MaxParallel}
	for i, it := range in.Tasks {
		if string(it.Schema) == "null" {
			it.Schema = nil
		}
		batch.Items[i] = app.Item(it)
	}
	receipt, err := c.app.Start(ctx, batch)
	if err != nil {
		return reply{}, err
	}
	if c.warn(receipt.Warnings); in.Wait {
		return c.await(ctx, app.Waiting{Refs: []string{receipt.RunID}}, receipt.Warnings)
	}
	return reply{text: c.printer().Started(receipt), value: brief(receipt)}, nil
}

type sendInput struct {
	ID     string `json:"id" jsonschema:"mcp.task"`
	Prompt string `json:"prompt"`
	Queue  bool   `json:"queue,omitempty" jsonschema:"mcp.queue"`
	Wait   bool   `json:"wait,omitempty" jsonschema:"mcp.then_wait"`
}

func (c *call) send(ctx context.Context, in sendInput) (reply, error) {
	// A caller whose harness gave up on the call would send again. One with an unconfirmed receipt knows not to.
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	receipt, err := c.app.Send(limited, in.ID, app.Text{Typed: in.Prompt}, in.Queue)
	if err != nil || !in.Wait || receipt.Failure != nil {
		return c.receipt(receipt, err)
	}
	displaced := c.p.Displaced(receipt)
	c.warn(displaced)
	return c.await(ctx, app.Waiting{Refs: []string{receipt.TaskID}}, displaced)
}

func (c *call) receipt(receipt *api.Receipt, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return c.receipts(receipt, *receipt), nil
}

type answerInput struct {
	ID    string `json:"id" jsonschema:"mcp.task"`
	Text  string `json:"text,omitempty" jsonschema:"mcp.answer_text"`
	Allow bool   `json:"allow,omitempty"`
	Deny  bool   `json:"deny,omitempty"`
}

func (c *call) answer(ctx context.Context, in answerInput) (reply, error) {
	return c.receipt(c.app.Answer(ctx, in.ID, in.Allow, in.Deny, in.Text))
}

type cancelInput struct {
	ID string `json:"id" jsonschema:"mcp.task_or_run"`
}

func (c *call) cancel(ctx context.Context, in cancelInput) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	receipts, err := c.app.Cancel(ctx, in.ID)
	if err != nil {
		return reply{}, err
	}
	if receipts.RunID == "" {
		return c.receipt(&receipts.Tasks[0], nil)
	}
	return c.receipts(receipts, receipts.Tasks...), nil
}

type recoverInput struct {
	ID string `json:"id,omitempty" jsonschema:"mcp.task_or_run"`
}

func (c *call) recover(ctx context.Context, in recoverInput) (reply, error) {
	s, err := c.app.Recover(ctx, in.ID)
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer().Progress(s), value: brief(s), failed: s.Has(api.Orphaned)}, nil
}
