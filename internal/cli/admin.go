package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/view"
)

func (c *invocation) models(flags *pflag.FlagSet) runFunc {
	dir := flags.String("dir", ".", "")
	engine := flags.String("engine", "", "")
	return func(ctx context.Context, _ []string) error {
		models, err := c.app.Models(ctx, *dir, *engine)
		if err != nil {
			return err
		}
		return printResult(c, models, func(p *view.Printer, models *api.Models) string { return p.Truncate(p.Models(models)) })
	}
}

func (c *invocation) doctor(flags *pflag.FlagSet) runFunc {
	dir := flags.String("dir", ".", "")
	engine := flags.String("engine", "", "")
	return func(ctx context.Context, _ []string) error {
		diagnosis := c.app.Doctor(ctx, *dir, *engine)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return exitAfter(printResult(c, diagnosis, (*view.Printer).Diagnosis), exitCodeFor(diagnosis.OK))
	}
}

func (c *invocation) clean(flags *pflag.FlagSet) runFunc {
	olderThan := flags.String("older-than", "30d", "")
	dir := flags.String("dir", "", "")
	dryRun := flags.Bool("dry-run", false, "")
	return func(ctx context.Context, _ []string) error {
		// An unset shell variable would otherwise clean every project.
		if flags.Changed("dir") && *dir == "" {
			return api.Usage("usage.flag_value", "flag", "--dir", "value", "", "verb", "clean")
		}
		cleaned, err := c.app.Clean(ctx, *olderThan, *dir, *dryRun)
		if err != nil {
			return err
		}
		return printResult(c, cleaned, (*view.Printer).Cleaned)
	}
}

func (c *invocation) shutdown(flags *pflag.FlagSet) runFunc {
	force := flags.Bool("force", false, "")
	return func(ctx context.Context, _ []string) error {
		stopped, err := c.app.Shutdown(ctx, *force)
		if err != nil {
			return err
		}
		return printResult(c, stopped, (*view.Printer).Stopped)
	}
}
