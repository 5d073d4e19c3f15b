package contract

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestSteeredTextReachesTheNextStep(t *testing.T) {
	onEnginesWith(t, kit.Steering, func(t *testing.T, c harness.Caller) {
		release := filepath.Join(t.TempDir(), "release")
		gate := make(chan struct{})
		script := model.Script(
			kit.Bash("until [ -e "+release+" ]; do sleep 0.05; done; echo LEFT$((1+1))ALONE"),
			kit.Reply{Text: "too early", Gate: gate},
			kit.Say("steered answer"),
		)
		id := c.Start(script)
		c.Await(id, func(task api.Task) bool { return task.TotalActions == 1 })
		c.Steer(id, "DURING A COMMAND")
		c.Write(release, "")
		harness.AwaitCalls(t, script, 2)
		c.Steer(id, "DURING THE ANSWER")
		close(gate)

		task := c.AwaitEnd(api.OK, id)
		assert.Equal(t, "the end", []any{task.Answer, task.Round, task.Pending}, []any{"steered answer", 1, []string{}})
		requests := script.Requests()
		assert.Contains(t, requests[1].Last("tool"), "LEFT2ALONE")
		assert.Equal(t, "times shown", [][]int{script.TimesShown("DURING A COMMAND"), script.TimesShown("DURING THE ANSWER")}, [][]int{{0, 1, 1}, {0, 0, 1}})
		assert.Equal(t, "the tools", requests[2].Tools, requests[0].Tools)
	})
}

func TestSteeredTextThatMissesItsRoundIsShownOnceOrDropped(t *testing.T) {
	onEnginesWith(t, kit.Steering, func(t *testing.T, c harness.Caller) {
		gate := make(chan struct{})
		script := model.Script(kit.Reply{Status: 400, Text: "no", Gate: gate}, kit.Reply{Stall: true}, kit.Say("done"))
		id := c.Start(script)
		harness.AwaitCalls(t, script, 1)
		c.Steer(id, "AFTER A FAILURE")
		close(gate)
		assert.Equal(t, "pending", c.AwaitEnd(api.Failed, id).Pending, []string{"AFTER A FAILURE"})

		c.Run(0, "retry", id)
		harness.AwaitCalls(t, script, 2)
		c.Steer(id, "CANCELLED")
		assert.Contains(t, c.Run(0, "cancel", id).Stdout, `"dropped"`, "CANCELLED")
		assert.Equal(t, "answer", c.Task(0, "send", id, "go on", "--steer", "--wait").Answer, "done")
		assert.Equal(t, "times shown", [][]int{script.TimesShown("AFTER A FAILURE"), script.TimesShown("CANCELLED")}, [][]int{{0, 1, 1}, {0, 0, 0}})
	})
}

// An engine keeps the text whole beside the summary, or sums it up with the rest. It must then be given again.
func TestSteeredTextOutlastsACompaction(t *testing.T) {
	overflow := kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "This model's maximum context length is 20000 tokens"}
	answer := func(request kit.Request) kit.Reply {
		shown := fmt.Sprint(request.Messages)
		if strings.Contains(shown, "FIRST TEXT") && strings.Contains(shown, "SECOND TEXT") {
			return kit.Say("steered answer")
		}
		return kit.Bash("true")
	}
	onEnginesWith(t, kit.Steering, func(t *testing.T, c harness.Caller) {
		for name, full := range map[string]kit.Reply{"after an answer": withTokens(kit.Say("too early"), 99000), "after an overflow": overflow} {
			gate := make(chan struct{})
			full.Gate = gate
			script := model.Script(full, kit.Reply{From: answer, Repeat: true})
			id := c.Start(script)
			harness.AwaitCalls(t, script, 1)
			c.Steer(id, "FIRST TEXT")
			// The text has the script's marker, since the engine may make it the only prompt that the model is shown.
			c.Steer(id, "SECOND TEXT "+script.Prompt)
			close(gate)
			task := c.AwaitEnd(api.OK, id)
			first := script.TimesShown("FIRST TEXT")
			second := script.TimesShown("SECOND TEXT")
			t.Log(name, first, second)
			assert.Equal(t, name, []any{task.Answer, task.Round, slices.Max(first), slices.Max(second)}, []any{"steered answer", 1, 1, 1})
		}
	})
}
