package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
	"de-run/internal/timing"
)

// round is one prompt, followed until its session and that session's descendants are provably idle.
// Events are only hints: now and then the engine is asked directly.
type round struct {
	reader
	timing  timing.Engine
	observe engine.Observer
	beganAt time.Time

	// failure is the first session.error that no later reply has overtaken.
	failure  json.RawMessage
	failedAt time.Time
	retry    *task.Retry
	asks     map[string]ask
	steers   []*steering
	// steerFailed leaves all steered text that is not yet posted to the next round.
	steerFailed bool
	// wasBusy is set once the session has been busy with the prompt.
	wasBusy bool
	// hasNews means that a report is due, and seemsOver that the engine should be asked whether the round is over.
	hasNews, seemsOver bool
	// idlePolls counts the polls in a row that found every session idle, and quietPolls those that followed no event.
	idlePolls, quietPolls int
	idleSince             time.Time
	stopping              bool
}

func newRound(s *session, observe engine.Observer) *round {
	s.server.stream.watch(s.id, s.inbox)
	now := time.Now()
	return &round{reader: newReader(s, now.UnixMilli()), timing: s.server.timing, observe: observe, beganAt: now, asks: map[string]ask{}}
}

func (s *session) Run(ctx context.Context, texts []string, observe engine.Observer) (task.Report, error) {
	r := newRound(s, observe)
	toolCalls := &s.server.stream.toolCalls
	toolCalls.beginRound(s.inbox, s.loadedDir)
	defer toolCalls.endRound(s.inbox, r.timing.StopProof)
	r.noteCall = func(p *part, notBefore time.Time) { toolCalls.note(s.inbox, p, notBefore) }
	defer s.server.stream.shellCalls.endRound(s.inbox, r.timing.StopProof+r.timing.CommandEnd)
	defer s.server.stream.unwatch(s.inbox)
	end := roundEnd{fault: s.submit(texts)}
	if end.fault == nil {
		end = r.follow(ctx)
	}
	wentWrong := end.fault != nil || end.unproven != nil
	if wentWrong && s.server.hasExited() {
		end = r.endWithEngine()
	}
	report := r.publish()
	if end.fault != nil {
		report.Fault = end.fault
		if report.Ending == task.Answered {
			report.Ending = task.Cut
		}
	}
	describeFailure(&report, time.Now())
	// Some engines call again at once after a broken stream, and so go on until they are stopped.
	if ctx.Err() != nil && end.fault == nil {
		report.Transient = report.Ending != task.Answered && r.root().lastStreamBroke()
	}
	return report, end.unproven
}

// roundEnd is what the transcript does not tell of a round's end.
type roundEnd struct {
	// fault takes the place of the transcript's own error.
	fault *api.Fault
	// unproven is why the round's work may still go on.
	unproven error
}

// endWithEngine takes the guard's word: it has ended the engine's tools, or says why it could not.
func (r *round) endWithEngine() roundEnd {
	end := roundEnd{fault: r.server.exitFault()}
	if err := r.server.Wait(); err != nil {
		end.unproven = api.Fail(api.KindCrash, "engine.unswept", "cause", err)
	}
	r.applyEvents()
	return end
}

// submit returns a fault only when the prompt was certainly not taken. After a lost reply, the transcript tells.
func (s *session) submit(texts []string) *api.Fault {
	request := struct {
		Model  modelRef     `json:"model"`
		Agent  string       `json:"agent,omitempty"`
		System string       `json:"system,omitempty"`
		Parts  []promptPart `json:"parts"`
	}{Model: parseModel(s.placement.Model), Agent: s.agentName, System: s.systemText, Parts: fileParts(s.files)}
	s.files = nil // the session outlives its prompt by hours
	for _, text := range texts {
		request.Parts = append(request.Parts, promptPart{Type: partText, Text: text})
	}
	err := s.server.post(context.Background(), s.route("/prompt_async"), s.dirs.Dir, request, nil)
	if reply, ok := errors.AsType[*httpError](err); ok && reply.status < http.StatusInternalServerError {
		return api.Fail(api.KindEngine, "engine.call", "cause", err, "log", s.server.logPath)
	}
	s.submitErr = err
	return nil
}

// notTakenFault names the failure of the prompt's own call, if it had one.
func (s *session) notTakenFault() *api.Fault {
	fault := api.Fail(api.KindEngine, "engine.not_taken", "log", s.server.logPath)
	if s.submitErr != nil {
		fault.Args["cause"] = s.submitErr.Error()
	}
	return fault
}

func (r *round) follow(ctx context.Context) roundEnd {
	poll := time.NewTicker(r.timing.Poll)
	defer poll.Stop()
	var publishDue, recheckDue <-chan time.Time
	for {
		select {
		case <-r.session.inbox.ready:
			someWereLost := r.applyEvents()
			if someWereLost {
				r.resync(ctx, r.catchUp)
			}
		case <-publishDue:
			publishDue = nil
			r.publish()
		case <-recheckDue:
			recheckDue = nil
			r.seemsOver = true
		case <-poll.C:
			r.poll(ctx)
		case <-ctx.Done():
			return roundEnd{unproven: r.stop()}
		case <-r.server.Done():
			return roundEnd{fault: r.server.exitFault()}
		}
		r.postSteers(ctx)
		if r.seemsOver {
			r.seemsOver = false
			end, over := r.checkEnded(ctx)
			if over {
				return end
			}
			if r.failure != nil && !r.isPromptStored() {
				recheckDue = time.After(r.timing.ErrorGrace)
			}
		}
		if r.hasNews && publishDue == nil {
			publishDue = time.After(r.timing.Publish)
		}
	}
}

func (r *round) poll(ctx context.Context) {
	r.idlePolls++
	r.quietPolls++
	// While events flow there is nothing to learn by asking.
	r.seemsOver = r.quietPolls > 1
	if r.quietPolls%maxIdlePolls == 0 {
		r.resync(ctx, r.checkNewest)
	}
}

func (r *round) isPromptStored() bool { return len(r.root().messages) > 0 }

// catchUp also forgets a failure that a later reply has overtaken, as that reply's event would.
func (r *round) catchUp(ctx context.Context) error {
	before := r.root().lastReplyID()
	err := r.reader.catchUp(ctx)
	if before != "" && r.root().lastReplyID() != before {
		r.failure = nil
	}
	return err
}

// checkNewest reads only each session's newest message, and catches up if that is new. The ones before it may be megabytes.
func (r *round) checkNewest(ctx context.Context) error {
	for _, log := range r.logs {
		newest, _, err := r.session.readPage(ctx, log.id, 1, "")
		isKnown := err == nil && len(newest) > 0 && newest[0].Info.ID == log.newest().ID
		if !isKnown {
			return r.catchUp(ctx)
		}
		r.putStored(log, &newest[0])
	}
	return nil
}

// resync makes up for events that may have been lost. What fails here is tried again at a later poll.
func (r *round) resync(ctx context.Context, read func(context.Context) error) {
	itemsBefore := len(r.items)
	lastBefore := r.root().newest().ID
	if r.findChildren(ctx) == nil && read(ctx) == nil {
		if len(r.changed) > 0 || len(r.items) != itemsBefore || r.root().newest().ID != lastBefore {
			r.hasNews = true
		}
		r.findAsks(ctx)
	}
	r.watch(r.logs)
	r.seemsOver = true
}

func (r *round) watch(logs []*sessionLog) {
	for _, log := range logs {
		r.server.stream.watch(log.id, r.session.inbox)
	}
}

func (r *round) publish() task.Report {
	for _, log := range r.logs {
		r.countNewMessages(log)
	}
	report := r.reportWithFailure(r.failure)
	report.Retry = r.retry
	if i := slices.IndexFunc(r.logs, (*sessionLog).isOverflowing); i >= 0 {
		report.Overflow = r.session.classify(r.logs[i].overflow)
	}
	if !r.idleSince.IsZero() && r.idlePolls > 0 {
		report.IdleSince = api.Seconds(r.idleSince)
	}
	r.hasNews = false
	r.observe(task.Progressed{Report: report}, r.takeSteps())
	return report
}
