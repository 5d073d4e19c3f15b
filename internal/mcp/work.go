package mcp

import (
	"context"
	"slices"

	"de-run/internal/api"
	"de-run/internal/app"
)

type diffInput struct {
	IDs  []string `json:"ids" jsonschema:"mcp.ids"`
	Stat bool     `json:"stat,omitempty" jsonschema:"mcp.stat"`
	All  bool     `json:"all,omitempty" jsonschema:"mcp.all"`
	Page int      `json:"page,omitempty" jsonschema:"mcp.page_number"`
}

func (c *call) diff(ctx context.Context, in diffInput) (reply, error) {
	diff, err := c.app.Diff(ctx, in.IDs, app.DiffOptions{StatOnly: in.Stat, All: in.All})
	if err != nil {
		return reply{}, err
	}
	text := c.printer.Diff(diff)
	if in.Page != 0 {
		return c.pageReply(nil, text, in.Page)
	}
	return reply{text: c.printer.TruncatePatch(text), value: diff}, nil
}

// refsOf joins the two keys by which apply and discard take their tasks. The first release had only id.
func refsOf(id string, ids []string) ([]string, error) {
	if id != "" {
		ids = slices.Concat([]string{id}, ids)
	}
	if len(ids) == 0 {
		return nil, api.Usage("mcp.missing", "key", "ids", "keys", "{ids: [string]}")
	}
	return ids, nil
}

type applyInput struct {
	IDs     []string `json:"ids,omitempty" jsonschema:"mcp.ids"`
	ID      string   `json:"id,omitempty"`
	Check   *string  `json:"check,omitempty" jsonschema:"mcp.apply_check"`
	Markers bool     `json:"markers,omitempty" jsonschema:"mcp.markers"`
	Force   bool     `json:"force,omitempty" jsonschema:"mcp.force"`
}

// unfinishedApply is the reply of a call whose apply goes on.
type unfinishedApply struct {
	Expired bool   `json:"expired"`
	Text    string `json:"text"`
}

func (c *call) apply(ctx context.Context, in applyInput) (reply, error) {
	refs, err := refsOf(in.ID, in.IDs)
	if err != nil {
		return reply{}, err
	}
	running := c.applies.startOrJoin(app.ApplyOptions{Refs: refs, Check: in.Check, Markers: in.Markers, Force: in.Force})
	timing := c.app.Timing.Caller
	ctx, cancel := context.WithDeadline(ctx, c.began.Add(timing.MCPCall-timing.MCPReply))
	defer cancel()
	select {
	case <-running.done:
	case <-ctx.Done():
		text := c.printer.Line("mcp.still_applying")
		return reply{text: text, value: unfinishedApply{Expired: true, Text: text}}, nil
	}
	if running.err != nil {
		return reply{}, running.err
	}
	report := running.report
	return reply{text: c.printer.ApplyReport(report), value: report.Output(), failed: !report.Complete(), forgetProgress: report}, nil
}

type undoInput struct {
	ID    string `json:"id" jsonschema:"mcp.task"`
	Force bool   `json:"force,omitempty" jsonschema:"mcp.force"`
}

func (c *call) undo(ctx context.Context, in undoInput) (reply, error) {
	undone, err := c.app.Undo(ctx, in.ID, in.Force)
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer.Undone(undone), value: undone, failed: !undone.Undone}, nil
}

type discardInput struct {
	IDs []string `json:"ids,omitempty" jsonschema:"mcp.ids"`
	ID  string   `json:"id,omitempty"`
}

func (c *call) discard(ctx context.Context, in discardInput) (reply, error) {
	refs, err := refsOf(in.ID, in.IDs)
	if err != nil {
		return reply{}, err
	}
	discarded, err := c.app.Discard(ctx, refs)
	if err != nil {
		return reply{}, err
	}
	r := c.receiptsReply(discarded.Output(), discarded.Tasks)
	r.text = c.printer.Discarded(discarded)
	return r, nil
}
