package contract

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// timesPrompted counts the messages of the script's last request that hold its prompt.
func timesPrompted(script *kit.Script) (count int) {
	for _, message := range script.Requests()[script.Calls()-1].Messages {
		if strings.Contains(message.Text, script.Prompt) {
			count++
		}
	}
	return count
}

func TestABrokenStreamIsContinuedInItsSession(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeConfig, func(t *testing.T, c harness.Caller) {
		// One engine ends the round on a broken stream, and another calls again until it is stopped.
		script := model.Script(kit.Bash("echo the work"), kit.Reply{Text: "half a", Finish: "cut", Repeat: true})
		id := c.Start(script, "--retries", "1")
		task := c.AwaitEnd(api.Incomplete, id)
		assert.Equal(t, "rounds", harness.Statuses(task.History), []api.Status{api.Incomplete, api.Incomplete})
		assert.Equal(t, "times prompted", timesPrompted(script), 1)
		last := script.Requests()[script.Calls()-1]
		assert.Contains(t, last.Last("user"), "cut off")
		assert.Contains(t, last.Last("tool"), "the work")
	})
}

// The test runs alone, since a spent quota fails the other tasks that are queued for the model.
func TestASessionGoesOnWithAnotherModelAfterASpentQuota(t *testing.T) {
	aloneOnEnginesWith(t, kit.CallNews, func(t *testing.T, c harness.Caller) {
		inWords := kit.Reply{Status: 429, Text: "You exceeded your current quota", Code: "insufficient_quota", RetryAfter: 600}
		farOff := kit.Reply{Status: 503, Text: "later", RetryAfter: 3600}
		script := model.Script(kit.Bash("echo the work"), inWords, farOff, kit.Say("done"))
		task := c.RunToEnd(api.Failed, script, "--fallback-model", "mock/alt")
		harness.FailedWith(t, task, api.KindQuota)
		assert.Equal(t, "the fallback", *task.Model+" "+*task.ModelSource, "mock/alt fallback")
		assert.Contains(t, string(task.Error), "mock/alt is used up until 20")

		task = c.Task(0, "retry", task.TaskID, "--model", "mock/gpt-3.5", "--wait")
		assert.Equal(t, "after retry", []string{task.Answer, *task.Model, *task.ModelSource}, []string{"done", "mock/gpt-3.5", "explicit"})
		var called []string
		for _, request := range script.Requests() {
			called = append(called, request.Model)
		}
		assert.Equal(t, "models called", slices.Compact(called), []string{"m", "alt", "gpt-3.5"})
		assert.Equal(t, "times prompted", timesPrompted(script), 1)
		assert.Contains(t, script.Requests()[3].Last("tool"), "the work")
	})
}
