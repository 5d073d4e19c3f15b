package cli

import (
	"context"
	"strings"
	"unicode/utf8"
)

// printHelp prints the help of the verb that args begins with, or else the overview.
func (c *invocation) printHelp(args []string) error {
	if len(args) == 0 || args[0] == "help" || strings.HasPrefix(args[0], "-") {
		return c.print(c.messages.Help("root") + "\n")
	}
	// Cobra runs completion, so it is none of our verbs.
	if args[0] == "completion" {
		return c.print(c.messages.Help("completion") + "\n")
	}
	v := findVerb(args[0])
	if v == nil {
		return unknownVerbError(args[0])
	}
	return c.print(c.messages.Help(v.name) + "\n")
}

// printHelpAndModels prints the overview first, since listing the models may have to start an engine.
func (c *invocation) printHelpAndModels(ctx context.Context) error {
	help := c.messages.Help("root") + "\n\n"
	if err := c.print(help); err != nil {
		return err
	}
	if err := c.openApp(); err != nil {
		return err
	}
	models, err := c.app.Models(ctx, ".", "")
	if err != nil {
		return err
	}
	p := c.printer()
	p.OutputLimit = max(p.OutputLimit-utf8.RuneCountInString(help), 0)
	return c.print(p.Truncate(p.Models(models)))
}
