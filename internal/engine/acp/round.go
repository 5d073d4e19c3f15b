package acp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
	"de-run/internal/timing"
)

// event is one thing for a round to take. One of its first five fields is set.
type event struct {
	update *update
	ask    *ask
	answer *task.Respond
	// reply ends the turn.
	reply *message
	// damagedLine is the start of a line that was meant as a message, and is none.
	damagedLine string
	heardAt     time.Time
}

// round follows one prompt to its end. Only the goroutine of Run touches it.
// It has one turn of the agent's, and one more for each time that a denied permission ends a turn.
type round struct {
	session    *session
	process    *process
	timing     timing.Engine
	observe    engine.Observer
	transcript *transcript
	meter      meter
	requests   requests
	startedAt  time.Time

	asks map[string]*ask
	// denials are those of the open turn.
	denials []deniedAsk
	// callsBeforeTurn counts the tool calls of the earlier turns.
	callsBeforeTurn int
	damagedLine     string
	isStopping      bool
	// followsStop means that the session's last round was stopped.
	followsStop bool
	// promptedAt is when the open turn began.
	promptedAt time.Time
	// reply is the agent's to the open turn's prompt, until it is judged.
	reply *message
	// heardAt is when the agent last gave a reply, a damaged line, or any of the model's work.
	heardAt time.Time
	// hasTrailed means that some of the model's work has come after a reply.
	hasTrailed bool
	// abandoned is the first command that still ran when the agent ended its turn.
	abandoned *call
	// end is nil while the agent's turn is open.
	end *turnEnd
}

// turnEnd is how a turn has ended.
type turnEnd struct {
	ending     task.Ending
	stopReason string
	fault      *api.Fault
	mayPass    bool
}

func (s *session) Run(ctx context.Context, texts []string, observe engine.Observer) (task.Report, error) {
	p := s.process
	r := &round{
		session: s, process: p, timing: p.timing, observe: observe, startedAt: time.Now(), asks: map[string]*ask{},
		transcript: newTranscript(p.profile, p.output.redact),
		requests:   requests{listener: s.requestListener, model: s.placement.Model},
	}
	r.meter.lastActive = r.startedAt
	r.meter.costBefore, r.followsStop = p.beginRound(s.held, s.inbox)
	p.ledger.beginRound(r)
	defer r.release()
	if ctx.Err() != nil {
		return task.Report{}, nil //nolint:nilerr // nothing was sent, so nothing runs
	}
	r.prompt(s.promptOf(texts))
	unproven := r.follow(ctx)
	r.closeAsks()
	r.transcript.closeText()
	for _, c := range r.transcript.openCalls() {
		r.endCall(c)
	}
	r.publish()
	return r.finalReport(), unproven
}

func (r *round) release() {
	r.process.ledger.endRound(r)
	r.process.endRound(r.session.held, r.meter.cost, r.isStopping)
	r.session.Release()
	for _, late := range r.session.inbox.takeAll() {
		if late.ask != nil {
			r.process.conn.reply(late.ask.requestID, cancelledPermission())
		}
	}
}

// prompt begins a turn.
func (r *round) prompt(blocks []block) {
	r.end = nil
	r.denials = nil
	r.promptedAt = time.Now()
	r.callsBeforeTurn = len(r.transcript.calls)
	r.transcript.endReply()
	r.requests.sent()
	r.process.conn.request("session/prompt", promptRequest{SessionID: r.session.ID(), Prompt: blocks}, func(reply *message) {
		r.session.inbox.put(event{reply: reply, heardAt: time.Now()})
	})
}

// follow returns nil once the round's work is proven to have ended.
func (r *round) follow(ctx context.Context) error {
	var publishDue <-chan time.Time
	for r.end == nil {
		select {
		case <-ctx.Done():
			return r.stop()
		case <-r.process.conn.closed:
			return r.endWithAgent()
		case <-publishDue:
			publishDue = nil
			r.publish()
		case <-r.silenceEnds():
			r.takeEvents()
			if r.hasLostTrack() {
				return r.stopForDamage()
			}
		case <-r.session.inbox.filled:
			r.takeEvents()
			if publishDue == nil {
				publishDue = time.After(r.timing.Publish)
			}
		}
		if r.end != nil && r.end.ending == task.Denied && ctx.Err() == nil {
			r.closeAsks()
			r.prompt([]block{textBlock(reasonsPrompt(r.denials))})
		}
	}
	// An agent may end its turn while a command of it runs.
	open := r.transcript.openCalls()
	if !slices.ContainsFunc(open, (*call).mayStartProcesses) {
		return nil
	}
	if i := slices.IndexFunc(open, func(c *call) bool { return c.command() != "" }); i >= 0 {
		r.abandoned = open[i]
	}
	return r.stop()
}

func (r *round) stopForDamage() error {
	unproven := r.stop()
	r.end = &turnEnd{ending: task.Cut, fault: r.damageFault()}
	return unproven
}

func (r *round) damageFault() *api.Fault {
	return api.Fail(api.KindEngine, "acp.damaged", "cause", r.damagedLine, "log", r.process.output.path)
}

// endWithAgent is for when the agent can no longer be heard. Its guard then ends all that it has started.
func (r *round) endWithAgent() error {
	r.takeEvents()
	r.judgeReply()
	p := r.process
	if r.end == nil && !r.isStopping {
		fault := api.Fail(api.KindCrash, "engine.died", "log", p.output.path)
		if err := p.readErrIfEnded(); err != nil {
			fault = api.Fail(api.KindCrash, "acp.unreadable", "cause", p.causeOf(err), "log", p.output.path)
		}
		r.end = &turnEnd{ending: task.Cut, fault: fault}
	}
	p.child.Stop()
	if err := p.Wait(); err != nil {
		return api.Fail(api.KindCrash, "engine.unswept", "cause", err)
	}
	return nil
}

func (r *round) takeEvents() {
	for _, e := range r.session.inbox.takeAll() {
		switch {
		case e.update != nil:
			r.takeUpdate(e.update, e.heardAt)
		case e.ask != nil:
			r.takeAsk(e.ask, e)
		case e.answer != nil:
			r.takeAnswer(*e.answer)
		case e.reply != nil:
			r.reply = e.reply
			r.heardAt = e.heardAt
		default:
			r.damagedLine = e.damagedLine
			r.heardAt = e.heardAt
		}
	}
	if time.Since(r.heardAt) >= r.quietBeforeJudging() {
		r.judgeReply()
	}
}

func (r *round) judgeReply() {
	if r.reply != nil {
		r.end = r.judge(r.reply)
		r.reply = nil
	}
}

func (r *round) takeUpdate(u *update, at time.Time) {
	t := r.transcript
	found := r.process.profile.signsOfUpdate(u)
	r.meter.take(u, found, at)
	c := t.take(u, found, at)
	if c != nil {
		r.process.ledger.note(r, c)
		r.noteOriginal(c)
		r.noteDenied(c)
	}
	if c != nil && c.hasEnded() {
		r.closeAsksOf(u.ToolCallID)
	}
	if u.isOutput() || c != nil {
		r.heardAt = at
		r.hasTrailed = r.hasTrailed || r.reply != nil
	}
	switch {
	case found.retry != nil:
		r.requests.failed(found.retry, t.retry.Attempt)
		r.requests.sent()
	case u.isOutput() && found.failure == nil:
		r.requests.served()
	}
	if c != nil && c.hasEnded() && !r.isStopping && !slices.ContainsFunc(t.calls, func(c *call) bool { return !c.hasEnded() }) {
		r.requests.sent()
	}
}

// endCall ends a call that the agent may never tell the end of.
func (r *round) endCall(c *call) {
	if !c.hasEnded() {
		c.State = stepError
		r.transcript.noteChanged(c)
		r.process.ledger.note(r, c)
	}
}

// judge takes the reply to a prompt.
func (r *round) judge(m *message) *turnEnd {
	t := r.transcript
	profile := r.process.profile
	reply := readPromptReply(m.Result)
	found := profile.signsOfReply(&reply)
	t.takeSigns(found, time.Now())
	hadOneCall := len(t.calls) == r.callsBeforeTurn && t.messagesWithoutCall <= 1
	used := r.meter.endTurn(cmp.Or(found.usage, reply.Usage), profile.usage != usageOfLastCall || hadOneCall)

	end := &turnEnd{ending: task.Cut, stopReason: api.Clip(reply.StopReason, 64)}
	known := r.evidence(reply.StopReason, used)
	switch {
	case m.Error != nil:
		r.failTurn(end, m.Error.failure())
		if end.fault != nil {
			end.fault.Engine = r.process.shownError(m.Error)
		}
	case t.failure != nil:
		r.failTurn(end, t.failure)
	case reply.StopReason == stopRefusal:
		end.fault = api.Fail(api.KindProvider, "acp.refusal")
	case r.damagedLine != "":
		end.fault = r.damageFault()
	default:
		end.ending, end.mayPass = known.ending()
	}
	// Some agents end a cancelled turn as they end a whole one, or with an error.
	if r.isStopping {
		return &turnEnd{ending: task.Cut, stopReason: cmp.Or(end.stopReason, stopCancelled)}
	}
	return end
}

func (r *round) failTurn(end *turnEnd, f *failure) {
	r.requests.failed(f, api.Value(r.transcript.retry).Attempt+1)
	if f.isAboutLength() {
		end.ending = task.TooLong
		return
	}
	end.fault, end.mayPass = r.process.faultOf(f)
}

func (r *round) evidence(stopReason string, used *usage) evidence {
	t := r.transcript
	e := evidence{
		stopReason:        stopReason,
		hasAnswer:         t.answer() != "",
		hasThought:        t.hasThought,
		wasDenied:         len(r.denials) > 0,
		isCut:             t.isCut,
		isTooLong:         t.isTooLong,
		countsArePromised: r.process.profile.usage != usageMayLack,
	}
	e.hasOpenCall = !e.hasAnswer && len(t.openCalls()) > 0
	if used != nil {
		e.tokens = new(used.total())
	}
	return e
}

func (r *round) publish() {
	steps := r.transcript.takeSteps()
	r.observe(task.Progressed{Report: r.report()}, steps)
}

func (r *round) report() task.Report {
	report := r.transcript.report()
	r.meter.fill(&report, r.session.placement.Model)
	report.Warnings = r.warnings()
	for _, c := range r.transcript.calls {
		report.Denied = append(report.Denied, c.denied...)
	}
	// The protocol has no receipt for a prompt, and an agent may drop one whose first call to the model fails.
	if r.transcript.wasHeard {
		report.MessageID = r.transcript.key
	}
	return report
}

func (r *round) finalReport() task.Report {
	report := r.report()
	end := api.Value(r.end)
	report.Ending = end.ending
	report.Finish = end.stopReason
	report.Fault = end.fault
	report.Transient = end.mayPass
	report.MayResend = true
	if end.ending == task.Empty || end.ending == task.TooLong {
		report.MessageID = r.transcript.key
	}
	// Where the agent calls the model again after each broken stream, a stop for that has the same cause.
	report.Transient = report.Transient || r.isStopping && report.CallsWithoutTool > 1
	if end.ending == task.Answered {
		report.Warnings = append(report.Warnings, r.warningsOnAnswer()...)
	}
	return report
}
