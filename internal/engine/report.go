package engine

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

const shownCalls = 5

// report sums up the round so far. Its error is left to the caller.
func (t *transcript) report() task.Report {
	r := task.Report{Actions: map[string]int{}, Upstream: t.root().status.Type}
	var calls []*item
	for _, th := range t.threads {
		spins := 0
		for i, m := range th.messages {
			r.Tokens += m.tokens()
			// A child that is prompted again, or a parent woken by one, is not going in circles.
			if m.Role == roleUser && !th.fromCompaction(i) {
				spins = 0
			}
			if m.Role == roleAssistant && m.Time.Completed != 0 && !m.Summary {
				spins++
			}
			for _, it := range m.items {
				if it.Kind == partTool {
					r.Actions[it.Tool]++
					calls, spins = append(calls, it), 0
				}
			}
		}
		r.CallsWithoutTool = max(r.CallsWithoutTool, spins)
	}
	r.Activity = activity(calls)
	t.root().describe(&r)
	r.Complete = r.Complete && !t.awaitsChild()
	return r
}

func activity(calls []*item) api.Activity {
	type call struct {
		tool  string
		input uint64
	}
	a := api.Activity{Calls: []api.Step{}}
	calls = slices.DeleteFunc(calls, func(it *item) bool { return it.State == "" })
	slices.SortFunc(calls, func(a, b *item) int { return a.order - b.order })
	counts := map[call]int{}
	var most *item
	for _, it := range calls {
		key := call{it.Tool, it.input}
		if counts[key]++; counts[key] >= max(a.Repeats, 2) {
			a.Repeats, most = counts[key], it
		}
	}
	if most != nil {
		a.Repeated = most.Tool + " " + most.Text
	}
	for i, it := range calls {
		if i >= len(calls)-shownCalls || it.State == api.StepRunning && len(a.Calls) < shownCalls {
			a.Calls = append(a.Calls, it.Step)
		}
	}
	return a
}

// describe fills in what the round's own session said.
func (th *thread) describe(r *task.Report) {
	if len(th.messages) == 0 {
		return
	}
	// A message is stored before its text, and an engine that is killed in between does not have the prompt.
	if len(th.messages) > 1 || len(th.messages[0].items) > 0 {
		r.MessageID = th.messages[0].ID
	}
	// kept holds earlier replies that belong to the answer, and cut the start of one whose stream broke.
	var texts, kept, cut []string
	var last *message
	// answered is true while nothing but a compaction has followed a final reply.
	answered := false
	for i, m := range th.messages {
		// What was said before a child woke its parent does not answer for the new turn.
		if m.Role == roleUser && !th.fromCompaction(i) {
			answered, kept, cut = false, nil, nil
		}
		if m.Role != roleAssistant || m.Summary {
			continue
		}
		texts = append(texts, textsOf(m.items)...)
		reply := strings.Join(m.reply(), "\n\n")
		last, r.Answer = m, strings.Join(slices.DeleteFunc(slices.Concat(kept, cut, []string{reply}), isEmpty), "\n\n")
		final := m.Finish == "stop" && m.endsTurn() && len(m.Error) == 0
		answered = final && (reply != "" || answered && !m.calls())
		switch {
		case final && reply != "" && i+1 < len(th.messages) && th.messages[i+1].compacts():
			// The engine compacts even after a final reply, then draws a filler from the model.
			kept, cut = slices.Concat(kept, cut, []string{reply}), nil
		case m.Finish == "unknown" && !m.calls() && !slices.Contains(cut, reply):
			cut = append(cut, reply)
		case m.Finish != "unknown":
			cut = nil
		}
	}
	r.Text = strings.Join(texts, "\n\n")
	if last != nil {
		r.Finish = last.Finish
		r.Complete = answered && last == th.last()
	}
}

func isEmpty(text string) bool { return text == "" }

func textsOf(items []*item) (texts []string) {
	for _, it := range items {
		if text := strings.TrimSpace(string(it.text)); text != "" && !it.synthetic {
			texts = append(texts, text)
		}
	}
	return texts
}

// reply is the text after the message's last tool call. What comes before one is narration.
func (m *message) reply() []string {
	if m.goesOn() {
		return nil
	}
	for i, it := range slices.Backward(m.items) {
		if it.Kind == partTool {
			return textsOf(m.items[i+1:])
		}
	}
	return textsOf(m.items)
}

// goesOn reports whether the engine owes the model a tool's result. Some models say "stop" with a tool call.
func (m *message) goesOn() bool {
	return m.Finish == "tool-calls" || slices.ContainsFunc(m.items, func(it *item) bool { return it.owed })
}

// endsTurn reports whether the message is one after which the engine goes idle, with an answer or without.
func (m *message) endsTurn() bool {
	return m.Time.Completed != 0 && (len(m.Error) > 0 || !bool(m.Summary) && !m.goesOn() && m.Finish != "" && m.Finish != "unknown")
}

func (m *message) has(kind string) bool {
	return slices.ContainsFunc(m.items, func(it *item) bool { return it.Kind == kind })
}

func (m *message) calls() bool { return m.has(partTool) }

func (m *message) compacts() bool { return m.has(partCompaction) }

// fromCompaction reports whether the engine wrote user message i to compact the session, or to go on afterwards.
func (th *thread) fromCompaction(i int) bool {
	return th.messages[i].compacts() || i > 0 && bool(th.messages[i-1].Summary)
}
