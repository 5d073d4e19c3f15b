package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/app"
	"de-run/internal/view"
)

func (c *invocation) diff(flags *pflag.FlagSet) runFunc {
	var options app.DiffOptions
	flags.BoolVar(&options.StatOnly, "stat", false, "")
	flags.BoolVar(&options.All, "all", false, "")
	return func(ctx context.Context, refs []string) error {
		diff, err := c.app.Diff(ctx, refs, options)
		if err != nil {
			return err
		}
		if c.json {
			return c.printJSON(diff)
		}
		p := c.printer()
		text := p.Diff(diff)
		if p.FitsOutput(text) {
			return c.printExact(text)
		}
		// A caller who pipes the patch to git apply never sees the notice in it.
		c.warn(p.Text("work.diff_cut"))
		return c.print(p.TruncatePatch(text))
	}
}

func (c *invocation) apply(flags *pflag.FlagSet) runFunc {
	var options app.ApplyOptions
	flags.BoolVar(&options.Markers, "markers", false, "")
	flags.BoolVar(&options.Force, "force", false, "")
	checks := flags.StringArray("check", nil, "")
	return func(ctx context.Context, refs []string) error {
		options.Refs = refs
		if len(*checks) > 0 {
			options.Check = &(*checks)[0]
			options.MoreChecks = (*checks)[1:]
		}
		report, err := c.app.Apply(ctx, options)
		if err != nil && ctx.Err() != nil {
			c.warn(c.messages.Text("work.interrupted"))
			return exitInterrupted
		}
		if err != nil {
			return err
		}
		if c.json {
			err = c.printJSON(report.Output())
		} else {
			err = c.print(c.printer().ApplyReport(report))
		}
		if err != nil {
			return err
		}
		app.ForgetProgress(report)
		return exitCodeFor(report.Complete())
	}
}

func (c *invocation) undo(flags *pflag.FlagSet) runFunc {
	force := flags.Bool("force", false, "")
	return func(ctx context.Context, args []string) error {
		undone, err := c.app.Undo(ctx, args[0], *force)
		if err != nil {
			return err
		}
		return exitAfter(printResult(c, undone, (*view.Printer).Undone), exitCodeFor(undone.Undone))
	}
}

func (c *invocation) discard(*pflag.FlagSet) runFunc {
	return func(ctx context.Context, refs []string) error {
		discarded, err := c.app.Discard(ctx, refs)
		if err != nil {
			return err
		}
		worst := worstExitCode(discarded.Tasks)
		switch {
		case c.json:
			return exitAfter(c.printJSON(discarded.Output()), worst)
		case discarded.OneTask && worst != exitOK:
			return c.printReceipt(&discarded.Tasks[0])
		}
		return exitAfter(c.print(c.printer().Discarded(discarded)), worst)
	}
}
