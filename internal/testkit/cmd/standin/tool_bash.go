package main

import (
	"context"
	"strings"
	"time"
)

// abortGrace is how long an aborted call waits for its command. One that ignores SIGTERM outlives the abort's reply.
const abortGrace = 200 * time.Millisecond

func runBash(ctx context.Context, c call, input struct{ Command string }) (string, error) {
	if err := c.permit(ctx, "bash", simpleCommands(input.Command)...); err != nil {
		return "", err
	}
	if exceedsShellLimit(c.round.engine.product, input.Command) {
		return "The command was terminated after exceeding its timeout", nil
	}
	cmd, err := shellCommand(input.Command)
	if err != nil {
		return "", err
	}
	output := newCommandOutput()
	cmd.Dir = c.round.instance.dir
	cmd.Env = shellEnv()
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Start(); err != nil {
		return "", err
	}
	// A command has ended when its shell has, and nothing holds its output any more.
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the exit code tells
		close(ended)
	}()
	if c.followOutput(ctx, output, ended) {
		c.part.State.Metadata.Exit = new(cmd.ProcessState.ExitCode())
		return output.String(), nil
	}
	go stopCommand(cmd.Process, ended)
	select {
	case <-ended:
	case <-time.After(abortGrace):
	}
	return output.String() + "User aborted the command", nil
}

// simpleCommands splits a command line into the pieces that rules are matched against. It takes no notice of quotes.
func simpleCommands(line string) []string {
	commands := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(";&|\n", r) })
	for i, command := range commands {
		commands[i] = strings.TrimSpace(command)
	}
	return commands
}
