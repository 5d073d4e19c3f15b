package task

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// afterEvents is a task whose first round has begun, and then met the events.
func afterEvents(events ...Event) State {
	state, _ := New("task_1_1", api.Spec{Options: api.Options{Ask: true}}, "first", time.Time{})
	for _, event := range slices.Concat([]Event{Prepared{}}, events) {
		state, _ = Apply(state, time.Time{}, event, timing.Task{})
	}
	return state
}

var recoverCommand = Commanded{api.Command{Verb: api.Recover}}

func TestAnAnswerThatWasCutIsNeverOK(t *testing.T) {
	answer := func(text string) Report { return Report{Ending: Answered, MessageID: "m", Text: text, Answer: text} }
	fits := strings.Repeat("x", maxRoundTextBytes)
	state := afterEvents(Finished{Report: answer(fits)})
	assert.Equal(t, "status and wholeness", []any{state.Status(), state.Round.Report.Answer == fits}, []any{api.OK, true})

	tooLarge := answer(fits[1:] + "长")
	assert.Equal(t, "status", new(afterEvents(Progressed{tooLarge})).Status(), api.Interrupting)
	for _, events := range [][]Event{
		{Finished{Report: tooLarge}},
		{Progressed{tooLarge}, Finished{Report: tooLarge}},
		{Progressed{tooLarge}, Finished{Report: Report{MessageID: "m"}}},
		{SupervisorDied{}, recoverCommand, Finished{Report: tooLarge}},
	} {
		state := afterEvents(events...)
		assert.Equal(t, "end", describeState(&state), "incomplete (task.oversized)")
		kept := state.Round.Report.Answer
		assert.Equal(t, "cut between characters", len(kept) < len(fits)+len("…") && utf8.ValidString(kept), true)
	}
}

func TestAnAskThatWasCutSaysSo(t *testing.T) {
	fits := strings.Repeat("x", maxAskBytes)
	state := afterEvents(Asked{Ask{Ask: api.Ask{Text: fits, Options: []string{"a"}}}})
	assert.Equal(t, "wholeness and warnings", []any{state.Asks[0].Text == fits, len(state.Warnings)}, []any{true, 0})

	state = afterEvents(Asked{Ask{Ask: api.Ask{Text: fits + fits}}})
	assert.Equal(t, "cut and warning", []any{state.Asks[0].Text == fits+"…", state.Warnings[0].Code}, []any{true, "task.ask_cut"})

	state = afterEvents(Asked{Ask{Ask: api.Ask{Options: []string{"a", fits}}}})
	assert.Equal(t, "options and warning", []any{state.Asks[0].Options, state.Warnings[0].Code}, []any{[]string{"a"}, "task.ask_cut"})
}

func TestRecoveryReportsTheErrorThatEndedTheRound(t *testing.T) {
	refused := api.Fail(api.KindAuth, "engine.auth")
	for want, report := range map[string]Report{
		"failed (engine.auth)":       {Fault: refused},
		"failed (engine.rate_limit)": {Ending: Rejected, Fault: api.Fail(api.KindRateLimit, "engine.rate_limit")},
		"incomplete (task.length)":   {Ending: TooLong},
		"failed (task.crashed)":      {Fault: api.Fail(api.KindEngine, "engine.aborted"), Abort: []byte("{}")},
	} {
		report.MessageID = "m"
		state := afterEvents(SupervisorDied{}, recoverCommand, Finished{Report: report})
		assert.Equal(t, "end", describeState(&state), want)
	}
}
