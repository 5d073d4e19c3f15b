package runner

import (
	"context"
	"strings"

	"de-run/internal/api"
)

// runChecks runs a task's checks in order, and returns the first that does not pass. If all pass, the result names them all.
func (j job) runChecks(ctx context.Context) (result api.Check, err error) {
	commands := j.state.Spec.Checks()
	for _, command := range commands {
		result, err = j.runShellCommand(ctx, "check", command, j.state.Spec.Confinement)
		if err != nil || result.ExitCode != 0 {
			return result, err
		}
	}
	result.Command = strings.Join(commands, " && ")
	return result, nil
}
