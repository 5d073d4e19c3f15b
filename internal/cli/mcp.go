package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/mcp"
)

func (c *invocation) mcp(*pflag.FlagSet) runFunc {
	return func(ctx context.Context, _ []string) error {
		if c.InIsTerminal {
			c.warn(c.messages.Text("mcp.for_a_harness"))
		}
		return mcp.Serve(ctx, c.caller, c.messages, c.In, c.Out)
	}
}
