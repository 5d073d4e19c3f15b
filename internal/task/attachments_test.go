package task

import (
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestFilesGoWhereTheirTextGoes(t *testing.T) {
	with := func(verb api.Verb, name string) Event {
		return Commanded{Command: api.Command{Verb: verb, Text: name, Files: []api.Attachment{{Name: name, MediaType: api.TextMediaType}}}}
	}
	steer := func(name string) Event {
		commanded := with(api.Send, name).(Commanded)
		commanded.Steer = true
		return commanded
	}
	cancel := Commanded{Command: api.Command{Verb: api.Cancel}}
	retry := Commanded{Command: api.Command{Verb: api.Retry}}
	unready := PrepareFailed{Fault: api.Fail(api.KindEngine, "supervisor.failed")}
	answered := Finished{Report: Report{Ending: Answered, MessageID: "m", Answer: "done"}}
	neverTaken := Finished{Report: Report{Fault: unready.Fault}}
	// ready stands for a Prepared with the files that are due by then.
	var ready Event
	for story, test := range map[string]struct {
		events []Event
		rounds string
	}{
		"a send joins an unsent prompt":       {[]Event{with(api.Send, "b"), with(api.Send, "b"), ready}, "a b"},
		"a send overtakes the job":            {[]Event{with(api.Send, "b"), Prepared{Files: []api.Attachment{{Name: "a", MediaType: api.TextMediaType}}}}, ""},
		"a follow-up has its own":             {[]Event{with(api.Queue, "b"), ready, answered, ready}, "a|b"},
		"a dropped follow-up takes its files": {[]Event{with(api.Queue, "b"), with(api.Send, "c"), ready}, "a c"},
		"a cancel, then a retry":              {[]Event{cancel, unready, retry, ready, answered, with(api.Queue, "b"), ready}, "a|b"},
		"a cancel, then a follow-up":          {[]Event{cancel, unready, with(api.Queue, "b"), with(api.Queue, "c"), ready, answered, ready}, "a b|c"},
		"a later prompt is cancelled":         {[]Event{ready, answered, with(api.Send, "b"), cancel, unready, with(api.Send, "c"), ready}, "a|b c"},
		"steered text misses its round":       {[]Event{ready, with(api.Queue, "d"), steer("b"), steer("c"), answered, ready}, "a|b c"},
		"the engine never had the prompt":     {[]Event{ready, neverTaken, retry, ready}, "a|a"},
	} {
		state, _ := New("task_a_1", api.Spec{}, "a", time.Time{})
		state.AttachToFirstPrompt([]api.Attachment{{Name: "a", MediaType: api.TextMediaType}})
		var rounds []string
		for _, event := range test.events {
			if event == nil {
				event = Prepared{Files: state.NextFiles()}
			}
			roundsBefore := state.Round.N
			state, _ = Apply(state, time.Time{}, event, timing.Task{})
			if state.Round.N > roundsBefore {
				rounds = append(rounds, strings.Join(api.NamesOf(state.Round.Prompt.Files), " "))
			}
		}
		assert.Equal(t, story, strings.Join(rounds, "|"), test.rounds)
	}
}
