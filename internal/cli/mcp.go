package cli

import (
	"context"

	"github.com/spf13/cobra"

	"de-run/internal/mcp"
)

func (s *session) mcp() *cobra.Command {
	return s.verb("mcp", 0, 0, func(ctx context.Context, _ []string) error {
		if isTerminal(s.In) {
			s.warn(s.words.T("mcp.for_a_harness"))
		}
		return mcp.Serve(ctx, s.caller, s.words, s.In, s.Out)
	})
}
