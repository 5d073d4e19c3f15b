package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

const (
	testSchema = `{"type":"object","required":["n"]}`
	fitting    = `{"n":1}`
)

type failer interface {
	Fatalf(format string, args ...any)
}

// world stands for the runner, the store and the engine. It keeps its own
// account of what has happened, and holds every step against the promises.
type world struct {
	t     failer
	now   time.Time
	state State
	// roundSpec is the spec before the step, in which a command may change it for the next round.
	roundSpec api.Spec
	// roundEnded means that a command in this step may find the task ended, and so give it whole budgets.
	roundEnded bool
	// stored is what a crash leaves: the state as of the last step with an effect.
	stored []byte

	// job is the effect that started the job under way.
	job      Effect
	stopping bool
	// running is true from a Submit or RunCheck until there is proof of its stop.
	running bool
	// asks wait in the engine for a Respond.
	asks []Ask

	// What the open round has shown: its final report, whether the engine has its prompt, and whether its check passed.
	report           Report
	taken, passed    bool
	checkCannotStart bool
	recorded         int
	last             api.Status
	// own lists the sources of de-run's own rounds since the caller's last one.
	own []Source
	// cancelled holds from a cancel, even one whose stop is unproven, until the caller gives new text.
	cancelled bool

	copyWorld
	retryWorld
	steerWorld
	planWorld

	serial  int
	waiting []api.Command
	texts   []*text
}

// text is accepted from a caller. It has to end up with the engine, or be given up by a command.
type text struct {
	words string
	// sent counts the submissions that may have had an effect.
	sent  int
	given bool
	// held means that it came back from a round that failed, or was cancelled unsent, and needs a caller's word to go out.
	held bool
	// awaitsSync holds from a send with a sync until a sync has been tried.
	awaitsSync bool
	// steerID is set on text that has steered a task at work.
	steerID string
}

func newWorld(t failer, spec api.Spec, prompt string) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), texts: []*text{{words: prompt}}}
	var effects []Effect
	w.state, effects = New("task_1_1", spec, prompt, w.now)
	w.carryOut(effects)
	return w
}

func (w *world) need(promise bool, format string, args ...any) {
	if !promise {
		w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), encode(w.state))
	}
}

func encode(s State) []byte {
	raw, _ := json.Marshal(s)
	return raw
}

func (w *world) doing(job Effect) bool { return w.job == job }

func (w *world) command(verb api.Verb, words string) Event {
	w.serial++
	return Commanded{api.Command{ID: fmt.Sprint("c", w.serial), Verb: verb, Text: words}}
}

func (w *world) answer(verb api.Verb, askID string) Event {
	w.serial++
	return Commanded{api.Command{ID: fmt.Sprint("c", w.serial), Verb: verb, AskID: askID}}
}

// step delivers an event that the runner could deliver now.
func (w *world) step(e Event) []Effect {
	w.observe(e)
	w.observeSteers(e)
	w.roundSpec = w.state.Spec
	w.roundEnded = w.state.Stage == Ended || w.state.Stage == Recovering || w.stopping
	old, before := w.state, encode(w.state)
	var effects []Effect
	w.state, effects = Apply(old, w.now, e, timing.Default().Task)
	w.need(slices.Equal(before, encode(old)), "the step changed the old state")
	w.carryOut(effects)
	w.inspect()
	w.inspectPlan()
	if _, isTick := e.(Ticked); isTick {
		w.needSharedClock()
	}
	return effects
}

func (w *world) observe(e Event) {
	ends := func(jobs ...Effect) {
		w.need(slices.Contains(jobs, w.job), "%T cannot end the job %T", e, w.job)
		w.endJob()
	}
	switch e := e.(type) {
	case Commanded:
		w.waiting = append(w.waiting, e.Command)
	case Ticked:
		w.now = w.now.Add(e.By)
		w.noteTick(e.By)
	case Asked:
		w.asks = append(w.asks, e.Ask)
	case AskClosed:
		w.asks = slices.DeleteFunc(w.asks, func(a Ask) bool { return a.ID == e.ID })
	case Progressed:
		w.taken = w.taken || e.Report.MessageID != ""
	case Prepared, PrepareFailed, LocksGranted:
		ends(Prepare{})
	case HandedOver:
		w.observeHandover()
		ends(Prepare{})
	case ReadyToRecheck:
		ends(Prepare{})
		w.justRechecked = true
	case Synced:
		ends(Prepare{})
		w.observeSync(e)
	case Finished:
		ends(Submit{}, Recover{})
		w.running = false
		w.report = e.Report
		w.passed = false
		w.taken = w.taken || e.Report.MessageID != ""
	case Checked:
		ends(RunCheck{})
		w.running = false
		w.passed = e.Check.ExitCode == 0
		w.checkCannotStart = e.CannotStart != nil
	case StopUnconfirmed:
		ends(Prepare{}, Submit{}, RunCheck{}, Recover{})
		w.running = true
	case SupervisorDied:
		w.endJob()
		w.sharedTime = 0 // clocks are not stored
		w.state = State{}
		w.need(json.Unmarshal(w.stored, &w.state) == nil, "the stored state cannot be read")
		w.taken = w.state.Round.Report.MessageID != ""
	}
}

func (w *world) endJob() {
	w.job = nil
	w.stopping = false
	w.asks = nil
}

func (w *world) carryOut(effects []Effect) {
	if len(effects) > 0 {
		w.stored = encode(w.state)
	}
	// A round that the provider turned away had no effect, and is taken back without a record.
	if w.state.Stage == BackingOff && w.report.Ending == Rejected {
		w.takeBack(w.state.Round.Prompt, false)
		w.wasRejected = true
		w.report = Report{}
	}
	w.noticeRetest(effects)
	for _, effect := range effects {
		switch e := effect.(type) {
		case Prepare, Recover:
			w.start(e)
			w.jobSyncs = w.state.SyncDue()
			w.jobWithdraws = w.state.UnseenSteers
			w.notePrepare()
		case RunCheck:
			w.start(e)
			w.running = true
			w.jobCheck = w.state.Spec.Check
		case Submit:
			w.submit()
		case StopJob:
			w.need(w.job != nil && !w.stopping, "a stop with no job to stop")
			w.stopping = true
		case Respond:
			i := slices.IndexFunc(w.asks, func(a Ask) bool { return a.ID == e.ID })
			w.need(i >= 0 && !w.stopping, "a response to %s, which is not open or is being stopped", e.ID)
			isMeantForAnother := len(w.waiting) > 0 && w.waiting[0].AskID != "" && w.waiting[0].AskID != e.ID
			w.need(!isMeantForAnother, "%s gets the answer to another ask", e.ID)
			w.need(e.Allow || e.Text != "", "a refusal without words")
			w.need(!e.Allow || w.asks[i].Redirect == "", "the original tree was allowed")
			w.asks = slices.Delete(w.asks, i, i+1)
		case Steer:
			w.giveSteer(e)
		case Record:
			w.record(e.Round)
		case Confirm:
			w.confirm(e.Receipt)
		}
	}
}

func (w *world) start(job Effect) {
	w.need(w.job == nil, "%T starts while %T is under way", job, w.job)
	w.need(!w.running || job == Recover{}, "%T starts before the last stop is proven", job)
	w.need(!w.state.Discarded, "%T starts in a discarded worktree", job)
	w.job = job
}

func (w *world) submit() {
	w.start(Submit{})
	w.running = true
	w.taken = false
	w.passed = false
	w.report = Report{}
	prompt := w.state.Round.Prompt
	w.needSynced(prompt)
	w.needParentsAnswers(prompt)
	w.needRightModelAndTry(prompt)
	w.need(w.state.RoundOpen, "a prompt goes out without its mark")
	w.need(len(w.inSession) == 0, "a prompt goes out with %v still in the session", w.inSession)
	w.need(!w.cancelled, "a %s prompt goes out after a cancel", prompt.Source)
	w.need(prompt.Source != Fix || !w.checkCannotStart, "the model is to fix a check that cannot start")
	if prompt.Source == Continue || prompt.Source == Restart || prompt.Source == Fix && w.fixIsFirstTry {
		return
	}
	if prompt.isAutomatic() {
		since := w.own[lastIndex(w.own, Fix)+1:]
		w.need(prompt.Source == Fix || !slices.Contains(since, prompt.Source), "a second %s round: %v", prompt.Source, w.own)
		w.own = append(w.own, prompt.Source)
		fixes := len(slices.DeleteFunc(slices.Clone(w.own), func(s Source) bool { return s != Fix }))
		w.need(fixes == 0 || fixes < w.state.Spec.Rounds, "more rounds than --rounds: %v", w.own)
		return
	}
	w.own = nil
	w.need(prompt.Source == CallerPrompt || w.last == api.OK || w.last == "", "queued text runs after %s", w.last)
	earlier := false
	for _, t := range w.texts {
		if !strings.Contains(prompt.Text, t.words) {
			earlier = earlier || t.sent == 0 && !t.given
			continue
		}
		t.sent++
		w.need(t.sent == 1 && strings.Count(prompt.Text, t.words) == 1 && !t.held, "%s is submitted twice", t.words)
		w.need(!t.given, "%s is submitted after it was given up", t.words)
		w.need(!earlier || t.steerID != "", "%s overtakes earlier text", t.words)
	}
}

func lastIndex(sources []Source, s Source) (last int) {
	last = -1
	for i := range sources {
		if sources[i] == s {
			last = i
		}
	}
	return last
}

func (w *world) takeBack(prompt Prompt, held bool) {
	isOwnLast := len(w.own) > 0 && w.own[len(w.own)-1] == prompt.Source
	if isOwnLast {
		w.own = w.own[:len(w.own)-1]
	}
	for _, t := range w.texts {
		if strings.Contains(prompt.Text, t.words) {
			t.sent--
			t.held = held
		}
	}
}

func (w *world) record(r Round) {
	spec := &w.roundSpec
	w.recorded++
	w.last = r.Status
	w.answerStands = w.report.Ending == Answered && (r.Status == api.OK || r.Check != nil && r.Status == api.Failed)
	w.need(r.N == w.recorded, "round %d is recorded in place %d", r.N, w.recorded)
	w.need(!w.running, "a round is %s before its stop is proven", r.Status)
	unexplained := r.Status == api.OK || r.Status == api.Cancelled || r.Status == api.Interrupted
	w.need(unexplained == (r.Fault == nil), "a round is %s with the fault %v", r.Status, r.Fault)
	w.noteRecord(r)
	if !w.taken {
		// A prompt that never reached the session may go to a fallback, and otherwise needs the caller's word.
		goesToFallback := w.state.Stage == Preparing && w.state.Fallback.N > 0
		w.takeBack(r.Prompt, !goesToFallback)
		if goesToFallback {
			w.last = ""
		}
	}
	if r.Status == api.OK {
		w.needNoUnseenSteer()
		w.need(w.report.Ending == Answered && w.report.Fault == nil && r.Report.Answer == w.report.Answer, "ok without a complete answer")
		w.need(w.report.Answer != writtenCall && w.report.Answer != onlyThought, "ok with a reply that is no answer")
		w.need(spec.Schema == nil || w.report.Answer == fitting && string(r.Output) == fitting, "ok with an answer that does not fit")
		w.need(!w.hasMarkers, "ok with conflict markers in the copy")
		w.need(spec.Check == "" || w.passed, "ok without a passed check")
		w.need(spec.MaxSteps == 0 || w.report.ToolCalls() <= spec.MaxSteps, "ok beyond --max-steps")
	}
}

func (w *world) confirm(r api.Receipt) {
	w.need(len(w.waiting) > 0 && w.waiting[0].ID == r.CommandID, "the reply to %s is out of turn", r.CommandID)
	c := w.waiting[0]
	w.waiting = w.waiting[1:]
	w.need(r.Status != api.Cancelled || !w.running, "a receipt says cancelled before the stop is proven")
	// A cancel whose stop is unproven still clears what was pending. One that finds an orphan does nothing.
	cancels := c.Verb == api.Cancel && (r.Fault == nil || r.Fault.Code != "task.is_orphaned")
	for _, t := range w.texts {
		if t.sent == 0 && slices.Contains(r.Dropped, t.words) {
			t.given = true
		}
		t.held = t.held || cancels && t.sent == 0
	}
	w.cancelled = w.cancelled || cancels
	if r.Fault != nil && r.Fault.Where != nil {
		w.need(addsText(c) && r.Status == api.Orphaned, "a %s is told that its text is kept", c.Verb)
		w.accept(c)
		w.last = ""
		return
	}
	if r.Fault != nil {
		isPlainRefusal := slices.Contains([]string{"task.not_sent_to_orphan", "task.discarded", "copy.sync_in_place"}, r.Fault.Code)
		w.need(!addsText(c) || isPlainRefusal, "the text of %s is nowhere, and its receipt does not say so", c.ID)
		return
	}
	if r.Steered {
		w.confirmSteer(c, r)
		return
	}
	switch c.Verb {
	case api.Send, api.Queue:
		w.need(c.Verb == api.Queue || !w.running, "a send is confirmed while the old work goes on")
		if c.Verb == api.Send || r.Status == api.Queued {
			w.last = ""
		}
		w.accept(c)
	case api.Retry:
		w.confirmRetry(r)
	case api.Cancel, api.Stop:
		w.need(r.Status.Ended() && r.Status != api.Orphaned && w.job == nil && !w.running, "a %s is confirmed before the stop", c.Verb)
		w.need(c.Verb == api.Stop || r.Queued == 0, "a cancel leaves text pending")
	}
}

// accept takes the text of a send, which is also the caller's word for what was held.
func (w *world) accept(c api.Command) {
	w.cancelled = false
	if w.roundEnded {
		w.forgetShared()
	}
	for _, t := range w.texts {
		t.held = false
	}
	if c.Text != "" {
		w.texts = append(w.texts, &text{words: c.Text, awaitsSync: c.Sync && w.state.Spec.Worktree})
	}
}

// inspect checks what must hold between steps.
func (w *world) inspect() {
	s, status := &w.state, w.state.Status()
	jobs := map[Stage]Effect{Preparing: Prepare{}, Running: Submit{}, Checking: RunCheck{}, Recovering: Recover{}, BackingOff: nil, Ended: nil}
	job, known := jobs[s.Stage]
	w.need(known && job == w.job, "the stage %s has the job %T", s.Stage, w.job)
	w.need(w.stopping == (s.StopReason != ""), "the state and the job disagree about a stop")
	w.need(s.Stage != Preparing && s.Stage != BackingOff || len(s.Pending) > 0, "it gets ready for no prompt")
	w.need(len(s.Commands) == len(w.waiting), "%d commands await a reply", len(w.waiting))
	w.need(len(w.waiting) == 0 || w.stopping || w.doing(Recover{}), "a command waits for nothing")
	w.need(w.stopping && len(s.Asks) == 0 || len(s.Asks) == len(w.asks), "an ask is neither answered nor shown")
	w.need(len(s.Asks) == 0 || s.Spec.Ask && s.Blocked().Kind == "ask", "an ask waits for a caller who does not know")
	w.need(status != api.Queued || s.Blocked() != nil, "it is queued and does not say why")
	w.need(!status.Ended() || s.Blocked() == nil, "it has ended and is blocked")
	w.need(!status.Ended() || status == api.Orphaned || !w.running && !s.RoundOpen, "it is %s before the stop is proven", status)
	w.need(status != api.OK || cmp.Or(w.last, api.Queued) == api.OK && len(s.Pending) == 0, "it is ok after a round that was %s, or with text pending", w.last)
	w.need(!status.Ended() || status == api.OK || status == api.Cancelled || s.Fault != nil, "it is %s without a fault", status)
	for _, t := range w.texts {
		pending := slices.ContainsFunc(s.Pending, func(p Prompt) bool { return strings.Contains(p.Text, t.words) })
		setAside := strings.Contains(s.cancelledPrompt(), t.words)
		w.need(t.sent > 0 || t.given || pending || setAside, "%s is lost", t.words)
	}
}
