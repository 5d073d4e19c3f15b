package task

import (
	"slices"
	"time"

	"de-run/internal/api"
)

// This file decides how a task goes on after its provider has failed: after a pause on the same model, or at once on a
// fallback. Either way the session gets a Continue prompt, since the round's own prompt may have had an effect.

// Budget is what rounds have used of the limits that they share with the rounds that continue them.
type Budget struct {
	// Steps and Tokens are counted only under a limit, so that no other task stores them.
	Steps  int `json:"steps,omitempty"`
	Tokens int `json:"tokens,omitempty"`
	time   time.Duration
}

// Fallback is how far a task has gone down its list of fallback models.
type Fallback struct {
	// N is the model in use, from 1. It is 0 while the task is on its own model.
	N int `json:"n,omitempty"`
	// From is the task's own model, which a session that has run on a fallback no longer tells.
	From string `json:"from,omitempty"`
}

const fallbackSource = "fallback"

// NamedModel is the model that the next round must have. It is empty if the driver is to choose.
func (s *State) NamedModel() string {
	if s.Fallback.N > 0 {
		return s.Spec.FallbackModels[s.Fallback.N-1]
	}
	return s.Spec.Model
}

// LastOwnModel is the model that the task had last, not counting fallbacks.
func (s *State) LastOwnModel() string {
	if s.Round.ModelSource == fallbackSource {
		return s.Fallback.From
	}
	return s.Round.Model
}

// endOnProviderFailure closes a round that failed, and ends the task unless a pause or another model may help.
func (m *machine) endOnProviderFailure(status api.Status, fault *api.Fault) {
	report := m.Round.Report
	// Recovery finds a failure of unknown age, and leaves the decision to the caller.
	mayGoOn := m.Stage == Running && !m.isOverTokens()
	engineHasPrompt := report.MessageID != ""
	// A rejected prompt has had its resends.
	mayPause := report.Transient && (engineHasPrompt || report.MayResend) && report.Ending != Rejected
	needsOtherModel := report.Transient || report.Ending == Rejected || isOfOneModel(fault)
	switch {
	case mayGoOn && mayPause && fault.Kind != api.KindQuota && m.retriesUsed() < m.retryLimit():
		m.recordToContinue(status, fault)
		m.resendIsDue = !engineHasPrompt
		m.pause(report.NextTry)
	case mayGoOn && needsOtherModel && m.nextFallback(m.Round.Model) > 0:
		m.recordToContinue(status, fault)
		m.fallBack(m.Round.Model, fault)
	default:
		m.fail(status, fault)
	}
}

// isOfOneModel reports whether the fault will last on this model, and says nothing of others.
func isOfOneModel(fault *api.Fault) bool {
	return fault.Kind == api.KindQuota || fault.Kind == api.KindAuth
}

func (s *State) retryLimit() int { return *s.Spec.WithDefaults().Retries }

func (s *State) retriesUsed() (count int) {
	for _, source := range s.AutoPrompts {
		if source == Continue {
			count++
		}
	}
	return count
}

func (m *machine) forgetRetries() {
	m.AutoPrompts = slices.DeleteFunc(slices.Clone(m.AutoPrompts), func(source Source) bool { return source == Continue })
}

// recordToContinue records the round, charges it to the shared budget, and makes the next prompt ready.
func (m *machine) recordToContinue(status api.Status, fault *api.Fault) {
	m.Used.time += m.elapsed
	if m.Spec.MaxSteps > 0 {
		m.Used.Steps += m.Round.Report.ToolCalls()
	}
	if m.Spec.MaxTokens > 0 {
		m.Used.Tokens += m.Round.Report.Tokens
	}
	m.record(status, fault)
	switch {
	case !m.Round.engineLacksPrompt():
		m.runFirst(continuePrompt())
	case m.Round.Prompt.isAutomatic():
		m.runFirst(m.Round.Prompt) // record hands back only the caller's
	}
}

// isResentByRetry reports whether the prompt is that of the last round, which failed before the model had it. It shares that round's retries.
func (m *machine) isResentByRetry(prompt Prompt) bool {
	return m.resendIsDue && prompt.Text == m.Round.Prompt.Text
}

// pause waits longer before each retry, and at least until the provider's own next try.
func (m *machine) pause(nextTry time.Time) {
	const growth = 3
	length := m.timing.FirstRetryPause
	for range m.retriesUsed() {
		length = min(length*growth, m.timing.LongestRetryPause)
	}
	until := m.now.Add(length)
	if nextTry.After(until) {
		until = nextTry
	}
	m.AutoPrompts = append(slices.Clip(m.AutoPrompts), Continue)
	m.backOffUntil(until)
}

// blockedInPause says which retry the task waits for.
func (s *State) blockedInPause() *Block {
	kind := "retry"
	if api.Value(s.Round.Fault).Kind == api.KindRateLimit {
		kind = "rate_limit"
	}
	why := api.NewMessage("blocked.pause", "attempt", s.retriesUsed(), "most", s.retryLimit(), "cause", s.Round.Fault)
	return &Block{Kind: kind, Why: why, Until: s.BackOffUntil}
}

// nextFallback is the number of the next fallback that is not the failed model itself, or 0.
func (s *State) nextFallback(failedModel string) int {
	for i := s.Fallback.N; i < len(s.Spec.FallbackModels); i++ {
		if s.Spec.FallbackModels[i] != failedModel {
			return i + 1
		}
	}
	return 0
}

// fallBack gets the pending prompt ready on the next model, which has retries of its own.
func (m *machine) fallBack(failedModel string, fault *api.Fault) {
	if m.Fallback.N == 0 {
		m.Fallback.From = failedModel
	}
	m.Fallback.N = m.nextFallback(failedModel)
	m.forgetRetries()
	m.warn([]api.Message{api.NewMessage("task.fell_back", "model", m.NamedModel(), "cause", fault)})
	m.enter(Preparing, Prepare{})
}

// endUnsent ends a task that could not get ready, unless another model may help.
func (m *machine) endUnsent(fault *api.Fault) {
	failedModel := fault.Args["model"]
	needsOtherModel := isOfOneModel(fault) || m.fallbackCannotSee(fault)
	if needsOtherModel && m.nextFallback(failedModel) > 0 {
		m.fallBack(failedModel, fault)
		return
	}
	m.end(api.Failed, fault)
}
