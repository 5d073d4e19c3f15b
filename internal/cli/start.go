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
	wait := addWaitFlags(flags)
	var sessionCount *int
	addOptionalInt(flags, "sessions", &sessionCount)
	flags.Lookup("sessions").NoOptDefVal = "15"
	return func(ctx context.Context, _ []string) error {
		if sessionCount != nil {
			c.warnings = append(c.warnings, api.LastValueWins("engine", options.Texts("engine"))...)
			c.printWarnings()
			return c.printSessions(ctx, *sessionCount, options.Input().Engine)
		}
		if err := wait.refuseWithoutWait("start"); err != nil && !*thenWait {
			return err
		}
		// Beside --wait, a caller may well take --timeout for the limit of the wait, as it is on send.
		if *thenWait && flags.Changed("timeout") && wait.Timeout == nil {
			c.warnings = append(c.warnings, api.NewMessage("input.timeout_is_for_rounds"))
		}
		batch.Flags = *options
		batch.Warnings = c.warnings
		started, err := c.app.Start(ctx, batch)
		if err != nil {
			return err
		}
		started.Warnings = append(started.Warnings, c.unreadInputWarnings()...)
		if !*thenWait {
			c.warn(started.Warnings...)
			return c.printSnapshot(started, (*view.Printer).Started)
		}
		// The ID goes out first, in case the caller's shell is killed during the wait.
		c.printStderr(c.printer().Line("view.started", "run", started.RunID))
		c.warn(started.Warnings...)
		wait.warnings = started.Warnings
		return c.waitAndReport(ctx, *wait, started.RunID)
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
