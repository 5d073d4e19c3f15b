package task

import "de-run/internal/api"

// A healthy round has at most three model calls in a row without a tool: one
// that overflows, the final reply, and the filler after a compaction.
const maxCallsWithoutTool = 5

func (e Progressed) applyTo(m *machine) {
	m.Round.setReport(e.Report)
	m.warn(e.Report.Warnings)
	m.noteSeenSteers(e.Report.SeenSteers)
	m.silence = 0
	m.Stalled = false
	switch {
	case m.Round.Report.Ending == Oversized:
		m.stopJob(byTextSize)
	case e.Report.CallsWithoutTool >= maxCallsWithoutTool:
		m.stopJob(byNoProgress)
	case m.hasLooped():
		m.stopJob(byLoop)
	case m.isOverSteps():
		m.stopJob(bySteps)
	case m.isOverTokens() && e.Report.Ending != Answered:
		m.stopJob(byTokens)
	case m.meansSpentQuota(e.Report.Retry):
		m.stopOnSpentQuota(e.Report.Retry)
	}
}

func (m *machine) hasLooped() bool {
	calls := m.Round.Report.Streak.Calls
	if calls == 0 {
		return false
	}
	limit := *m.Spec.WithDefaults().MaxRepeats
	return limit > 0 && calls >= limit
}

func (m *machine) isOverSteps() bool {
	return m.Spec.MaxSteps > 0 && m.Used.Steps+m.Round.Report.ToolCalls() > m.Spec.MaxSteps
}

func (m *machine) isOverTokens() bool {
	return m.Spec.MaxTokens > 0 && m.Used.Tokens+m.Round.Report.Tokens > m.Spec.MaxTokens
}

// isOverTime gives a check a clock of its own.
func (m *machine) isOverTime() bool {
	elapsed := m.elapsed
	if m.Stage == Running {
		elapsed += m.Used.time
	}
	return elapsed.Seconds() >= float64(m.Spec.Timeout)
}

func (e Ticked) applyTo(m *machine) {
	if !m.IsWorking() {
		return
	}
	if m.isStopping() {
		m.waitForStop(e.By)
		return
	}
	if len(m.Asks) > 0 {
		m.waitForCaller(e.By)
		return
	}
	checkAwaitsSlot := m.Stage == Checking && m.Wait != nil
	if checkAwaitsSlot {
		return
	}
	m.elapsed += e.By
	m.silence += e.By
	isSilent := m.Stage == Running && m.silence >= m.timing.Stall
	switch {
	case m.isOverTime():
		m.stopJob(byTimeout)
		m.Round.Fault = m.timeoutFault()
	case isSilent && !m.Stalled:
		m.Stalled = true
		m.emit(Save{})
	}
}

// timeoutFault names what the round was stuck on, which the stop is about to erase.
func (m *machine) timeoutFault() *api.Fault {
	retry := m.Round.Report.Retry
	call := m.runningCall()
	limit := m.Spec.Timeout
	switch {
	case retry != nil && retry.RateLimited:
		return api.Fail(api.KindRateLimit, "task.timeout_limited", "seconds", limit, "cause", retry.Message)
	case retry != nil:
		return api.Fail(api.KindTimeout, "task.timeout_retry", "seconds", limit, "cause", retry.Message)
	case call != "":
		return api.Fail(api.KindTimeout, "task.timeout_tool", "seconds", limit, "call", call)
	}
	return api.Fail(api.KindTimeout, "task.timeout", "seconds", limit)
}
