package contract

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestUsageAgreesWithWhatTheProviderServed(t *testing.T) {
	onEnginesWith(t, kit.CallNews, func(t *testing.T, c harness.Caller) {
		child := model.Script(kit.Reply{Text: "found", Tokens: 1000, Cached: 600})
		overflow := kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "maximum context length is 20000 tokens"}
		parent := model.Script(kit.Reply{Status: 500, Text: "try again", RetryAfter: 1}, overflow, kit.Delegate(child.Prompt), kit.Say("done"))
		task := c.RunToEnd(api.OK, parent, "--model", "mock/alt")

		var got api.Amounts
		for _, row := range harness.RunJSON[api.Consumption](c, 0, "usage").Rows {
			if row.Key == task.TaskID {
				got = row.Amounts
			}
		}
		// The summary is one more request. It and two of the parent's replies have 10 tokens in and 2 out.
		want := api.Amounts{Rounds: 1, Seconds: task.Totals.Seconds, Tokens: new(1002 + 3*12), Requests: new(parent.Calls() + child.Calls() + 1)}
		want.InputTokens = new(400 + 3*10)
		want.OutputTokens = new(4 * 2)
		want.CachedTokens = new(600)
		want.Cost = new(float64(430*kit.InputPrice+8*kit.OutputPrice) / 1e6)
		gotJSON, _ := api.Marshal(got)
		wantJSON, _ := api.Marshal(want)
		assert.Equal(t, "usage", string(gotJSON), string(wantJSON))
	})
}
