package proc

import (
	"os/exec"

	"de-run/internal/api"
)

// WithOwnAttributes adds nothing, since Windows has no umask and no resource limits.
func WithOwnAttributes(env api.Env) api.Env { return env }

// ShedCallersAttributes has nothing to do here.
func ShedCallersAttributes() {}

// AttributesOutOfReach is always empty here.
func AttributesOutOfReach(api.Env) []string { return nil }

func startWith(_ *attributes, cmd *exec.Cmd) error { return cmd.Start() }
