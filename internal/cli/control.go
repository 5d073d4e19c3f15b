package cli

import (
	"context"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (s *session) showReceipt(receipt *api.Receipt, err error) error {
	if err != nil {
		return err
	}
	return s.showReceipts(receipt, *receipt)
}

func (s *session) send() *cobra.Command {
	var (
		texts       []app.Text
		queue, wait bool
		w           waiting
	)
	cmd := s.verb("send", 1, 2, func(ctx context.Context, args []string) error {
		if len(args) == 2 {
			texts = append(texts, app.Text{Typed: args[1]})
		}
		switch {
		case len(texts) == 0:
			return api.Usage("usage.no_prompt")
		case len(texts) > 1:
			return api.Usage("usage.one_text")
		case !wait && (w.raw || w.Limit != nil):
			return api.Usage("usage.needs", "verb", "send", "flag", "--raw, --timeout", "other", "--wait")
		}
		receipt, err := s.app.Send(ctx, args[0], texts[0], queue)
		if err != nil || !wait || receipt.Failure != nil {
			return s.showReceipt(receipt, err)
		}
		s.warn(s.printer().Displaced(receipt)...)
		return s.await(ctx, w, receipt.TaskID)
	})
	flags := cmd.Flags()
	promptFlags(flags, &texts)
	flags.BoolVar(&queue, "queue", false, "")
	flags.BoolVar(&wait, "wait", false, "")
	w.flags(flags)
	return cmd
}

func (s *session) cancel() *cobra.Command {
	return s.verb("cancel", 1, 1, func(ctx context.Context, args []string) error {
		receipts, err := s.app.Cancel(ctx, args[0])
		if err != nil {
			return err
		}
		if receipts.RunID == "" {
			return s.showReceipt(&receipts.Tasks[0], nil)
		}
		return s.showReceipts(receipts, receipts.Tasks...)
	})
}

func (s *session) answer() *cobra.Command {
	var allow, deny bool
	cmd := s.verb("answer", 1, 2, func(ctx context.Context, args []string) error {
		return s.showReceipt(s.app.Answer(ctx, args[0], allow, deny, append(args, "")[1]))
	})
	cmd.Flags().BoolVar(&allow, "allow", false, "")
	cmd.Flags().BoolVar(&deny, "deny", false, "")
	return cmd
}

func (s *session) recover() *cobra.Command {
	return s.verb("recover", 0, 1, func(ctx context.Context, args []string) error {
		snapshot, err := s.app.Recover(ctx, append(args, "")[0])
		if err != nil {
			return err
		}
		return orExit(s.showSnapshot(snapshot, (*view.Printer).Progress), exitUnless(!snapshot.Has(api.Orphaned)))
	})
}
