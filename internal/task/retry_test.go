package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"de-run/internal/api"
)

// ownModel is the model that the engine chooses when none is named.
const ownModel = "own"

// retryWorld is the world's account of retries, fallbacks and the caller's changes.
type retryWorld struct {
	// jobModel and jobRechecks are what the job was started for, which is all that it knows of.
	jobModel    string
	jobRechecks bool
	// jobCheck is the check that ran last.
	jobCheck string
	// mayContinue means that the provider's failure ended the last round, and that its session has the prompt.
	mayContinue bool
	// yielded means that the last round was stopped to wait for its provider.
	yielded bool
	// wasRejected means that the last prompt was turned away unstarted. The state forgets that if the task is orphaned.
	wasRejected bool
	// continued counts the rounds in a row that have continued another on lastModel.
	continued int
	lastModel string
	// sharedSteps and sharedTime are what the open round and those that it continues have used.
	sharedSteps int
	sharedTime  time.Duration
	// justRechecked holds for the one step in which a recheck has got its slot.
	justRechecked bool
	// answerWasChecked means that the last recorded round had a complete answer, and got as far as its check.
	answerWasChecked bool
	// fixIsFirstTry means that the last round that counts was a recheck, in which the model had no try, or that a retry found a Fix due.
	fixIsFirstTry bool
}

var (
	rateLimited = api.Fail(api.KindRateLimit, "engine.rate_limit")
	overloaded  = api.Fail(api.KindProvider, "engine.overloaded")
)

// failedEndings are the reports of rounds that the provider has ended.
var failedEndings = map[string]Report{
	"limited":      {MessageID: "msg", Fault: rateLimited, Transient: true},
	"overloaded":   {MessageID: "msg", Fault: overloaded, Transient: true, Tokens: 60, Actions: map[string]int{"bash": 2}},
	"broken":       {MessageID: "msg", Ending: Cut, Transient: true, Answer: fitting},
	"quota":        {MessageID: "msg", Fault: api.Fail(api.KindQuota, "engine.quota")},
	"login":        {MessageID: "msg", Fault: api.Fail(api.KindAuth, "engine.auth")},
	"login-unseen": {Fault: api.Fail(api.KindAuth, "engine.auth")},
}

// prepared ends the job as the runner would.
func (w *world) prepared() Event {
	if w.jobRechecks {
		return ReadyToRecheck{}
	}
	return Prepared{Session: "ses", Placement: Placement{Model: w.jobModel}}
}

func (w *world) foundSpent() Event {
	return PrepareFailed{api.Fail(api.KindQuota, "task.quota_unsent", "model", w.jobModel)}
}

// toldToWait is a rate limit whose provider names the time of the next try.
func (w *world) toldToWait(wait time.Duration) Finished {
	finished := w.finished("limited")
	finished.Report.NextTry = w.now.Add(wait)
	return finished
}

// engineRetries is a round in which the engine will call the model again after the wait.
func (w *world) engineRetries(wait time.Duration, quotaSpent bool) Event {
	return Progressed{Report{MessageID: "msg", Retry: &Retry{Next: api.Seconds(w.now.Add(wait)), RateLimited: true, QuotaSpent: quotaSpent}}}
}

// changing is a command whose words may hold changes, such as model=x.
func (w *world) changing(verb api.Verb, words string) Commanded {
	commanded := w.command(verb, "").(Commanded)
	changes := &api.OptionChanges{}
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		number := new(int)
		_, _ = fmt.Sscan(value, number) // only some values are numbers
		switch key {
		case "model":
			changes.Model = value
		case "check":
			changes.Checks = []string{value}
		case "steps":
			changes.MaxSteps = number
		case "timeout":
			changes.Timeout = number
		case "in-run":
			commanded.CameWithRun = true
		default:
			commanded.Text = word
		}
	}
	if !changes.IsEmpty() {
		commanded.Changes = changes
	}
	return commanded
}

func drawChangingCommand(t *rapid.T, w *world) Event {
	verb := pick(t, "changing verb", api.Retry, api.Retry, api.Send, api.Queue)
	changes := pick(t, "changes", "", "in-run", "model=other", "model=spare1", "check=lint", "steps=0", "timeout=60")
	commanded := w.changing(verb, changes)
	if verb != api.Retry {
		commanded.Text = fmt.Sprintf("<text %d>", w.serial-1)
	}
	return commanded
}

func (w *world) notePrepare() {
	w.jobModel = cmp.Or(w.state.NamedModel(), ownModel)
	w.jobRechecks = w.state.RecheckDue()
}

// needRightModelAndTry holds a prompt that goes out against the options.
func (w *world) needRightModelAndTry(prompt Prompt) {
	s := &w.state
	isResend := w.wasRejected
	w.wasRejected = false
	w.need(prompt.Source != Recheck, "a recheck goes to the model")
	w.need(prompt.Changes == nil, "a prompt goes out before its changes are made")
	w.need(s.Round.Model == cmp.Or(s.NamedModel(), ownModel), "the round runs on %s, which was chosen before a change", s.Round.Model)
	w.need((s.Round.ModelSource == fallbackSource) == (s.Fallback.N > 0), "the model's source is %q", s.Round.ModelSource)
	if prompt.Source != Continue {
		w.forgetShared()
		w.lastModel = s.Round.Model
		return
	}
	w.need(w.mayContinue, "a round is continued that the provider did not end, or whose prompt is not in the session")
	if s.Round.Model != w.lastModel {
		w.lastModel = s.Round.Model
		w.continued = 0
		return
	}
	// A prompt that is sent again had no effect the first time. Going on after a yield is no retry.
	if !isResend && s.retriesUsed() > 0 && !w.yielded {
		w.continued++
	}
	w.need(w.continued <= s.retryLimit(), "retry %d on one model", w.continued)
}

func (w *world) forgetShared() {
	w.continued = 0
	w.sharedSteps = 0
	w.sharedTime = 0
}

func (w *world) noteTick(by time.Duration) {
	if w.doing(Submit{}) && !w.stopping && len(w.asks) == 0 {
		w.sharedTime += by
	}
}

func (w *world) needSharedClock() {
	isOverTime := w.sharedTime.Seconds() >= float64(w.state.Spec.Timeout)
	w.need(!isOverTime || !w.doing(Submit{}) || w.stopping, "the round goes on after %v in all", w.sharedTime)
}

func (w *world) noteRecord(r Round) {
	spec := &w.state.Spec
	kind := api.Value(r.Fault).Kind
	w.yielded = api.Value(r.Fault).Code == "rate.yielded"
	byProvider := w.report.Transient || w.report.Ending == Rejected || slices.Contains([]api.Kind{api.KindQuota, api.KindAuth, api.KindRateLimit}, kind)
	// A Continue that never reached the session is sent as it was.
	if w.taken || r.Prompt.Source != Continue {
		w.mayContinue = byProvider && w.taken
	}
	w.answerWasChecked = w.report.Ending == Answered && r.Check != nil
	w.fixIsFirstTry = r.Prompt.Source == Recheck || w.fixIsFirstTry && !w.taken
	w.sharedSteps += w.report.ToolCalls()
	// The spec may already have the changes of the follow-up that comes next.
	if r.Status == api.OK && w.state.Stage == Ended {
		w.need(spec.MaxSteps == 0 || w.sharedSteps <= spec.MaxSteps, "ok after %d steps in all", w.sharedSteps)
		w.need(spec.Check == "" || w.passed && w.jobCheck == spec.Check, "ok without a pass of the check that the task has now")
	}
}

// confirmRetry takes a retry that goes on as the caller's word for all that was held.
func (w *world) confirmRetry(r api.Receipt) {
	if r.Left != "" {
		w.need(r.Left != api.LeftOK || r.Status == api.OK, "a task that is %s is left as ok", r.Status)
		return
	}
	w.need(r.Status == api.Queued, "a task that is retried is %s", r.Status)
	w.accept(api.Command{})
	w.own = nil
	w.fixIsFirstTry = w.fixIsFirstTry || w.state.Pending[0].Source == Fix
	if w.state.Pending[0].Source == FollowUp {
		w.last = ""
	}
}
