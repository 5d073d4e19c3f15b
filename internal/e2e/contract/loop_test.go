package contract

import (
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestALoopIsStoppedAndPollingIsNot(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		// The output is so long that the engine saves it, each time under a new name.
		endless := kit.Bash("seq 3000")
		endless.Repeat = true
		inChild := c.Start(model.Script(kit.Delegate(model.Script(endless).Prompt), kit.Say("done")), "--max-repeats", "3")
		log := t.TempDir() + "/log"
		poll := kit.Bash("echo more >>" + log + "; cat " + log)
		polling := c.Start(model.Script(append(slices.Repeat([]kit.Reply{poll}, 3), kit.Say("done"))...), "--max-repeats", "2")

		task := c.AwaitEnd(api.Incomplete, inChild)
		harness.FailedWith(t, task, api.KindLoop)
		assert.Contains(t, string(task.Error), "bash seq 3000")
		c.AwaitEnd(api.OK, polling)
	})
}
