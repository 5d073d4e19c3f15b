package app

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func TestARoundCountsByItsOwnTimeAndModel(t *testing.T) {
	sum := &tally{by: api.ByModel, since: 100, now: 1000, rows: map[string]*api.ConsumptionRow{}}
	add := func(model string, status api.Status, from, to float64, report task.Report) {
		round := task.Round{Placement: task.Placement{Model: model}, StartedAt: from, EndedAt: to, Report: report}
		sum.addRound(&store.TaskRound{TaskID: "task_a_1", Round: round}, status)
	}
	using := func(uses ...task.ModelUse) task.Report {
		return task.Report{Consumption: &task.Consumption{Models: uses}}
	}
	add("early", api.OK, 10, 99, using(task.ModelUse{Tokens: 999}))
	add("parent", api.OK, 90, 110, using(task.ModelUse{Requests: 1, Tokens: 50}, task.ModelUse{Model: "child", Requests: 2, Tokens: 40}))
	add("old", api.OK, 200, 203, task.Report{Tokens: 30})
	add("recovered", api.Failed, 300, 900, task.Report{Consumption: &task.Consumption{LastActive: 305, ReadBack: true}})
	add("stopped", api.Orphaned, 300, 0, task.Report{Consumption: &task.Consumption{LastActive: 307}})
	add("working", api.Running, 990, 0, task.Report{})

	result := sum.result()
	var got [][]any
	for _, row := range result.Rows {
		got = append(got, []any{row.Key, row.Rounds, row.Seconds, *row.Tokens, row.Requests != nil})
	}
	assert.Equal(t, "model, rounds, seconds, tokens, and whether it has details", got, [][]any{
		{"parent", 1, 20.0, 50, true}, {"child", 0, 0.0, 40, true}, {"old", 1, 3.0, 30, false},
		{"recovered", 1, 5.0, 0, true}, {"stopped", 1, 7.0, 0, true}, {"working", 1, 10.0, 0, true},
	})
	assert.Equal(t, "total", []int{*result.Total.Tokens, *result.Total.Requests, result.Total.RoundsWithoutDetails}, []int{120, 3, 1})
}

func TestACountThatAnAgentDoesNotGiveIsLeftOutOfSums(t *testing.T) {
	sum := &tally{by: api.ByModel, rows: map[string]*api.ConsumptionRow{}}
	for model, unknown := range map[string]task.UnknownCounts{"all": {}, "tokens": {Requests: true, Cost: true}, "none": {Tokens: true, Requests: true, Cost: true}} {
		report := task.Report{Consumption: &task.Consumption{Unknown: unknown, Models: []task.ModelUse{{Requests: 1, Tokens: 5, Input: 3, Output: 2, Cost: 0.5}}}}
		sum.addRound(&store.TaskRound{Round: task.Round{Placement: task.Placement{Model: model}, Report: report}}, api.OK)
	}
	result := sum.result()
	assert.Equal(t, "the row with no counts", result.Rows[2].Amounts, api.Amounts{Rounds: 1, RoundsWithoutTokens: 1, RoundsWithoutRequests: 1, RoundsWithoutCost: 1})
	assert.Equal(t, "total", result.Total, api.Amounts{
		Rounds: 3, Tokens: new(10), InputTokens: new(6), OutputTokens: new(4), CachedTokens: new(0), Requests: new(1), Cost: new(0.5),
		RoundsWithoutTokens: 1, RoundsWithoutRequests: 2, RoundsWithoutCost: 2,
	})
}
