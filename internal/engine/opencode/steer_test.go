package opencode

import (
	"fmt"
	"testing"

	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func steered(id string) fakeMessage {
	return user(text("correction") + fmt.Sprintf(`,"metadata":{"deRunSteer":%q}`, id))
}

// to makes the message a reply to the session's nth.
func (s fakeMessage) to(n int) fakeMessage { return s.with(fmt.Sprintf(`"parentID":"root%d"`, n)) }

func TestWhenSteeredTextHasBeenSeen(t *testing.T) {
	early := reply("stop", text("early")).to(0)
	late := reply("stop", text("late"))
	call := reply("tool-calls", bash("ls")).to(0)
	failed := reply("").with(`"error":{"name":"APIError","data":{"message":"no"}}`)
	keepingThird := user(`"type":"compaction","tail_start_id":"root2"`)
	a, b := steered("a"), steered("b")
	for name, test := range map[string]struct {
		messages []fakeMessage
		seen     []string
		// answer is empty unless the turn has ended with one.
		answer string
	}{
		"at the next step":           {[]fakeMessage{prompt, call, a, b, late.to(3)}, []string{"a", "b"}, "late"},
		"after an answer":            {[]fakeMessage{prompt, early, a, late.to(2)}, []string{"a"}, "late"},
		"too late":                   {[]fakeMessage{prompt, early, a}, nil, "early"},
		"after the step had read":    {[]fakeMessage{prompt, call, a, b, late.to(2)}, []string{"a"}, "late"},
		"missed, then no answer":     {[]fakeMessage{prompt, a, early, reply("stop").to(1)}, []string{"a"}, ""},
		"in a call that failed":      {[]fakeMessage{prompt, call, a, failed.to(2)}, nil, ""},
		"before a call that failed":  {[]fakeMessage{prompt, call, a, call.to(2), failed.to(2)}, []string{"a"}, ""},
		"summed up":                  {[]fakeMessage{prompt, early, a, compact, summaryReply, goOn, late.to(5)}, nil, "late"},
		"kept beside the summary":    {[]fakeMessage{prompt, early, a, keepingThird, summaryReply, goOn, late.to(5)}, []string{"a"}, "late"},
		"during the summary":         {[]fakeMessage{prompt, early, compact, summaryReply, a, goOn, late.to(5)}, []string{"a"}, "late"},
		"just after the summary":     {[]fakeMessage{prompt, early, compact, summaryReply, a, late.to(4)}, []string{"a"}, "late"},
		"repeated after an overflow": {[]fakeMessage{prompt, reply(""), a, b, compact, summaryReply, b, late.to(6)}, []string{"b"}, "late"},
		"seen, then summed up":       {[]fakeMessage{prompt, call, a, call.to(2), compact, summaryReply, goOn, late.to(6)}, []string{"a"}, "late"},
	} {
		report, _ := readBack(t, tree(t, map[string][]fakeMessage{"root": test.messages}))
		if report.Ending != task.Answered {
			report.Answer = ""
		}
		assert.Equal(t, name, []any{report.SeenSteers, report.Answer, report.Ending == task.Answered}, []any{test.seen, test.answer, test.answer != ""})
	}
}

func TestAStepThatBeganBeforeTheTextWasWholeProvesNothing(t *testing.T) {
	for _, beganFirst := range []bool{true, false} {
		w := watch(t)
		message := func(id, fields string) {
			w.hear("message.updated", fmt.Sprintf(`{"info":{"sessionID":"root","id":%q,%s}}`, id, fields))
		}
		beginStep := func() { w.hear("session.status", `{"sessionID":"root","status":{"type":"busy"}}`) }
		const answer = `"role":"assistant","parentID":"steer","finish":"stop"`
		message("prompt", `"role":"user"`)
		message("steer", `"role":"user"`)
		beginStep()
		w.hear("message.part.updated", `{"part":{"sessionID":"root","messageID":"steer","id":"p","type":"text","metadata":{"deRunSteer":"a"}}}`)
		if !beganFirst {
			beginStep()
		}
		message("first", answer)
		assert.Equal(t, "seen by the first step", len(w.report().SeenSteers) > 0, !beganFirst)
		beginStep()
		message("second", answer)
		assert.Equal(t, "seen by the second", w.report().SeenSteers, []string{"a"})
	}
}
