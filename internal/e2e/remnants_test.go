package e2e

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// The engine streams the first half, calls the model again, and stores only the second try.
func TestTextOfABrokenCallIsNoAnswer(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		for second, status := range map[string]api.Status{"": api.Incomplete, "whole": api.OK} {
			gate := make(chan struct{})
			id := c.start(model.Script(kit.Reply{Text: "half a", Finish: "reset", Gate: gate}, kit.Say(second)))
			c.until(id, func(t api.Task) bool { return *t.FinalResult == "half a" })
			close(gate)
			assert.Equal(t, "answer", c.ends(status, id).Answer, second)
		}
	})
}

// The engine would kill it only if it were the shell itself, or held the shell's output.
func TestCancelEndsAProcessThatOutlivesItsShell(t *testing.T) {
	t.Parallel()
	c := private(t, kit.DevEco)
	command, pid := sleeper(t)
	neighbourCommand, neighbourPID := sleeper(t)
	c.start(model.Script(kit.Bash(neighbourCommand)))
	id := c.start(model.Script(kit.Bash("(trap '' TERM; " + command + ") >/dev/null 2>&1; true")))
	sleep, neighbour := pid(), neighbourPID()
	c.until(id, func(t api.Task) bool { return t.TotalActions == 1 })
	c.run(0, "cancel", id)
	assert.Equal(t, "ours and the neighbour's still run", []bool{alive(sleep), alive(neighbour)}, []bool{false, true})
}
