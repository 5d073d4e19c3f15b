package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

type statusInput struct {
	IDs    []string `json:"ids,omitempty" jsonschema:"mcp.ids"`
	Log    bool     `json:"log,omitempty" jsonschema:"mcp.show_log"`
	Since  int      `json:"since,omitempty" jsonschema:"mcp.since"`
	Step   *int     `json:"step,omitempty" jsonschema:"mcp.step"`
	Models bool     `json:"models,omitempty" jsonschema:"mcp.models"`
	Engine string   `json:"engine,omitempty"`
	Dir    string   `json:"dir,omitempty" jsonschema:"mcp.project"`
	Recent *int     `json:"recent,omitempty" jsonschema:"mcp.recent"`
	Inbox  bool     `json:"inbox,omitempty" jsonschema:"mcp.inbox"`
	Usage  string   `json:"usage,omitempty" jsonschema:"mcp.usage"`
	Period string   `json:"period,omitempty" jsonschema:"mcp.period"`
}

// status also does the work of the verbs usage, models, log and list.
func (c *call) status(ctx context.Context, in statusInput) (reply, error) {
	if in.Engine != "" && !in.Models {
		c.warn([]string{c.printer.Text("input.no_effect_without", "name", "engine", "other", "models")})
	}
	if in.Usage != "" || in.Period != "" {
		c.warnOfIgnored("usage", map[string]bool{"ids": len(in.IDs) > 0, "log": in.Log, "since": in.Since != 0, "step": in.Step != nil, "models": in.Models, "recent": in.Recent != nil, "inbox": in.Inbox})
		return c.usage(app.ConsumptionOptions{By: cmp.Or(in.Usage, api.ByTask), Since: cmp.Or(in.Period, app.DefaultSince), Dir: in.Dir})
	}
	if in.Since != 0 && !in.Log {
		c.warn([]string{c.printer.Text("input.no_effect_without", "name", "since", "other", "log")})
	}
	if len(in.IDs) > 0 && !in.Models {
		c.warnOfIgnored("ids", map[string]bool{"dir": in.Dir != "", "recent": in.Recent != nil, "inbox": in.Inbox})
	}
	switch {
	case in.Models:
		c.warnOfIgnored("models", map[string]bool{"ids": len(in.IDs) > 0, "log": in.Log, "step": in.Step != nil, "recent": in.Recent != nil, "inbox": in.Inbox})
		return c.models(ctx, in.Dir, in.Engine)
	case (in.Log || in.Step != nil) && len(in.IDs) != 1:
		return reply{}, api.Usage("mcp.log_of_one")
	case in.Step != nil:
		c.warnOfIgnored("step", map[string]bool{"since": in.Since != 0})
		return c.step(in.IDs[0], *in.Step)
	case in.Log:
		return c.log(ctx, in.IDs[0], in.Since)
	case len(in.IDs) == 0:
		return c.list(app.ListOptions{Dir: in.Dir, Inbox: in.Inbox, Recent: *cmp.Or(in.Recent, new(app.DefaultRecent))})
	}
	snapshot, err := c.app.Status(in.IDs...)
	if err != nil {
		return reply{}, err
	}
	text := c.printerNow().Progress(snapshot)
	clipAnswers(snapshot)
	return reply{text: text, value: briefSnapshotOf(snapshot)}, nil
}

func (c *call) models(ctx context.Context, dir, engine string) (reply, error) {
	models, err := c.app.Models(ctx, dir, engine)
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer.Truncate(c.printer.Models(models)), value: models}, nil
}

// shortConsumption has only the rows that the text has. Its total is still that of all.
type shortConsumption struct {
	*api.Consumption
	MoreRows int `json:"more_rows,omitempty"`
}

func (c *call) usage(options app.ConsumptionOptions) (reply, error) {
	consumption, err := c.app.Consumption(options)
	if err != nil {
		return reply{}, err
	}
	c.warn(consumption.Warnings)
	text := c.printer.Consumption(consumption)
	shown := min(len(consumption.Rows), view.ShownConsumptionRows)
	value := shortConsumption{Consumption: consumption, MoreRows: len(consumption.Rows) - shown}
	consumption.Rows = consumption.Rows[:shown]
	return reply{text: text, value: value}, nil
}

// shortRow is a task in a listing, where every key of every task would cost the caller too much.
type shortRow struct {
	TaskID  string     `json:"task_id"`
	Name    *string    `json:"name"`
	Status  api.Status `json:"status"`
	Unread  bool       `json:"unread"`
	Blocked *string    `json:"blocked"`
	Project string     `json:"project"`
	Prompt  string     `json:"prompt"`
	// FirstPrompt is left out where it is Prompt, and Work for a task that works in place.
	FirstPrompt string    `json:"first_prompt,omitempty"`
	Work        *api.Work `json:"work,omitempty"`
}

type shortListing struct {
	Tasks    []shortRow      `json:"tasks"`
	Inbox    []shortRow      `json:"inbox,omitempty"`
	Summary  api.ListSummary `json:"summary"`
	Errors   []api.RunError  `json:"errors"`
	Warnings []string        `json:"warnings,omitempty"`
}

func (c *call) list(options app.ListOptions) (reply, error) {
	listing, err := c.app.List(options)
	if err != nil {
		return reply{}, err
	}
	value := shortListing{
		Tasks:    shortRowsOf(slices.Concat(listing.Active, listing.Attention, listing.Recent)),
		Inbox:    shortRowsOf(listing.Inbox),
		Summary:  listing.Summary,
		Errors:   listing.Errors,
		Warnings: listing.Warnings,
	}
	c.warn(listing.Warnings)
	return reply{text: c.printerNow().Listing(listing), value: value, failed: len(listing.Errors) > 0}, nil
}

func shortRowsOf(rows []api.Row) []shortRow {
	short := make([]shortRow, len(rows))
	for i := range rows {
		row := &rows[i]
		short[i] = shortRow{
			TaskID:  row.TaskID,
			Name:    row.Name,
			Status:  row.Status,
			Unread:  row.Unread,
			Blocked: api.OrNull(api.Value(row.Blocked).Kind),
			Project: row.Project,
			Prompt:  view.OneLine(api.Value(row.Prompt), 80),
			Work:    row.Work,
		}
		if first := view.OneLine(row.FirstPrompt, 80); first != short[i].Prompt {
			short[i].FirstPrompt = first
		}
	}
	return short
}

func (c *call) step(ref string, n int) (reply, error) {
	t, step, err := c.app.Step(ref, n)
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer.FullStep(t, step), value: step}, nil
}

type stepList struct {
	Steps []api.Step `json:"steps"`
}

func (c *call) log(ctx context.Context, ref string, since int) (reply, error) {
	var text strings.Builder
	value := stepList{Steps: []api.Step{}}
	err := c.app.Log(ctx, ref, since, false, func(t *api.Task, steps []api.Step, severalTasks bool) error {
		if severalTasks {
			text.WriteString(c.printer.RunSteps(t, steps))
		} else {
			text.WriteString(c.printer.Steps(t, steps))
		}
		value.Steps = append(value.Steps, steps...)
		return nil
	})
	if err != nil {
		return reply{}, err
	}
	return reply{text: c.printer.Log(text.String()), value: value}, nil
}
