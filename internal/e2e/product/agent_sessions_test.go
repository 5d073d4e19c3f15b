package product

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestASessionIDThatAnAgentGivesAgainMixesNoTasks(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.Caller = c.WithEnv(kit.ScriptedIDVar + "=1")
	wantRefused := func(id string) {
		t.Helper()
		c.Run(0, "send", id, "go on")
		task := c.AwaitEnd(api.Failed, id)
		harness.FailedWith(t, task, api.KindSession)
		assert.Contains(t, string(task.Error), "given that ID to a new session")
	}
	first := c.Start(acting(running("until test -e release; do sleep 0.05; done")))
	c.Await(first, func(t api.Task) bool { return t.TotalActions == 1 })
	second := c.RunToEnd(api.Failed, acting(saying("second"), saying("second again")))
	assert.Contains(t, string(second.Error), "one task at a time")
	c.Write("release", "")
	assert.Equal(t, "the first task's answer", c.AwaitEnd(api.OK, first).Answer, "ran")

	assert.Equal(t, "answer", c.Task(0, "retry", second.TaskID, "--wait").Answer, "second")
	wantRefused(first)
	assert.Equal(t, "answer", c.Task(0, "send", second.TaskID, "go on", "--wait").Answer, "second again")
	c.RunToEnd(api.OK, acting(saying("borrowed")), "--session", "1")

	// A new process gives the ID to the session by which it loads the directory.
	c.Run(0, "shutdown")
	wantRefused(second.TaskID)
	assert.Equal(t, "prompts", len(c.logged("prompt")), 4)
}

func TestAnAgentThatWorksOnAfterACancelIsEnded(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	id := c.Start(acting(kit.Turn{{Run: "true"}, {FeignStop: true}, {SayOutputOf: "until test -e release; do sleep 0.05; done"}, {Run: "sleep 300"}}, saying("went on")))
	c.Await(id, func(t api.Task) bool { return t.TotalActions == 1 })
	c.Run(0, "cancel", id)
	c.AwaitEnd(api.Cancelled, id)
	c.Write("release", "")
	harness.AwaitExit(t, c.pids()...)
	assert.Equal(t, "answer", c.Task(0, "send", id, "go on", "--wait").Answer, "went on")
}
