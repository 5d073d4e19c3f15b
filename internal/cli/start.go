package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

// start defines the flags that belong to the run. Those of each task come from api.Options.
func (c *invocation) start(flags *pflag.FlagSet) runFunc {
	options := addOptionFlags(flags)
	var batch app.Batch
	flags.StringVar(&batch.TasksFile, "tasks", "", "")
	addOptionalInt(flags, "max-parallel", &batch.Parallel)
	thenWait := flags.Bool("wait", false, "")
	raw := flags.Bool("raw", false, "")
	var sessionCount *int
	addOptionalInt(flags, "sessions", &sessionCount)
	flags.Lookup("sessions").NoOptDefVal = "15"
	return func(ctx context.Context, _ []string) error {
		if sessionCount != nil {
			return c.printSessions(ctx, *sessionCount, options.Input().Engine)
		}
		if *raw && !*thenWait {
			return api.Usage("usage.needs", "verb", "start", "flag", "--raw", "other", "--wait")
		}
		batch.Flags = *options
		started, err := c.app.Start(ctx, batch)
		if err != nil {
			return err
		}
		if !*thenWait {
			c.warn(started.Warnings...)
			return c.printSnapshot(started, (*view.Printer).Started)
		}
		// The ID goes out first, in case the caller's shell is killed during the wait.
		c.printStderr(c.printer().Line("view.started", "run", started.RunID))
		c.warn(started.Warnings...)
		return c.waitAndReport(ctx, waitFlags{raw: *raw}, started.RunID)
	}
}

func (c *invocation) printSessions(ctx context.Context, count int, engine string) error {
	sessions, err := c.app.Sessions(ctx, count, engine)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(sessions)
	}
	// Programs read these lines, so they are never cut.
	lines, err := view.JSONLines(sessions)
	if err != nil {
		return err
	}
	return c.print(lines)
}
