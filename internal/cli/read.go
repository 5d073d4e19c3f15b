package cli

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (c *invocation) status(*pflag.FlagSet) runFunc {
	return func(_ context.Context, refs []string) error {
		snapshot, err := c.app.Status(refs...)
		if err != nil {
			return err
		}
		return c.printSnapshot(snapshot, (*view.Printer).Progress)
	}
}

func (c *invocation) list(flags *pflag.FlagSet) runFunc {
	var options app.ListOptions
	flags.BoolVar(&options.Active, "active", false, "")
	flags.BoolVar(&options.Inbox, "inbox", false, "")
	flags.IntVar(&options.Recent, "recent", app.DefaultRecent, "")
	flags.StringVar(&options.Run, "run", "", "")
	flags.StringVar(&options.Dir, "dir", "", "")
	return func(context.Context, []string) error {
		options.History = c.json && !c.brief
		listing, err := c.app.List(options)
		if err != nil {
			return err
		}
		c.warn(listing.Warnings...)
		if c.brief {
			listing.DropLongKeys()
		}
		return exitAfter(printResult(c, listing, (*view.Printer).Listing), exitCodeFor(len(listing.Errors) == 0))
	}
}

func (c *invocation) usage(flags *pflag.FlagSet) runFunc {
	var options app.ConsumptionOptions
	flags.StringVar(&options.Since, "since", app.DefaultSince, "")
	flags.StringVar(&options.Dir, "dir", "", "")
	flags.StringVar(&options.By, "by", api.ByTask, "")
	return func(context.Context, []string) error {
		consumption, err := c.app.Consumption(options)
		if err != nil {
			return err
		}
		c.warn(consumption.Warnings...)
		return printResult(c, consumption, (*view.Printer).Consumption)
	}
}

func (c *invocation) log(flags *pflag.FlagSet) runFunc {
	since := flags.Int("since", 0, "")
	follow := flags.Bool("follow", false, "")
	var step *int
	addOptionalInt(flags, "step", &step)
	return func(ctx context.Context, refs []string) error {
		if step != nil {
			return c.printStep(flags, refs[0], *step)
		}
		if c.json {
			return c.app.Log(ctx, refs[0], *since, *follow, c.printStepsAsJSON)
		}
		// A log that is not followed is gathered first, so that its start can be cut to fit the limit.
		var gathered strings.Builder
		var lastTaskID string
		err := c.app.Log(ctx, refs[0], *since, *follow, func(t *api.Task, steps []api.Step, severalTasks bool) error {
			render := c.printer().Steps
			if severalTasks && t.TaskID != lastTaskID {
				render = c.printer().RunSteps
			}
			lastTaskID = t.TaskID
			if *follow {
				return c.print(render(t, steps))
			}
			gathered.WriteString(render(t, steps))
			return nil
		})
		if err != nil || *follow {
			return err
		}
		return c.print(c.printer().Log(gathered.String()))
	}
}

func (c *invocation) printStep(flags *pflag.FlagSet, ref string, n int) error {
	for _, other := range []string{"since", "follow"} {
		if flags.Changed(other) {
			return api.Usage("usage.exclusive", "flag", "--step", "other", "--"+other)
		}
	}
	t, step, err := c.app.Step(ref, n)
	if err != nil {
		return err
	}
	if !c.json {
		return c.print(c.printer().FullStep(t, step))
	}
	line, err := view.JSONLines([]*api.FullStep{step})
	if err != nil {
		return err
	}
	return c.print(line)
}

func (c *invocation) printStepsAsJSON(_ *api.Task, steps []api.Step, _ bool) error {
	lines, err := view.JSONLines(steps)
	if err != nil {
		return err
	}
	return c.print(lines)
}
