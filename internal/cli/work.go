package cli

import (
	"context"

	"github.com/spf13/cobra"

	"de-run/internal/view"
)

func (s *session) diff() *cobra.Command {
	var stat bool
	cmd := s.verb("diff", 1, many, func(ctx context.Context, refs []string) error {
		diff, err := s.app.Diff(ctx, refs, stat)
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(diff)
		}
		p := s.printer()
		if text := p.Diff(diff); p.Limit > 0 {
			return s.print(p.BoundFile(view.Safe(text), text))
		}
		return s.printExact(p.Diff(diff))
	})
	cmd.Flags().BoolVar(&stat, "stat", false, "")
	return cmd
}

func (s *session) apply() *cobra.Command {
	var markers bool
	cmd := s.verb("apply", 1, 1, func(ctx context.Context, args []string) error {
		applied, err := s.app.Apply(ctx, args[0], markers)
		if err != nil {
			return err
		}
		return orExit(show(s, applied, (*view.Printer).Applied), exitUnless(applied.Applied && len(applied.Unmarked) == 0))
	})
	cmd.Flags().BoolVar(&markers, "markers", false, "")
	return cmd
}

func (s *session) discard() *cobra.Command {
	return s.verb("discard", 1, 1, func(ctx context.Context, args []string) error {
		receipt, err := s.app.Discard(ctx, args[0])
		if err != nil || s.json || receipt.Failure != nil {
			return s.showReceipt(receipt, err)
		}
		return s.print(s.words.T("view.discarded", "task", receipt.TaskID) + "\n")
	})
}
