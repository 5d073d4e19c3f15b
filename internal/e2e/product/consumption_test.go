package product

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestUsageCountsEveryRoundHoweverItEnded(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	usage := func(flags ...string) api.Consumption {
		return harness.RunJSON[api.Consumption](c, 0, append([]string{"usage", "--dir", "."}, flags...)...)
	}
	assert.Contains(t, c.Run(0, "usage", "--dir", ".").Stdout, "no rounds since")

	id := c.RunToEnd(api.Failed, model.Script(kit.Bash("true"), kit.Reply{Status: 400, Text: "no"}), "--name", "twice").TaskID
	c.Run(0, "send", id, model.Script(kit.Bash("true"), kit.Say("done")).Prompt, "--wait")
	assert.Contains(t, c.Run(0, "result", id).Stdout, "2 calls, 36 tokens")
	assert.Contains(t, c.Run(1, "result", id, "--round", "1").Stdout, "1 call, 12 tokens")
	assert.Equal(t, "the released key", *c.Task(0, "status", id).Tokens, 24)

	stalling := model.Script(kit.Reply{Tools: kit.Bash("true").Tools, Tokens: 98}, kit.Reply{Text: "thinking", Stall: true})
	live := c.Start(stalling, "--model", "mock/alt")
	c.Await(live, func(t api.Task) bool { return *t.FinalResult != "" })
	for range 2 {
		byModel := usage("--by", "model")
		assert.Equal(t, "total", []int{byModel.Total.Rounds, *byModel.Total.Requests, *byModel.Total.Tokens}, []int{3, 6, 136})
		assert.Equal(t, "first row", []any{byModel.Rows[0].Key, *byModel.Rows[0].Tokens}, []any{"mock/alt", 100})
		c.Run(0, "cancel", live)
	}
	assert.Equal(t, "title", usage().Rows[1].Title, "twice")
	assert.Equal(t, "project", usage("--by", "project", "--since", "all").Rows[0].Key, c.Task(0, "status", id).Project)
	assert.Equal(t, "rows since now", len(usage("--since", "0").Rows), 0)
	assert.Contains(t, c.Run(2, "usage", "--by", "day").Stderr, "--by model")
	assert.Contains(t, c.Run(2, "usage", "--since", "today").Stderr, "--since 7d")

	c.Run(0, append(slices.Repeat([]string{"--prompt", saysDone().Prompt}, 12), "--wait")...)
	out := c.Run(0, "usage", "--dir", ".").Stdout
	assert.Contains(t, out, "4 more", " 280 ")
	assert.Equal(t, "lines", strings.Count(out, "\n"), 13)
}

func TestUsageCountsEachRoundUnderTheModelThatRanIt(t *testing.T) {
	t.Parallel()
	c := private(t)
	spent := kit.Reply{Status: 402, Code: "insufficient_quota", Text: "You exceeded your current quota"}
	script := model.Script(kit.Reply{Tools: kit.Bash("true").Tools, Tokens: 98}, spent, kit.Say("done"))
	c.RunToEnd(api.OK, script, "--fallback-model", "mock/alt")
	var got [][]any
	for _, row := range harness.RunJSON[api.Consumption](c, 0, "usage", "--by", "model").Rows {
		got = append(got, []any{row.Key, row.Rounds, *row.Requests, *row.Tokens})
	}
	assert.Equal(t, "model, rounds, requests and tokens", got, [][]any{{"mock/m", 1, 2, 100}, {"mock/alt", 1, 1, 12}})
	assert.Contains(t, overMCP(c).callTool(false, "status", toolArgs{"usage": "model", "period": "1h"}).shown, "mock/alt", "112")
}
