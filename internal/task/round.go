package task

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/reply"
)

// maxResends is how often a prompt that the provider rejected is sent again.
const maxResends = 3

func (SlotGranted) applyTo(m *machine) { m.HasSlot = true }

func (e Waiting) applyTo(m *machine) {
	m.Wait = e.Block
	m.leaveProvidersQueue()
}

func (e Prepared) applyTo(m *machine) {
	if m.isStopping() {
		m.enterStopped()
		return
	}
	// A send has asked for a sync or for another model, or has brought other files, since the job began.
	if m.SyncDue() != "" || m.modelChanged || !slices.Equal(e.Files, m.NextFiles()) {
		m.enter(Preparing, Prepare{})
		return
	}
	m.Session = e.Session
	m.cannotSteer = e.CannotSteer
	m.seesPictures = e.SeesPictures
	m.UnseenSteers = nil // the job has taken them back from the session
	m.warn(e.Warnings)
	if m.Fallback.N > 0 {
		e.Placement.ModelSource = fallbackSource
	}
	m.openRound(e.Placement)
	// The round may end in a crash before its first report.
	if e.UnknownCounts != (UnknownCounts{}) {
		m.Round.Report.Consumption = &Consumption{Unknown: e.UnknownCounts}
	}
	m.enter(Running, Submit{})
}

// openRound makes the next pending prompt the open round's.
func (m *machine) openRound(placement Placement) {
	prompt := m.takeNextPrompt()
	m.noteSent(prompt.Files)
	if !prompt.isAutomatic() {
		m.FailedChecks = 0
		m.CancelUnconfirmed = false
	}
	source := prompt.Source
	if m.isResentByRetry(prompt) {
		source = Continue
	}
	if source != Continue {
		m.Used = Budget{}
		m.forgetRetries()
	}
	switch source {
	case Continue:
	case Repair, Resume, Resolve:
		// These are each tried once on an attempt, or they could call for each other without end.
		m.AutoPrompts = append(slices.Clip(m.AutoPrompts), prompt.Source)
	default:
		m.AutoPrompts = nil
	}
	m.resendIsDue = false
	m.RoundOpen = true
	m.Round = Round{N: m.Round.N + 1, Prompt: prompt, Placement: placement, StartedAt: api.Seconds(m.now), Changed: m.Round.Changed}
}

func (e PrepareFailed) applyTo(m *machine) {
	if m.isStopping() {
		m.enterStopped()
		return
	}
	if m.modelChanged {
		m.enter(Preparing, Prepare{})
		return
	}
	m.endUnsent(e.Fault)
}

func (e Finished) applyTo(m *machine) {
	e.Report.limitText()
	if e.Report.Ending == Answered {
		e.Report.Ending = m.endingOfReply(e.Report.Answer, e.Output)
	}
	m.warn(e.Report.Warnings)
	m.noteSeenSteers(e.Report.SeenSteers)
	if m.Stage == Recovering {
		m.finishRecovery(e)
		return
	}
	m.finishRound(e)
}

// endingOfReply looks into a reply that the engine took for final.
func (m *machine) endingOfReply(text string, output json.RawMessage) Ending {
	kind := reply.KindOf(text)
	isUnaskedJSONCall := !m.schemaMayAskForCall() && (reply.IsBareCall(text) || reply.IsBareCall(string(output)))
	switch {
	case kind == reply.WrittenCall || isUnaskedJSONCall:
		return WrittenCall
	case kind == reply.OnlyThought:
		return OnlyThought
	}
	return Answered
}

// schemaMayAskForCall is false with no schema, and for one that names its keys, but not those of a tool call.
func (m *machine) schemaMayAskForCall() bool {
	names := func(key string) bool { return bytes.Contains(m.Spec.Schema, []byte(`"`+key+`"`)) }
	return m.Spec.Schema != nil && (!names("properties") || names("arguments") || names("parameters"))
}

func (m *machine) finishRound(e Finished) {
	e.Report.MessageID = cmp.Or(e.Report.MessageID, m.Round.Report.MessageID)
	m.Round.setReport(e.Report)
	m.Round.Changed = e.Changed
	m.noteCopy(e.Copy)
	report := &m.Round.Report

	// A limit can pass after the answer is complete, as during the closing snapshot.
	stopCameTooLate := report.Ending == Answered && (m.StopReason == byTimeout || m.StopReason == byTokens || m.StopReason == byQuota || m.StopReason == byPace)
	if stopCameTooLate {
		m.StopReason = ""
	}
	switch {
	case m.StopReason == byCommand:
		m.recordStop()
	case e.Copy.Fault != nil:
		m.fail(api.Failed, e.Copy.Fault)
	case m.StopReason == byTimeout:
		m.fail(api.Timeout, m.Round.Fault)
	case m.StopReason == byTextSize || report.Ending == Oversized:
		m.fail(api.Incomplete, oversizedFault())
	case m.StopReason == byNoProgress && report.Overflow != nil:
		m.fail(api.Failed, report.Overflow)
	case m.StopReason == byNoProgress:
		m.endOnProviderFailure(api.Incomplete, api.Fail(api.KindNoAnswer, "task.spin", "calls", max(report.CallsWithoutTool, maxCallsWithoutTool)))
	case m.StopReason == byLoop || m.hasLooped():
		m.fail(api.Incomplete, api.Fail(api.KindLoop, "task.loop", "calls", report.Streak.Calls, "call", report.Streak.Call))
	case m.StopReason == byTokens:
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_tokens", "limit", m.Spec.MaxTokens))
	case m.StopReason == bySteps || m.isOverSteps():
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_steps", "limit", m.Spec.MaxSteps))
	case m.StopReason == byPace && report.MessageID != "":
		m.continueAfterYield()
	case m.StopReason == byQuota:
		m.endOnProviderFailure(api.Failed, m.Round.Fault)
	case report.Ending == Rejected && m.Resends < maxResends:
		m.backOff()
	case report.Fault != nil:
		m.endOnProviderFailure(api.Failed, m.faultOfRound())
	case report.Transient && report.Ending != Answered:
		m.endOnProviderFailure(api.Incomplete, noAnswerFault(report))
	case report.Ending == PlanRefused, report.Ending == Denied && m.lastDenial != "":
		m.endOnRefusal(report.Ending)
	case report.Ending.leftTurnUnfinished():
		m.failOrRetry(api.Incomplete, noAnswerFault(report), goOnPrompt(report.Ending))
	case report.Ending != Answered:
		m.fail(api.Incomplete, noAnswerFault(report))
	case m.hasSteeredText():
		m.goOnWithSteeredText()
	default:
		m.testAnswer(e)
	}
}

func noAnswerFault(report *Report) *api.Fault {
	switch report.Ending {
	case TooLong:
		return api.Fail(api.KindNoAnswer, "task.length")
	case Empty:
		return api.Fail(api.KindNoAnswer, "task.empty")
	case WrittenCall:
		return api.Fail(api.KindNoAnswer, "task.written_call")
	case OnlyThought:
		return api.Fail(api.KindNoAnswer, "task.only_thought")
	case NoReply:
		return api.Fail(api.KindNoAnswer, "task.no_reply")
	}
	return api.Fail(api.KindNoAnswer, "task.cut", "finish", report.Finish)
}

// backOff takes back a round that had no effect, to send it again later.
func (m *machine) backOff() {
	m.runFirst(m.Round.Prompt)
	m.Round.N--
	m.RoundOpen = false
	m.Resends++
	m.backOffUntil(m.now.Add(m.timing.BackOff))
}

func (m *machine) backOffUntil(until time.Time) {
	m.BackOffUntil = api.Seconds(until)
	m.enter(BackingOff, BackOff{Until: until})
}

func (BackOffEnded) applyTo(m *machine) {
	if m.Stage == BackingOff {
		m.enter(Preparing, Prepare{})
	}
}

// testAnswer tests a complete answer: for conflict markers, against the schema, then with the check.
func (m *machine) testAnswer(e Finished) {
	m.Round.Output = e.Output
	switch {
	case len(e.Copy.Unresolved) > 0:
		m.failOrRetry(api.Failed, markersLeft(e.Copy.Unresolved), resolvePrompt(e.Copy.Unresolved))
	case m.Spec.Schema != nil && e.Output == nil:
		fault := api.Fail(api.KindSchema, "task.schema", "cause", e.SchemaProblem)
		m.failOrRetry(api.Incomplete, fault, repairPrompt(e.SchemaProblem))
	case m.Spec.Check != "":
		m.enter(Checking, RunCheck{})
	default:
		m.succeed()
	}
}

func (e Checked) applyTo(m *machine) {
	m.Round.Check = &e.Check
	m.Round.Changed = e.Changed
	m.noteCopy(e.Copy)
	switch {
	case m.StopReason == byCommand:
		m.recordStop()
	case e.Copy.Fault != nil:
		m.fail(api.Failed, e.Copy.Fault)
	case m.hasSteeredText() && e.CannotStart == nil:
		m.goOnAfterCheck(e.Check)
	case m.Round.Prompt.Source == Recheck && len(e.Copy.Unresolved) > 0:
		// A sync has come between the answer and its recheck.
		m.failOrRetry(api.Failed, markersLeft(e.Copy.Unresolved), resolvePrompt(e.Copy.Unresolved))
	case e.Check.ExitCode == 0:
		m.succeed()
	case e.CannotStart != nil:
		m.fail(api.Failed, e.CannotStart)
	default:
		m.failCheck(e.Check)
	}
}

func (m *machine) failCheck(check api.Check) {
	// A recheck is not one of the model's tries.
	if m.Round.Prompt.Source != Recheck {
		m.FailedChecks++
	}
	timedOut := m.StopReason == byTimeout
	fault := api.Fail(api.KindCheck, "task.check", "command", check.Command, "code", check.ExitCode, "round", max(m.FailedChecks, 1))
	if timedOut {
		fault = api.Fail(api.KindCheck, "task.check_timeout", "command", check.Command, "seconds", m.Spec.Timeout)
	}
	m.failOrRetry(api.Failed, fault, fixPrompt(check, timedOut))
}

// failOrRetry ends the round as a failure, and the task too unless de-run may send its own prompt.
func (m *machine) failOrRetry(status api.Status, fault *api.Fault, prompt Prompt) {
	if !m.maySend(prompt.Source) {
		m.fail(status, fault)
		return
	}
	m.record(status, fault)
	m.runFirst(prompt)
	m.enter(Preparing, Prepare{})
}

func (m *machine) maySend(source Source) bool {
	switch {
	case m.CancelUnconfirmed:
		return false
	case source == Fix:
		return m.FailedChecks < m.Spec.Rounds
	}
	return !slices.Contains(m.AutoPrompts, source)
}

// runFirst puts a prompt before all pending text.
func (m *machine) runFirst(prompt Prompt) {
	m.Pending = slices.Concat([]Prompt{prompt}, m.Pending)
}

// recordStop ends a round that the waiting command has stopped.
func (m *machine) recordStop() {
	status := api.Cancelled
	if m.Commands[0].Verb == api.Send {
		status = api.Interrupted
	}
	m.record(status, nil)
	m.enterStopped()
}

func (m *machine) succeed() {
	m.record(api.OK, nil)
	m.runPendingOrEnd(api.OK)
}

func (m *machine) runPendingOrEnd(outcome api.Status) {
	if len(m.Pending) == 0 {
		m.end(outcome, nil)
		return
	}
	m.enter(Preparing, Prepare{})
}

func (m *machine) fail(status api.Status, fault *api.Fault) {
	m.record(status, fault)
	m.end(status, fault)
}

// record closes the open round and adds it to the history.
func (m *machine) record(status api.Status, fault *api.Fault) {
	round := &m.Round
	round.Status = status
	round.Fault = fault
	round.EndedAt = api.Seconds(m.now)
	round.Report.Activity = api.Activity{}
	round.Report.Retry = nil
	round.Report.Fault = nil
	round.Report.Overflow = nil
	m.RoundOpen = false
	m.Resends = 0
	// Without the caller's prompt, a later "continue" would have nothing to continue.
	if round.engineLacksPrompt() && !round.Prompt.isAutomatic() {
		m.runFirst(round.Prompt)
	}
	m.emit(Record{Round: *round})
}
