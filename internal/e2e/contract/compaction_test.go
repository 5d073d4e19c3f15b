package contract

import (
	"slices"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func withTokens(r kit.Reply, tokens int) kit.Reply {
	r.Tokens = tokens
	return r
}

// Each scripted call reports 12 tokens unless it says otherwise, and so does each summary.
func TestReportsSurviveCompaction(t *testing.T) {
	overflow := kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "This model's maximum context length is 20000 tokens"}
	onEnginesWith(t, kit.Compactions, func(t *testing.T, c harness.Caller) {
		for name, test := range map[string]struct {
			replies       []kit.Reply
			answer        string
			calls, tokens int
		}{
			"midway":            {replies: []kit.Reply{withTokens(kit.Bash("true"), 99000), kit.Bash("true"), kit.Say("report")}, answer: "report", calls: 2, tokens: 99002 + 3*12},
			"after an overflow": {replies: []kit.Reply{kit.Bash("true"), overflow, kit.Say("report")}, answer: "report", calls: 1, tokens: 3 * 12},
			"after the answer":  {replies: []kit.Reply{withTokens(kit.Say("report"), 99000), kit.Say("filler")}, answer: "report\n\nfiller", calls: 0, tokens: 99002 + 2*12},
		} {
			task := c.RunToEnd(api.OK, model.Script(test.replies...))
			assert.Equal(t, name, []any{task.Answer, *task.FinalResult, task.TotalActions, *task.Tokens}, []any{test.answer, test.answer, test.calls, test.tokens})
			assert.Contains(t, c.Run(0, "log", task.TaskID).Stdout, "compacted")
		}
	})
}

func TestASendThatStopsACompactionReachesTheModel(t *testing.T) {
	onEnginesWith(t, kit.Compactions, func(t *testing.T, c harness.Caller) {
		compacting := make(chan struct{})
		old := model.Script(kit.Reply{Text: "one", Tokens: 99000}, kit.Reply{Text: "two", Tokens: 99000, Compacting: compacting}, kit.Say("old answer"))
		id := c.Start(old)
		select {
		case <-compacting:
		case <-time.After(harness.WaitLimit):
			t.Fatal("gave up waiting for the second compaction")
		}
		next := model.Script(kit.Say("new answer"))
		assert.Equal(t, "answer", c.Task(0, "send", id, next.Prompt, "--wait").Answer, "new answer")
		assert.Equal(t, "the old prompt's calls", old.Calls(), 2)
		assert.Equal(t, "the prompt itself is sent", slices.Contains(next.Requests()[0].Messages, kit.Message{Role: "user", Text: next.Prompt}), true)
	})
}

func TestASessionTooLargeToCompactSaysSo(t *testing.T) {
	onEnginesWith(t, kit.Compactions, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("full")
		c.Write("opencode.json", `{"compaction": {"auto": false}}`)
		task := c.RunToEnd(api.Failed, model.Script(kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "maximum context length is 20000 tokens", Repeat: true}))
		harness.FailedWith(t, task, api.KindContext)
		assert.Contains(t, *task.ErrorHint, "new task")
	})
}

func TestAnOverflowThatCompactionDoesNotMendSaysSo(t *testing.T) {
	overflow := kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "maximum context length is 20000 tokens"}
	endless := overflow
	endless.Repeat = true
	onEnginesWith(t, kit.Compactions, func(t *testing.T, c harness.Caller) {
		task := c.RunToEnd(api.Failed, model.Script(endless))
		harness.FailedWith(t, task, api.KindContext)
		assert.Contains(t, string(task.Error), "20000 tokens")

		// One that it did mend is not blamed for what goes wrong later.
		task = c.RunToEnd(api.Incomplete, model.Script(overflow, kit.Reply{Text: "again", Tokens: 99000, Repeat: true}))
		harness.FailedWith(t, task, api.KindNoAnswer)
	})
}
