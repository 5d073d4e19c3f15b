package mcp

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/app"
)

type sendInput struct {
	ID     string   `json:"id" jsonschema:"mcp.task"`
	Prompt string   `json:"prompt,omitempty"`
	Sync   bool     `json:"sync,omitempty" jsonschema:"mcp.sync"`
	Queue  bool     `json:"queue,omitempty" jsonschema:"mcp.queue"`
	Steer  bool     `json:"steer,omitempty" jsonschema:"mcp.steer"`
	Files  textList `json:"file,omitempty"`
	changeInput
	Wait        bool     `json:"wait,omitempty" jsonschema:"mcp.then_wait"`
	WaitTimeout *float64 `json:"wait_timeout,omitempty" jsonschema:"mcp.then_wait_timeout"`
}

func (c *call) send(ctx context.Context, in sendInput) (reply, error) {
	wait, err := c.thenWaitOptions(in.Wait, in.WaitTimeout)
	if err != nil {
		return reply{}, err
	}
	// A caller whose harness gave up on the call would send the text again. An unconfirmed receipt tells it not to.
	sendCtx, cancel := context.WithTimeout(ctx, c.app.Timing.Caller.MCPCall)
	defer cancel()
	options := app.SendOptions{Queue: in.Queue, Steer: in.Steer, Sync: in.Sync, Changes: in.changes()}
	options.Files = in.Files
	if in.Prompt != "" || !in.Sync {
		options.Text = &app.PromptSource{Text: in.Prompt}
	}
	receipt, err := c.app.Send(sendCtx, in.ID, options)
	if err != nil {
		return reply{}, err
	}
	if !in.Wait || receipt.Failure != nil {
		return c.resumedReply(receipt), nil
	}
	warnings := c.printer.DisplacedTextWarnings(receipt)
	c.warn(warnings)
	wait.Refs = []string{receipt.TaskID}
	return c.waitAndReport(ctx, wait, warnings)
}

type answerInput struct {
	ID    string `json:"id" jsonschema:"mcp.task"`
	Ask   string `json:"ask,omitempty" jsonschema:"mcp.ask_id"`
	Text  string `json:"text,omitempty" jsonschema:"mcp.answer_text"`
	Allow bool   `json:"allow,omitempty"`
	Deny  bool   `json:"deny,omitempty"`
}

func (c *call) answer(ctx context.Context, in answerInput) (reply, error) {
	receipt, err := c.app.Answer(ctx, in.ID, app.Answer{AskID: in.Ask, Allow: in.Allow, Deny: in.Deny, Text: in.Text})
	if err != nil {
		return reply{}, err
	}
	return c.resumedReply(receipt), nil
}

type cancelInput struct {
	ID string `json:"id" jsonschema:"mcp.task_or_run"`
}

func (c *call) cancel(ctx context.Context, in cancelInput) (reply, error) {
	receipts, err := c.app.Cancel(ctx, in.ID)
	if err != nil {
		return reply{}, err
	}
	if receipts.RunID == "" {
		return c.receiptReply(&receipts.Tasks[0]), nil
	}
	return c.receiptsReply(receipts, receipts.Tasks), nil
}

type recoverInput struct {
	ID string `json:"id,omitempty" jsonschema:"mcp.task_or_run"`
}

func (c *call) recover(ctx context.Context, in recoverInput) (reply, error) {
	snapshot, err := c.app.Recover(ctx, in.ID)
	if err != nil {
		return reply{}, err
	}
	c.warn(snapshot.Warnings)
	return reply{text: c.printerNow().Progress(snapshot), value: briefSnapshotOf(snapshot), failed: snapshot.Has(api.Orphaned)}, nil
}
