package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (c *invocation) send(flags *pflag.FlagSet) runFunc {
	options := addOptionFlags(flags, "prompt", "prompt_file", "file")
	changeFlags := addChangeFlags(flags)
	queue := flags.Bool("queue", false, "")
	steer := flags.Bool("steer", false, "")
	sync := flags.Bool("sync", false, "")
	thenWait := flags.Bool("wait", false, "")
	wait := addWaitFlags(flags)
	return func(ctx context.Context, args []string) error {
		sources := app.PromptSources(*options)
		if len(args) == 2 {
			sources = append(sources, app.PromptSource{Text: args[1]})
		}
		switch {
		case len(sources) == 0 && !*sync:
			return api.Usage("input.no_text")
		case len(sources) > 1:
			return api.Usage("usage.one_text")
		}
		if err := wait.refuseWithoutWait("send"); err != nil && !*thenWait {
			return err
		}
		send := app.SendOptions{Queue: *queue, Steer: *steer, Sync: *sync, Changes: c.changesOf(changeFlags)}
		send.Files = options.Texts("file")
		if len(sources) == 1 {
			send.Text = &sources[0]
		}
		receipt, err := c.app.Send(ctx, args[0], send)
		if err != nil {
			return err
		}
		c.warn(c.unreadInputWarnings()...)
		if !*thenWait || receipt.Failure != nil {
			return c.printReceipt(receipt)
		}
		wait.warnings = c.printer().DisplacedTextWarnings(receipt)
		c.warn(wait.warnings...)
		return c.waitAndReport(ctx, *wait, receipt.TaskID)
	}
}

func (c *invocation) cancel(*pflag.FlagSet) runFunc {
	return func(ctx context.Context, args []string) error {
		receipts, err := c.app.Cancel(ctx, args[0])
		if err != nil {
			return err
		}
		if receipts.RunID == "" {
			return c.printReceipt(&receipts.Tasks[0])
		}
		return c.printReceipts(receipts, receipts.Tasks)
	}
}

func (c *invocation) answer(flags *pflag.FlagSet) runFunc {
	allow := flags.Bool("allow", false, "")
	deny := flags.Bool("deny", false, "")
	askID := flags.String("ask", "", "")
	thenWait := flags.Bool("wait", false, "")
	wait := addWaitFlags(flags)
	return func(ctx context.Context, args []string) error {
		if err := wait.refuseWithoutWait("answer"); err != nil && !*thenWait {
			return err
		}
		// An unset shell variable must not turn the answer into one for any ask.
		if flags.Changed("ask") && *askID == "" {
			return api.Usage("task.ask_id_empty")
		}
		receipt, err := c.app.Answer(ctx, args[0], app.Answer{AskID: *askID, Allow: *allow, Deny: *deny, Text: optionalArg(args, 1)})
		if err != nil {
			return err
		}
		if !*thenWait || receipt.Failure != nil {
			return c.printReceipt(receipt)
		}
		return c.waitAndReport(ctx, *wait, receipt.TaskID)
	}
}

func (c *invocation) recover(flags *pflag.FlagSet) runFunc {
	thenWait := flags.Bool("wait", false, "")
	wait := addWaitFlags(flags)
	return func(ctx context.Context, args []string) error {
		if err := wait.refuseWithoutWait("recover"); err != nil && !*thenWait {
			return err
		}
		snapshot, err := c.app.Recover(ctx, optionalArg(args, 0))
		if err != nil {
			return err
		}
		c.warn(snapshot.Warnings...)
		if *thenWait && len(snapshot.Tasks) > 0 {
			ids := make([]string, len(snapshot.Tasks))
			for i := range snapshot.Tasks {
				ids[i] = snapshot.Tasks[i].TaskID
			}
			wait.warnings = snapshot.Warnings
			return c.waitAndReport(ctx, *wait, ids...)
		}
		return exitAfter(c.printSnapshot(snapshot, (*view.Printer).Progress), exitCodeFor(!snapshot.Has(api.Orphaned)))
	}
}
