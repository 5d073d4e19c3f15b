package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

func (c *invocation) retry(flags *pflag.FlagSet) runFunc {
	changeFlags := addChangeFlags(flags)
	thenWait := flags.Bool("wait", false, "")
	wait := addWaitFlags(flags)
	return func(ctx context.Context, refs []string) error {
		if err := wait.refuseWithoutWait("retry"); err != nil && !*thenWait {
			return err
		}
		retried, err := c.app.Retry(ctx, refs, c.changesOf(changeFlags))
		if err != nil {
			return err
		}
		c.warn(retried.Warnings...)
		if *thenWait && !retried.HasFailure() {
			c.printStderr(c.printer().RetryCounts(retried))
			wait.warnings = retried.Warnings
			return c.waitAndReport(ctx, *wait, retried.IDs...)
		}
		code := worstExitCode(retried.Tasks)
		if c.json {
			return exitAfter(c.printJSON(retried), code)
		}
		return exitAfter(c.print(c.printer().Retried(retried)), code)
	}
}

// addChangeFlags adds the options that change a task. The round's limit has only its long name, since --timeout is the wait's.
func addChangeFlags(flags *pflag.FlagSet) *api.FlagValues {
	values := &api.FlagValues{}
	for _, option := range api.ChangeableOptions() {
		names := option.Flags()
		name := names[len(names)-1]
		flags.Var(optionFlag{option: option, name: name, values: values}, name, "")
	}
	return values
}

func (c *invocation) changesOf(values *api.FlagValues) *api.OptionChanges {
	changes, warnings := values.Changes()
	for _, warning := range warnings {
		c.warn(c.messages.Render(warning))
	}
	return changes
}
