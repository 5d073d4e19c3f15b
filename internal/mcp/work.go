package mcp

import (
	"context"
)

type diffInput struct {
	IDs  []string `json:"ids" jsonschema:"mcp.ids"`
	Stat bool     `json:"stat,omitempty" jsonschema:"mcp.stat"`
	Page int      `json:"page,omitempty" jsonschema:"mcp.page_number"`
}

func (c *call) diff(ctx context.Context, in diffInput) (reply, error) {
	diff, err := c.app.Diff(ctx, in.IDs, in.Stat)
	if err != nil {
		return reply{}, err
	}
	text := c.printer.Diff(diff)
	if in.Page != 0 {
		return c.pageReply(nil, text, in.Page)
	}
	return reply{text: c.printer.TruncatePatch(text), value: diff}, nil
}

type applyInput struct {
	ID      string `json:"id" jsonschema:"mcp.task"`
	Markers bool   `json:"markers,omitempty" jsonschema:"mcp.markers"`
}

func (c *call) apply(ctx context.Context, in applyInput) (reply, error) {
	applied, err := c.app.Apply(ctx, in.ID, in.Markers)
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer.Applied(applied), value: applied, failed: !applied.Complete()}, nil
}

type discardInput struct {
	ID string `json:"id" jsonschema:"mcp.task"`
}

func (c *call) discard(ctx context.Context, in discardInput) (reply, error) {
	receipt, err := c.app.Discard(ctx, in.ID)
	if err != nil {
		return reply{}, err
	}
	if receipt.Failure != nil {
		return c.receiptReply(receipt), nil
	}
	return reply{text: c.printer.Line("view.discarded", "task", receipt.TaskID), value: receipt}, nil
}
