package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/view"
)

func (c *invocation) diff(flags *pflag.FlagSet) runFunc {
	statOnly := flags.Bool("stat", false, "")
	return func(ctx context.Context, refs []string) error {
		diff, err := c.app.Diff(ctx, refs, *statOnly)
		if err != nil {
			return err
		}
		if c.json {
			return c.printJSON(diff)
		}
		p := c.printer()
		if p.OutputLimit == 0 {
			return c.printExact(p.Diff(diff))
		}
		return c.print(p.TruncatePatch(p.Diff(diff)))
	}
}

func (c *invocation) apply(flags *pflag.FlagSet) runFunc {
	markers := flags.Bool("markers", false, "")
	return func(ctx context.Context, args []string) error {
		applied, err := c.app.Apply(ctx, args[0], *markers)
		if err != nil {
			return err
		}
		return exitAfter(printResult(c, applied, (*view.Printer).Applied), exitCodeFor(applied.Complete()))
	}
}

func (c *invocation) discard(*pflag.FlagSet) runFunc {
	return func(ctx context.Context, args []string) error {
		receipt, err := c.app.Discard(ctx, args[0])
		if err != nil {
			return err
		}
		if c.json || receipt.Failure != nil {
			return c.printReceipt(receipt)
		}
		return c.print(c.printer().Line("view.discarded", "task", receipt.TaskID))
	}
}
