package cli

import (
	"context"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/view"
)

func (s *session) models() *cobra.Command {
	var dir, engine string
	cmd := s.verb("models", 0, 0, func(ctx context.Context, _ []string) error {
		models, err := s.app.Models(ctx, dir, engine)
		if err != nil {
			return err
		}
		return show(s, models, func(p *view.Printer, m *api.Models) string { return p.Bound(p.Models(m)) })
	})
	cmd.Flags().StringVar(&dir, "dir", ".", "")
	cmd.Flags().StringVar(&engine, "engine", "", "")
	return cmd
}

func (s *session) doctor() *cobra.Command {
	var dir, engine string
	cmd := s.verb("doctor", 0, 0, func(ctx context.Context, _ []string) error {
		diagnosis := s.app.Doctor(ctx, dir, engine)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return orExit(show(s, diagnosis, (*view.Printer).Diagnosis), exitUnless(diagnosis.OK))
	})
	cmd.Flags().StringVar(&dir, "dir", ".", "")
	cmd.Flags().StringVar(&engine, "engine", "", "")
	return cmd
}

func (s *session) clean() *cobra.Command {
	var age, dir string
	var dryRun bool
	cmd := s.verb("clean", 0, 0, func(ctx context.Context, _ []string) error {
		cleaned, err := s.app.Clean(ctx, age, dir, dryRun)
		if err != nil {
			return err
		}
		return show(s, cleaned, (*view.Printer).Cleaned)
	})
	cmd.Flags().StringVar(&age, "older-than", "30d", "")
	cmd.Flags().StringVar(&dir, "dir", "", "")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "")
	return cmd
}

func (s *session) shutdown() *cobra.Command {
	var force bool
	cmd := s.verb("shutdown", 0, 0, func(ctx context.Context, _ []string) error {
		stopped, err := s.app.Shutdown(ctx, force)
		if err != nil {
			return err
		}
		return show(s, stopped, (*view.Printer).Stopped)
	})
	cmd.Flags().BoolVar(&force, "force", false, "")
	return cmd
}
