package mcp

import (
	"context"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

type waitInput struct {
	IDs         []string `json:"ids,omitempty" jsonschema:"mcp.ids"`
	Any         bool     `json:"any,omitempty" jsonschema:"mcp.any"`
	Timeout     *float64 `json:"timeout,omitempty" jsonschema:"mcp.wait_timeout"`
	WaitTimeout *float64 `json:"wait_timeout,omitempty" jsonschema:"mcp.same_as_timeout"`
	Round       int      `json:"round,omitempty" jsonschema:"mcp.round"`
	Page        int      `json:"page,omitempty" jsonschema:"mcp.page_number"`
}

// wait also does the work of the result verb, when it is given a round or a page.
func (c *call) wait(ctx context.Context, in waitInput) (reply, error) {
	isForProject := in.Any && in.Round == 0 && in.Page == 0
	if len(in.IDs) == 0 && !isForProject {
		return reply{}, api.Usage("mcp.missing", "key", "ids", "keys", "{ids: [string]} | {any: true}")
	}
	options := app.WaitOptions{Refs: in.IDs, Any: in.Any}
	key, seconds := "timeout", in.Timeout
	if in.WaitTimeout != nil {
		c.warnOfIgnored("wait_timeout", map[string]bool{"timeout": in.Timeout != nil})
		key, seconds = "wait_timeout", in.WaitTimeout
	}
	if err := limitWait(&options, key, seconds); err != nil {
		return reply{}, err
	}
	if in.Round == 0 && in.Page == 0 {
		return c.waitAndReport(ctx, options, nil)
	}
	c.warnOfIgnored("round, page", map[string]bool{"any": in.Any})
	snapshot, err := c.app.Result(api.OrNull(in.Round), in.IDs...)
	if err != nil {
		return reply{}, err
	}
	t := &snapshot.Tasks[0]
	switch {
	case in.Page == 0:
		return c.reportsReply(snapshot), nil
	case len(snapshot.Tasks) > 1:
		return reply{}, api.Usage("usage.want_task", "id", strings.Join(in.IDs, " "), "count", len(snapshot.Tasks), "task", t.TaskID)
	case !snapshot.Ended():
		return c.waitAndReport(ctx, options, nil)
	}
	r, err := c.pageReply(t, view.AnswerText(t), in.Page)
	if err != nil {
		return reply{}, err
	}
	r.failed = t.Status != api.OK
	r.markRead = snapshot
	return r, nil
}

// thenWaitOptions are those of the wait that start or send ends in. They are checked before anything is sent.
func (c *call) thenWaitOptions(waits bool, seconds *float64) (options app.WaitOptions, err error) {
	if seconds != nil && !waits {
		c.warn([]string{c.printer.Text("input.no_effect_without", "name", "wait_timeout", "other", "wait")})
	}
	err = limitWait(&options, "wait_timeout", seconds)
	return options, err
}

// limitWait takes the limit that a caller gave under a key, if any.
func limitWait(options *app.WaitOptions, key string, seconds *float64) error {
	if seconds == nil {
		return nil
	}
	if *seconds < 0 {
		return api.Usage("usage.not_negative", "name", key, "value", *seconds)
	}
	options.SetTimeoutSeconds(*seconds)
	return nil
}

// waitAndReport waits for what is left of the call's time, unless the options have a timeout.
func (c *call) waitAndReport(ctx context.Context, options app.WaitOptions, warnings []string) (reply, error) {
	timing := c.app.Timing.Caller
	timeLeft := timing.MCPCall - timing.MCPReply - time.Since(c.began)
	if options.Timeout == nil || (*options.Timeout > timeLeft && !c.mayTakeLonger()) {
		options.Timeout = &timeLeft
	}
	options.OnProgress = c.progressNotifier(ctx)
	snapshot, expired, err := c.app.Wait(ctx, options)
	if err != nil {
		return reply{}, err
	}
	snapshot.Warnings = append(snapshot.Warnings, warnings...)
	if !expired {
		return c.reportsReply(snapshot), nil
	}
	text := c.printerNow().Expired(snapshot, c.printer.Command(options.CommandLine()))
	clipAnswers(snapshot)
	value := briefSnapshotOf(snapshot)
	value.Expired = true
	return reply{text: text, value: value}, nil
}

func (c *call) reportsReply(snapshot *api.Snapshot) reply {
	// The text comes first, since it needs keys that the brief snapshot drops.
	text, printed := c.printerNow().Reports(snapshot)
	return reply{text: text, value: briefSnapshotOf(snapshot), failed: snapshot.HasFailure(), markRead: printed}
}
