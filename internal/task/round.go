package task

import (
	"cmp"
	"slices"

	"de-run/internal/api"
	"de-run/internal/schema"
)

const (
	maxResends = 3
	// A healthy round has at most three calls in a row without a tool: one that
	// overflows, the final reply, and the filler after a compaction.
	maxCallsWithoutTool = 5
)

// stopped is the stage of a task whose job a command has stopped. That command
// moves it on within the same step, so it is never stored.
const stopped Stage = "between"

func (m *machine) enterStopped() { m.Stage, m.StopReason = stopped, "" }

func (SlotGranted) applyTo(m *machine) { m.HasSlot = true }

func (e Prepared) applyTo(m *machine) {
	if m.StopReason != "" {
		m.enterStopped()
		return
	}
	prompt := m.Pending[0]
	if !prompt.isAutomatic() {
		m.FailedChecks, m.CancelUnconfirmed = 0, false
	}
	// Each is tried once on an attempt, or the two could call for each other without end.
	if prompt.Source == Repair || prompt.Source == Resume {
		m.AutoPrompts = append(slices.Clip(m.AutoPrompts), prompt.Source)
	} else {
		m.AutoPrompts = nil
	}
	m.Pending, m.Session, m.RoundOpen = m.Pending[1:], e.Session, true
	m.Round = Round{N: m.Round.N + 1, Prompt: prompt, Placement: e.Seat, StartedAt: m.now, Changed: m.Round.Changed}
	m.enter(Running, Submit{})
}

func (e PrepareFailed) applyTo(m *machine) {
	if m.StopReason != "" {
		m.enterStopped()
		return
	}
	m.end(api.Failed, e.Fault)
}

func (e Progressed) applyTo(m *machine) {
	r := e.Report
	m.Round.Report, m.silence, m.Stalled = r, 0, false
	switch {
	case r.CallsWithoutTool >= maxCallsWithoutTool:
		m.stopJob(byNoProgress)
	case m.Spec.MaxSteps > 0 && r.ToolCalls() > m.Spec.MaxSteps:
		m.stopJob(bySteps)
	case m.Spec.MaxTokens > 0 && r.Tokens > m.Spec.MaxTokens && !r.Complete:
		m.stopJob(byTokens)
	}
}

func (e Ticked) applyTo(m *machine) {
	if m.StopReason != "" {
		return
	}
	if len(m.Asks) > 0 {
		m.waitForCaller(e.By)
		return
	}
	m.elapsed += e.By
	m.silence += e.By
	switch {
	case m.Stage == BackingOff && m.elapsed >= m.timing.BackOff:
		m.enter(Preparing, Prepare{})
	case m.Stage != Running && m.Stage != Checking:
	case m.elapsed.Seconds() >= float64(m.Spec.Timeout):
		m.stopJob(byTimeout)
		m.Round.Fault = m.timedOut()
	case m.Stage == Running && m.silence >= m.timing.Stall && !m.Stalled:
		m.Stalled = true
		m.emit(Save{})
	}
}

// timedOut names what the round was stuck on, which the abort is about to erase.
func (m *machine) timedOut() *api.Fault {
	retry, limit := m.Round.Report.Retry, m.Spec.Timeout
	switch call := m.runningCall(); {
	case retry != nil && retry.RateLimited:
		return api.Fail(api.KindRateLimit, "task.timeout_limited", "seconds", limit, "cause", retry.Message)
	case retry != nil:
		return api.Fail(api.KindTimeout, "task.timeout_retry", "seconds", limit, "cause", retry.Message)
	case call != "":
		return api.Fail(api.KindTimeout, "task.timeout_tool", "seconds", limit, "call", call)
	}
	return api.Fail(api.KindTimeout, "task.timeout", "seconds", limit)
}

func (e Finished) applyTo(m *machine) {
	if m.Stage == Recovering {
		// The command is answered last, with the status that recovery led to.
		defer m.confirm(api.Receipt{})
		if !m.RoundOpen {
			m.runPendingOrEnd(api.Cancelled)
			return
		}
		if !e.Report.Complete {
			e.Report.Fault, e.Report.RejectedUnstarted = api.Fail(api.KindCrash, "task.crashed"), false
		}
	}
	r := &m.Round
	e.Report.MessageID = cmp.Or(e.Report.MessageID, r.Report.MessageID)
	r.Report, r.Changed = e.Report, e.Changed
	if r.Report.Complete && (m.StopReason == byTimeout || m.StopReason == byTokens) {
		// The stop came too late to cut anything short, as when the limit passes during the snapshot.
		m.StopReason = ""
	}
	switch {
	case m.StopReason == byCommand:
		m.recordStop()
	case m.StopReason == byTimeout:
		m.fail(api.Timeout, r.Fault)
	case m.StopReason == byNoProgress:
		m.fail(api.Incomplete, api.Fail(api.KindNoAnswer, "task.spin", "calls", max(r.Report.CallsWithoutTool, maxCallsWithoutTool)))
	case m.StopReason == byTokens:
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_tokens", "limit", m.Spec.MaxTokens))
	case m.StopReason == bySteps || m.Spec.MaxSteps > 0 && r.Report.ToolCalls() > m.Spec.MaxSteps:
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_steps", "limit", m.Spec.MaxSteps))
	case r.Report.RejectedUnstarted && m.Resends < maxResends:
		m.backOff()
	case r.Report.Fault != nil:
		m.fail(api.Failed, r.Report.Fault)
	case r.Report.Finish == "tool-calls" && m.lastDenial != "":
		// Refusing one ask refuses the session's other open asks without words, which ends its turn.
		m.retry(!slices.Contains(m.AutoPrompts, Resume), api.Incomplete, noAnswer(r.Report.Finish), Prompt{resuming(m.lastDenial), Resume})
	case !r.Report.Complete:
		m.fail(api.Incomplete, noAnswer(r.Report.Finish))
	default:
		m.answered()
	}
}

func noAnswer(finish string) *api.Fault {
	switch finish {
	case "length":
		return api.Fail(api.KindNoAnswer, "task.length")
	case "stop":
		return api.Fail(api.KindNoAnswer, "task.empty")
	case "":
		return api.Fail(api.KindNoAnswer, "task.no_reply")
	}
	return api.Fail(api.KindNoAnswer, "task.cut", "finish", finish)
}

// backOff takes back a round that had no effect, to send it again later.
func (m *machine) backOff() {
	m.Pending = slices.Concat([]Prompt{m.Round.Prompt}, m.Pending)
	m.Round.N--
	m.RoundOpen = false
	m.Resends++
	m.BackOffUntil = m.now + m.timing.BackOff.Seconds()
	m.enter(BackingOff, Save{})
}

// answered tests a complete answer: against the schema, then with the check.
func (m *machine) answered() {
	if m.Spec.Schema != nil {
		output, problem := schema.Extract(m.Round.Report.Answer, m.Spec.Schema)
		m.Round.Output = output
		if problem != "" {
			fault := api.Fail(api.KindSchema, "task.schema", "cause", problem)
			m.retry(!slices.Contains(m.AutoPrompts, Repair), api.Incomplete, fault, Prompt{repairing(problem), Repair})
			return
		}
	}
	if m.Spec.Check != "" {
		m.enter(Checking, RunCheck{})
		return
	}
	m.succeed()
}

func (e Checked) applyTo(m *machine) {
	m.Round.Check, m.Round.Changed = &e.Check, e.Changed
	switch {
	case m.StopReason == byCommand:
		m.recordStop()
	case e.Check.ExitCode == 0:
		m.succeed()
	default:
		m.FailedChecks++
		fault := api.Fail(api.KindCheck, "task.check", "command", e.Check.Command, "code", e.Check.ExitCode, "round", m.FailedChecks)
		if m.StopReason == byTimeout {
			fault = api.Fail(api.KindCheck, "task.check_timeout", "command", e.Check.Command, "seconds", m.Spec.Timeout)
		}
		m.retry(m.FailedChecks < m.Spec.Rounds, api.Failed, fault, Prompt{fixing(e.Check, m.StopReason == byTimeout), Fix})
	}
}

// retry ends the round as a failure, and the task too unless it may try again.
func (m *machine) retry(may bool, status api.Status, fault *api.Fault, prompt Prompt) {
	if !may || m.CancelUnconfirmed {
		m.fail(status, fault)
		return
	}
	m.record(status, fault)
	m.Pending = slices.Concat([]Prompt{prompt}, m.Pending)
	m.enter(Preparing, Prepare{})
}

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

// runPendingOrEnd runs the pending text or, with none, ends the task.
func (m *machine) runPendingOrEnd(otherwise api.Status) {
	if len(m.Pending) == 0 {
		m.end(otherwise, nil)
		return
	}
	m.enter(Preparing, Prepare{})
}

func (m *machine) fail(status api.Status, fault *api.Fault) {
	m.record(status, fault)
	m.end(status, fault)
}

func (m *machine) record(status api.Status, fault *api.Fault) {
	r := &m.Round
	r.Status, r.Fault, r.EndedAt = status, fault, m.now
	r.Report.Activity, r.Report.Retry, r.Report.Fault = api.Activity{}, nil, nil
	m.RoundOpen, m.Resends = false, 0
	if r.Report.MessageID == "" && !r.Prompt.isAutomatic() {
		// The engine never showed that it has the prompt, so a later "continue" would have nothing to continue.
		m.Pending = slices.Concat([]Prompt{r.Prompt}, m.Pending)
	}
	m.emit(Record{*r})
}
