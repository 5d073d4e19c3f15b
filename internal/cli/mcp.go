package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/mcp"
)

func (c *invocation) mcp(flags *pflag.FlagSet) runFunc {
	textOnly := flags.Bool("text", false, "")
	return func(ctx context.Context, _ []string) error {
		if c.InIsTerminal {
			c.warn(c.messages.Text("mcp.for_a_harness"))
		}
		c.caller.StaysForWork = true
		return mcp.Serve(ctx, c.caller, c.messages, mcp.Options{TextOnly: *textOnly}, c.In, c.Out)
	}
}
