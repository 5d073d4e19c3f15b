// Package proc starts, guards and ends processes. It holds what differs between
// operating systems, and no policy.
package proc

import (
	"context"
	"os/exec"
)

// The roles in which the binary runs itself.
const (
	RoleGuard      = "__guard"
	RoleDrain      = "__drain"
	RoleDetach     = "__detach"
	RoleSupervisor = "__supervisor"
)

// TagVar holds the tag of a guarded process, so that all it starts can be found after it is gone.
const TagVar = "DE_RUN_MARK"

// Command is for a short, unguarded run of a program that needs no terminal.
func Command(ctx context.Context, env []string, argv ...string) *exec.Cmd {
	return withoutWindow(programCommand(ctx, argv, env))
}
