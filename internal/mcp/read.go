package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

type waitInput struct {
	IDs     []string `json:"ids" jsonschema:"mcp.ids"`
	Any     bool     `json:"any,omitempty" jsonschema:"mcp.any"`
	Timeout *float64 `json:"timeout,omitempty" jsonschema:"mcp.wait_timeout"`
	Round   int      `json:"round,omitempty" jsonschema:"mcp.round"`
	Page    int      `json:"page,omitempty" jsonschema:"mcp.page_number"`
}

func (c *call) wait(ctx context.Context, in waitInput) (reply, error) {
	w := app.Waiting{Refs: in.IDs, Any: in.Any}
	if in.Timeout != nil {
		if *in.Timeout < 0 {
			return reply{}, api.Usage("usage.not_negative", "name", "timeout", "value", *in.Timeout)
		}
		w.Limit = new(time.Duration(min(*in.Timeout, 1e9) * float64(time.Second)))
	}
	if in.Round == 0 && in.Page == 0 {
		return c.await(ctx, w, nil)
	}
	s, err := c.app.Result(api.OrNull(in.Round), in.IDs...)
	if err != nil {
		return reply{}, err
	}
	t := &s.Tasks[0]
	switch {
	case in.Page == 0:
		return c.report(s), nil
	case len(s.Tasks) > 1:
		return reply{}, api.Usage("usage.want_task", "id", strings.Join(in.IDs, " "), "count", len(s.Tasks), "task", t.TaskID)
	case !s.Ended():
		return c.await(ctx, w, nil)
	}
	r, err := c.page(t, view.Answer(t), in.Page)
	r.failed, r.reported = t.Status != api.OK, s
	return r, err
}

// await waits for what is left of the call's patience, unless w has a limit.
func (c *call) await(ctx context.Context, w app.Waiting, warnings []string) (reply, error) {
	w.Limit, w.Progress = cmp.Or(w.Limit, new(patience-margin-time.Since(c.began))), c.progress(ctx)
	s, expired, err := c.app.Wait(ctx, w)
	if err != nil {
		return reply{}, err
	}
	if s.Warnings = warnings; expired {
		text := c.printer().Expired(s, w.Command())
		value := brief(s)
		value.Expired = true
		shorten(s.Tasks)
		return reply{text: text, value: value}, nil
	}
	return c.report(s), nil
}

// margin is for the last reading of the tasks, and the reply.
const margin = time.Second

func (c *call) report(s *api.Snapshot) reply {
	return reply{text: c.printer().Reports(s), value: brief(s), failed: s.Summary.OK < s.Summary.Done, reported: s}
}

type statusInput struct {
	IDs    []string `json:"ids,omitempty" jsonschema:"mcp.ids"`
	Log    bool     `json:"log,omitempty" jsonschema:"mcp.show_log"`
	Since  int      `json:"since,omitempty" jsonschema:"mcp.since"`
	Models bool     `json:"models,omitempty" jsonschema:"mcp.models"`
	Dir    string   `json:"dir,omitempty" jsonschema:"mcp.project"`
	Recent *int     `json:"recent,omitempty" jsonschema:"mcp.recent"`
}

func (c *call) status(ctx context.Context, in statusInput) (reply, error) {
	switch {
	case in.Models:
		models, err := c.app.Models(ctx, in.Dir, "")
		if err != nil {
			return reply{}, err
		}
		return reply{text: c.p.Bound(c.p.Models(models)), value: models}, nil
	case in.Log && len(in.IDs) != 1:
		return reply{}, api.Usage("mcp.log_of_one")
	case in.Log:
		return c.log(ctx, in.IDs[0], in.Since)
	case len(in.IDs) == 0:
		return c.list(app.Filter{Dir: in.Dir, Recent: *cmp.Or(in.Recent, new(10))})
	}
	s, err := c.app.Status(in.IDs...)
	if err != nil {
		return reply{}, err
	}
	text := c.printer().Progress(s)
	shorten(s.Tasks)
	return reply{text: text, value: brief(s)}, nil
}

// shorten keeps a look at tasks from costing as much as their answers, which are for the wait that marks them read.
func shorten(tasks []api.Task) {
	for i := range tasks {
		tasks[i].Answer, tasks[i].Output = api.Clip(tasks[i].Answer, 160), nil
	}
}

// row is a task in a listing, where every key of every task would cost the caller too much.
type row struct {
	TaskID  string     `json:"task_id"`
	Name    *string    `json:"name"`
	Status  api.Status `json:"status"`
	Unread  bool       `json:"unread"`
	Blocked *string    `json:"blocked"`
	Project string     `json:"project"`
	Prompt  string     `json:"prompt"`
}

type listing struct {
	Tasks    []row           `json:"tasks"`
	Summary  api.ListSummary `json:"summary"`
	Errors   []api.RunError  `json:"errors"`
	Warnings []string        `json:"warnings,omitempty"`
}

func (c *call) list(filter app.Filter) (reply, error) {
	l, err := c.app.List(filter)
	if err != nil {
		return reply{}, err
	}
	value := listing{Tasks: []row{}, Summary: l.Summary, Errors: l.Errors, Warnings: l.Warnings}
	for _, r := range slices.Concat(l.Active, l.Attention, l.Recent) {
		blocked := api.OrNull(api.Value(r.Blocked).Kind)
		value.Tasks = append(value.Tasks, row{r.TaskID, r.Name, r.Status, r.Unread, blocked, r.Project, view.Line(api.Value(r.Prompt), 80)})
	}
	c.warn(l.Warnings)
	return reply{text: c.printer().Listing(l), value: value, failed: len(l.Errors) > 0}, nil
}

type steps struct {
	Steps []api.Step `json:"steps"`
}

func (c *call) log(ctx context.Context, ref string, since int) (reply, error) {
	var text strings.Builder
	all := steps{Steps: []api.Step{}}
	err := c.app.Log(ctx, ref, since, false, func(t *api.Task, steps []api.Step, several bool) error {
		if several {
			text.WriteString("# " + t.TaskID + "\n")
		}
		text.WriteString(c.printer().Steps(t, steps))
		all.Steps = append(all.Steps, steps...)
		return nil
	})
	return reply{text: c.p.BoundTail(cmp.Or(text.String(), c.p.T("view.no_steps")+"\n")), value: all}, err
}
