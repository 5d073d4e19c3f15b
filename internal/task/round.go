package task

import (
	"cmp"
	"slices"
	"time"

	"de-run/internal/api"
)

const (
	stallAfter = time.Minute
	maxResends = 3
	// A healthy round has at most three calls in a row without a tool: one that
	// overflows, the final reply, and the filler after a compaction.
	maxSpins = 5
)

// holdText is a string so that a test's build can shorten it with -ldflags -X.
var holdText = "60s"

func holdFor() time.Duration {
	d, _ := time.ParseDuration(holdText) // no user sets it
	return d
}

// between is the stage of a task whose job a command has stopped. That command
// moves it on within the same step, so it is never stored.
const between Stage = "between"

func (m *machine) yield() { m.Stage, m.Halt = between, "" }

func (Admitted) apply(m *machine) { m.HasSlot = true }

func (e Prepared) apply(m *machine) {
	if m.Halt != "" {
		m.yield()
		return
	}
	prompt := m.Pending[0]
	if !prompt.ours() {
		m.Checks, m.Unwanted = 0, false
	}
	// Each is tried once on an attempt, or the two could call for each other without end.
	if prompt.Source == Repair || prompt.Source == Resume {
		m.Tried = append(slices.Clip(m.Tried), prompt.Source)
	} else {
		m.Tried = nil
	}
	m.Pending, m.Session, m.Open = m.Pending[1:], e.Session, true
	m.Round = Round{N: m.Round.N + 1, Prompt: prompt, Seat: e.Seat, StartedAt: m.now, Changed: m.Round.Changed}
	m.enter(Running, Submit{})
}

func (e Unprepared) apply(m *machine) {
	if m.Halt != "" {
		m.yield()
		return
	}
	m.end(api.Failed, e.Fault)
}

func (e Progressed) apply(m *machine) {
	r := e.Report
	m.Round.Report, m.quiet, m.Stalled = r, 0, false
	switch {
	case r.Spins >= maxSpins:
		m.halt(bySpin)
	case m.Spec.MaxSteps > 0 && r.Steps() > m.Spec.MaxSteps:
		m.halt(bySteps)
	case m.Spec.MaxTokens > 0 && r.Tokens > m.Spec.MaxTokens && !r.Complete:
		m.halt(byTokens)
	}
}

func (e Ticked) apply(m *machine) {
	if m.Halt != "" {
		return
	}
	if len(m.Asks) > 0 {
		m.waitForCaller(e.By)
		return
	}
	m.elapsed += e.By
	m.quiet += e.By
	switch {
	case m.Stage == Holding && m.elapsed >= holdFor():
		m.enter(Preparing, Prepare{})
	case m.Stage != Running && m.Stage != Checking:
	case m.elapsed.Seconds() >= float64(m.Spec.Timeout):
		m.halt(byClock)
		m.Round.Fault = m.timedOut()
	case m.Stage == Running && m.quiet >= stallAfter && !m.Stalled:
		m.Stalled = true
		m.do(Save{})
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

func (e Finished) apply(m *machine) {
	if m.Stage == Recovering {
		// The command is answered last, with the status that recovery led to.
		defer m.confirm(api.Receipt{})
		if !m.Open {
			m.next(api.Cancelled)
			return
		}
		if !e.Report.Complete {
			e.Report.Fault, e.Report.Refused = api.Fail(api.KindCrash, "task.crashed"), false
		}
	}
	r := &m.Round
	e.Report.MessageID = cmp.Or(e.Report.MessageID, r.Report.MessageID)
	r.Report, r.Changed = e.Report, e.Changed
	if r.Report.Complete && (m.Halt == byClock || m.Halt == byTokens) {
		// The stop came too late to cut anything short, as when the limit passes during the snapshot.
		m.Halt = ""
	}
	switch {
	case m.Halt == byCommand:
		m.stopped()
	case m.Halt == byClock:
		m.fail(api.Timeout, r.Fault)
	case m.Halt == bySpin:
		m.fail(api.Incomplete, api.Fail(api.KindNoAnswer, "task.spin", "calls", max(r.Report.Spins, maxSpins)))
	case m.Halt == byTokens:
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_tokens", "limit", m.Spec.MaxTokens))
	case m.Halt == bySteps || m.Spec.MaxSteps > 0 && r.Report.Steps() > m.Spec.MaxSteps:
		m.fail(api.Incomplete, api.Fail(api.KindBudget, "task.max_steps", "limit", m.Spec.MaxSteps))
	case r.Report.Refused && m.Resends < maxResends:
		m.hold()
	case r.Report.Fault != nil:
		m.fail(api.Failed, r.Report.Fault)
	case r.Report.Finish == "tool-calls" && m.refusal != "":
		// Refusing one ask refuses the session's other open asks without words, which ends its turn.
		m.retry(!slices.Contains(m.Tried, Resume), api.Incomplete, noAnswer(r.Report.Finish), Prompt{resuming(m.refusal), Resume})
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

// hold takes back a round that had no effect, to send it again later.
func (m *machine) hold() {
	m.Pending = slices.Concat([]Prompt{m.Round.Prompt}, m.Pending)
	m.Round.N--
	m.Open = false
	m.Resends++
	m.HoldUntil = m.now + holdFor().Seconds()
	m.enter(Holding, Save{})
}

// answered tests a complete answer: against the schema, then with the check.
func (m *machine) answered() {
	if m.Spec.Schema != nil {
		output, problem := extract(m.Round.Report.Answer, m.Spec.Schema)
		m.Round.Output = output
		if problem != "" {
			fault := api.Fail(api.KindSchema, "task.schema", "cause", problem)
			m.retry(!slices.Contains(m.Tried, Repair), api.Incomplete, fault, Prompt{repairing(problem), Repair})
			return
		}
	}
	if m.Spec.Check != "" {
		m.enter(Checking, RunCheck{})
		return
	}
	m.succeed()
}

func (e Checked) apply(m *machine) {
	m.Round.Check, m.Round.Changed = &e.Check, e.Changed
	switch {
	case m.Halt == byCommand:
		m.stopped()
	case e.Check.ExitCode == 0:
		m.succeed()
	default:
		m.Checks++
		fault := api.Fail(api.KindCheck, "task.check", "command", e.Check.Command, "code", e.Check.ExitCode, "round", m.Checks)
		if m.Halt == byClock {
			fault = api.Fail(api.KindCheck, "task.check_timeout", "command", e.Check.Command, "seconds", m.Spec.Timeout)
		}
		m.retry(m.Checks < m.Spec.Rounds, api.Failed, fault, Prompt{fixing(e.Check, m.Halt == byClock), Fix})
	}
}

// retry ends the round as a failure, and the task too unless it may try again.
func (m *machine) retry(may bool, status api.Status, fault *api.Fault, prompt Prompt) {
	if !may || m.Unwanted {
		m.fail(status, fault)
		return
	}
	m.record(status, fault)
	m.Pending = slices.Concat([]Prompt{prompt}, m.Pending)
	m.enter(Preparing, Prepare{})
}

func (m *machine) stopped() {
	status := api.Cancelled
	if m.Commands[0].Verb == api.Send {
		status = api.Interrupted
	}
	m.record(status, nil)
	m.yield()
}

func (m *machine) succeed() {
	m.record(api.OK, nil)
	m.next(api.OK)
}

// next runs the pending text or, with none, ends the task.
func (m *machine) next(otherwise api.Status) {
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
	m.Open, m.Resends = false, 0
	if r.Report.MessageID == "" && !r.Prompt.ours() {
		// The engine never showed that it has the prompt, so a later "continue" would have nothing to continue.
		m.Pending = slices.Concat([]Prompt{r.Prompt}, m.Pending)
	}
	m.do(Record{*r})
}
