package task

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// A question that takes only its options stands for a decision, such as the approval of a plan.
// It is refused with no words, since the engine may take any words for a yes. That ends the model's turn.

// MatchOption returns the option that the text names, in any case. Of options that differ only in case, the text must name one exactly.
func MatchOption(options []string, text string) (option string, found bool) {
	if slices.Contains(options, text) {
		return text, true
	}
	for _, candidate := range options {
		if !strings.EqualFold(strings.TrimSpace(candidate), strings.TrimSpace(text)) {
			continue
		}
		if found && candidate != option {
			return "", false
		}
		option, found = candidate, true
	}
	return option, found
}

// validateAnswer says why the ask cannot take the command as its answer, or is nil.
func (a Ask) validateAnswer(command api.Command) *api.Fault {
	_, namesOption := MatchOption(a.Options, command.Text)
	switch {
	case a.Kind != api.AskQuestion || command.Verb == api.Deny:
		return nil
	case a.OnlyOptions && !namesOption:
		return api.Usage("task.ask_needs_option", "options", api.Clip(strings.Join(a.Options, " | "), 500))
	case command.Verb == api.Allow:
		return api.Usage("task.ask_needs_text")
	}
	return nil
}

// refuseQuestion makes the caller's reason, if there is one, the next prompt. The refusal itself cannot carry it.
func (m *machine) refuseQuestion(ask Ask, reason string) {
	if reason != "" {
		m.runFirst(Prompt{Source: FollowUp, Text: refusalWithReason(reason)})
		m.refusalHasReason = true
	}
	m.respond(ask, Respond{RefusesQuestion: true, Text: callerDenied})
}

// endOnRefusal ends a round whose turn a refusal has cut short.
func (m *machine) endOnRefusal(ending Ending) {
	fault := api.Fail(api.KindNoAnswer, "task.refused")
	if ending == PlanRefused {
		fault = api.Fail(api.KindNoAnswer, "task.plan_refused")
	}
	switch {
	case m.refusalHasReason:
		m.record(api.Incomplete, fault)
		m.runPendingOrEnd(api.Incomplete)
	case ending == PlanRefused:
		m.fail(api.Incomplete, fault)
	default:
		// Denying one ask denies the session's other open asks without words, which also ends its turn.
		m.failOrRetry(api.Incomplete, fault, resumePrompt(m.lastDenial))
	}
}
