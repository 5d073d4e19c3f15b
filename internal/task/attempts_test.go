package task

import (
	"slices"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestALoserEndsCancelledAndDiscardedWhateverItWasDoing(t *testing.T) {
	command := func(verb api.Verb) Event {
		return Commanded{Command: api.Command{ID: string(verb), Verb: verb, Text: "x"}}
	}
	answered := Finished{Report: Report{Ending: Answered, MessageID: "m", Answer: "done"}}
	for name, story := range map[string]struct{ before, after []Event }{
		"queued":            {after: []Event{command(api.Cancel), Prepared{}}},
		"running":           {before: []Event{Prepared{}}, after: []Event{command(api.Cancel), answered}},
		"passing its check": {before: []Event{Prepared{}, answered}, after: []Event{command(api.Cancel), Checked{}}},
		"being redirected":  {before: []Event{Prepared{}, command(api.Send)}, after: []Event{command(api.Queue), answered}},
		"a queued orphan":   {before: []Event{SupervisorDied{}}, after: []Event{command(api.Recover), Finished{}, Prepared{}}},
		"an orphan that had answered": {
			before: []Event{Prepared{}, SupervisorDied{}},
			after:  []Event{command(api.Cancel), command(api.Recover), SupervisorDied{}, command(api.Recover), answered, Checked{}},
		},
		"ok a moment later": {before: []Event{Prepared{}, answered, Checked{}}},
	} {
		spec := api.Spec{Attempts: api.TaskRange{First: 1, Last: 2}, Options: api.Options{Worktree: true, Check: "test", Rounds: 1}}
		state, _ := New("task_a_2", spec, "prompt", time.Time{})
		for _, event := range story.before {
			state, _ = Apply(state, time.Time{}, event, timing.Task{})
		}
		state = state.WithWinner("task_a_1")
		for _, event := range story.after {
			assert.Equal(t, name+": discarded before its work has stopped", state.Discarded, false)
			var effects []Effect
			state, effects = Apply(state, time.Time{}, event, timing.Task{})
			assert.Equal(t, name+": sent a prompt", slices.Contains(effects, Effect(Submit{})), false)
		}
		assert.Equal(t, name, []any{state.Status(), state.Discarded, len(state.Commands)}, []any{api.Cancelled, true, 0})
	}
}
