package product

import (
	"fmt"
	"os"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestSteeredTextWaitsForTheEndOfAnAgentsTurn(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	id := c.Start(acting(kit.Turn{{Run: "until test -e release; do sleep 0.05; done; touch finished"}, {Say: "too early"}}, saying("steered")))
	c.Await(id, func(t api.Task) bool { return t.TotalActions == 1 })
	c.Run(0, "send", id, "also this", "--steer")
	assert.Equal(t, "prompts so far", len(c.logged("prompt")), 1)
	c.Write("release", "")
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "steered")
	assert.Equal(t, "the command was left to finish", c.Exists("finished"), true)
	prompts := c.logged("prompt")
	assert.Equal(t, "prompts", len(prompts), 2)
	assert.Contains(t, prompts[1], "also this")
}

func TestACommandThatOutlastsAnAgentsAnswerIsEndedAndNamed(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	first := c.RunToEnd(api.OK, acting(saying("ready")))
	command, pid := harness.SleepCommand(t)
	openCall := fmt.Sprintf(`{"method":"session/update","params":{"sessionId":%q,"update":`+
		`{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","status":"in_progress","rawInput":{"command":%q}}}}`, *first.SessionID, command)
	script := acting(kit.Turn{{Print: openCall}, {SayOutputOf: command + " >/dev/null 2>&1 & until test -e release; do sleep 0.05; done; echo The tests pass."}})
	c.Run(0, "send", first.TaskID, script.Prompt)
	sleeper := pid()
	c.Write("release", "")
	assert.Contains(t, c.Run(0, "wait", first.TaskID).Stdout, "The tests pass.", "had no result")
	assert.Equal(t, "the command runs", harness.Alive(sleeper), false)
}

func TestRecoveryNeedsNoAgent(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	id := c.Start(acting(kit.Turn{{Freeze: true}}))
	harness.Eventually(t, "the prompt", func() bool { return len(c.logged("prompt")) == 1 })
	agent, guard, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, agent, guard)

	c.Run(0, "recover", id)
	task := c.AwaitEnd(api.Failed, id)
	harness.FailedWith(t, task, api.KindCrash)
	assert.Equal(t, "starts of the agent, and tokens", []any{len(c.logged("start")), task.Tokens}, []any{1, (*int)(nil)})
}
