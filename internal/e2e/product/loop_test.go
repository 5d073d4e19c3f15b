package product

import (
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestThirtyIdenticalCallsInARowAreALoop(t *testing.T) {
	t.Parallel()
	c := shared(t)
	times := func(n int, replies ...kit.Reply) []kit.Reply { return slices.Repeat(replies, n) }
	thenAnswer := func(replies ...[]kit.Reply) *kit.Script {
		return model.Script(append(slices.Concat(replies...), kit.Say("done"))...)
	}
	failing := kit.Read("missing.txt")

	task := c.RunToEnd(api.Incomplete, thenAnswer(times(30, failing)))
	harness.FailedWith(t, task, api.KindLoop)
	assert.Contains(t, string(task.Error), "missing.txt")
	// The next round counts from nothing.
	c.Run(0, "send", task.TaskID, thenAnswer(times(1, failing)).Prompt, "--wait")

	c.RunToEnd(api.OK, thenAnswer(times(29, failing), times(1, kit.Read("other.txt")), times(2, failing)))
	c.RunToEnd(api.OK, thenAnswer(times(31, failing)), "--max-repeats", "0")
	c.RunToEnd(api.OK, thenAnswer(times(1, failing)), "--max-repeats", "1")
	inDir := func(dir string) kit.Reply {
		return kit.Call("bash", kit.Args{"command": "true", "description": "scripted", "workdir": dir})
	}
	c.RunToEnd(api.OK, thenAnswer(times(1, inDir(t.TempDir()), inDir(t.TempDir()))), "--max-repeats", "2")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--max-repeats", "-1").Stderr, "--max-repeats")
}
