package store

import (
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestARetryByDefaultKeepsTheFirstFormat(t *testing.T) {
	s := writer(t, newHome(t))
	state, _ := task.New("task_a_1", api.Spec{Options: api.NewTaskInput().Options}, "prompt", time.Now())
	create(t, s, state)
	failed := task.Report{MessageID: "msg", Tokens: 10, Fault: api.Fail(api.KindProvider, "engine.provider"), Transient: true}
	for _, event := range []task.Event{task.Prepared{Session: "ses"}, task.Finished{Report: failed}, task.BackOffEnded{}, task.Prepared{Session: "ses"}} {
		var effects []task.Effect
		state, effects = task.Apply(state, time.Now(), event, timing.Default().Task)
		assert.NoError(t, s.Save(Change{State: &state, Effects: effects}))
	}
	assert.Equal(t, "the second round", state.Round.Prompt.Source, task.Continue)
	assert.Equal(t, "the format", formatOf(t, s), 1)
}
