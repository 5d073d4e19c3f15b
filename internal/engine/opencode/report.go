package opencode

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
	for _, log := range t.logs {
		for _, m := range log.messages {
			r.Tokens += m.tokens()
			for _, it := range m.items {
				if it.Kind == partTool {
					r.Actions[it.Tool]++
					r.Denied = append(r.Denied, it.denied...)
					calls = append(calls, it)
				}
			}
		}
		r.CallsWithoutTool = max(r.CallsWithoutTool, log.callsWithoutTool())
	}
	r.Warnings = t.original.originalWarnings(calls)
	r.Activity = activity(calls)
	r.Streak = t.longestStreak()
	r.Consumption = t.consumption()

	said := t.root().whatWasSaid()
	r.MessageID = t.root().promptID()
	r.SeenSteers = t.root().seenSteers()
	r.Text = strings.Join(said.texts, "\n\n")
	r.Answer = said.answer
	r.Finish = said.finish
	r.Ending = endingOf(said.finish, said.answered && !t.awaitsChild())
	if r.Ending == task.Empty && t.root().last().hasThought && !t.awaitsChild() {
		r.Ending = task.OnlyThought
	}
	if r.Ending != task.Answered && t.root().last().hasRefusedPlan() {
		r.Ending = task.PlanRefused
	}
	return r
}

func endingOf(finish string, answered bool) task.Ending {
	if answered {
		return task.Answered
	}
	switch finish {
	case "":
		return task.NoReply
	case finishStop:
		return task.Empty
	case finishLength:
		return task.TooLong
	case finishToolCalls:
		return task.Denied
	}
	return task.Cut
}

func (log *sessionLog) callsWithoutTool() (count int) {
	for i, m := range log.messages {
		switch {
		// A child that is prompted again, or a parent woken by one, is not going in circles.
		case log.startsTurn(i), m.hasToolCall():
			count = 0
		case m.isModelReply() && m.isCompleted():
			count++
		}
	}
	return count
}

func activity(calls []*item) api.Activity {
	type sameCall struct {
		tool      string
		inputHash uint64
	}
	a := api.Activity{Calls: []api.Step{}}
	calls = slices.DeleteFunc(calls, func(it *item) bool { return it.State == "" })
	slices.SortFunc(calls, func(a, b *item) int { return a.order - b.order })
	counts := map[sameCall]int{}
	for _, it := range calls {
		key := sameCall{tool: it.Tool, inputHash: it.inputHash}
		counts[key]++
		if counts[key] >= max(a.Repeats, 2) {
			a.Repeats = counts[key]
			a.Repeated = it.Tool + " " + it.Text
		}
	}
	for i, it := range calls {
		isRecent := i >= len(calls)-shownCalls
		isRunningAndFits := it.State == api.StepRunning && len(a.Calls) < shownCalls
		if isRecent || isRunningAndFits {
			call := it.Step
			call.Detail = nil
			a.Calls = append(a.Calls, call)
		}
	}
	return a
}

// promptID is empty until the prompt's text is stored. A message is stored
// before its files and its text, and an engine that is killed in between does not have the prompt.
func (log *sessionLog) promptID() string {
	hasText := len(log.messages) > 1 || slices.ContainsFunc(log.last().items, func(it *item) bool { return !it.synthetic })
	if !hasText {
		return ""
	}
	return log.messages[0].ID
}

// speech is what the model said in one session.
type speech struct {
	texts          []string
	answer, finish string
	// answered means that the session's last message is a final reply, and that there is an answer.
	answered bool
}

func (log *sessionLog) whatWasSaid() (said speech) {
	// kept has the final replies that a compaction followed, and broken the start of a reply whose stream broke.
	var kept, broken []string
	// hasAnswer is true while nothing but a compaction, and its filler, has followed a final reply with text.
	hasAnswer := false
	for i, m := range log.messages {
		// What was said before a child woke its parent does not answer for the new turn.
		if log.startsTurn(i) {
			hasAnswer = false
			kept, broken = nil, nil
		}
		if !m.isModelReply() {
			continue
		}
		reply := strings.Join(m.replyTexts(), "\n\n")
		pieces := slices.Concat(kept, broken, []string{reply})
		isFinalReply := m.Finish == finishStop && m.endsTurn() && len(m.Error) == 0
		keepsEarlierAnswer := hasAnswer && !m.hasToolCall()
		hasAnswer = isFinalReply && (reply != "" || keepsEarlierAnswer)

		said.texts = append(said.texts, textsOf(m.items)...)
		said.answer = strings.Join(slices.DeleteFunc(slices.Clone(pieces), isEmpty), "\n\n")
		said.finish = m.Finish
		said.answered = hasAnswer && m == log.last()

		// What was said without the steered text is no part of the answer to it.
		if log.missedSteer(i) {
			hasAnswer = false
			continue
		}
		compactionFollows := i+1 < len(log.messages) && log.messages[i+1].startsCompaction()
		switch {
		case isFinalReply && reply != "" && compactionFollows:
			// The engine compacts even after a final reply, then draws a filler from the model.
			kept = pieces
			broken = nil
		case m.Finish != finishUnknown:
			broken = nil
		case !m.hasToolCall() && !slices.Contains(broken, reply):
			broken = append(broken, reply)
		}
	}
	return said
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

// replyTexts is the text after the message's last tool call. What comes before one is narration.
func (m *message) replyTexts() []string {
	if m.awaitsToolResult() {
		return nil
	}
	for i, it := range slices.Backward(m.items) {
		if it.Kind == partTool {
			return textsOf(m.items[i+1:])
		}
	}
	return textsOf(m.items)
}

// awaitsToolResult reports whether the engine owes the model a tool's result. Some models say "stop" with a tool call.
func (m *message) awaitsToolResult() bool {
	return m.Finish == finishToolCalls || slices.ContainsFunc(m.items, func(it *item) bool { return it.awaitsResult })
}

// endsTurn reports whether the message is one after which the engine goes idle, with an answer or without.
func (m *message) endsTurn() bool {
	if !m.isCompleted() {
		return false
	}
	if len(m.Error) > 0 {
		return true
	}
	hasReason := m.Finish != "" && m.Finish != finishUnknown
	return hasReason && !bool(m.Summary) && !m.awaitsToolResult()
}

func (m *message) has(kind string) bool {
	return slices.ContainsFunc(m.items, func(it *item) bool { return it.Kind == kind })
}

func (m *message) hasToolCall() bool { return m.has(partTool) }

func (m *message) startsCompaction() bool { return m.has(partCompaction) }

// startsTurn reports whether message i is a user message other than those that the engine writes to compact the session and to go on afterwards.
func (log *sessionLog) startsTurn(i int) bool {
	m := log.messages[i]
	followsSummary := i > 0 && bool(log.messages[i-1].Summary)
	return m.Role == roleUser && !m.startsCompaction() && (!followsSummary || log.isNewSteer(i))
}
