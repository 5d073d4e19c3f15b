package acp

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// transcript is what a round's updates have told so far. It does no I/O.
type transcript struct {
	profile *profile
	redact  func(string) string
	seed    maphash.Seed
	// key starts the key of each step, since an agent may use a call's ID again in another round.
	key string

	texts []*text
	calls []*call
	byID  map[string]*call
	// answerFrom is the index of the first text after the last tool call.
	answerFrom int
	// changed has the steps with news, in order.
	changed []changedStep

	// wasHeard means that the model has given something, and hasThought that it has thought since the last tool call.
	wasHeard, hasThought bool
	// messagesWithoutCall counts the texts since the last tool call, where each is a request of its own.
	messagesWithoutCall int
	// isTextContinued means that the next words belong to the open text, though they come in a new message.
	isTextContinued bool
	// failure and isCut are the agent's signs against its latest call to the model.
	failure          *failure
	isCut, isTooLong bool
	retry            *task.Retry
}

// text is what the model said in one go.
type text struct {
	step      api.Step
	messageID string
	words     strings.Builder
	isOpen    bool
}

// changedStep has either a text or a call.
type changedStep struct {
	text *text
	call *call
}

func newTranscript(p *profile, redact func(string) string) *transcript {
	return &transcript{profile: p, redact: redact, seed: maphash.MakeSeed(), key: api.NewID("acp-"), byID: map[string]*call{}}
}

func (t *transcript) newStep(kind string, at time.Time) api.Step {
	return api.Step{Key: t.key + "-" + strconv.Itoa(len(t.texts)+len(t.calls)), Kind: kind, At: api.Seconds(at)}
}

// take returns the call that the update is about, if any.
func (t *transcript) take(u *update, found signs, at time.Time) *call {
	var about *call
	isNotice := found.retry != nil || found.failure != nil || found.startsOver
	switch {
	case u.SessionUpdate == updateText && !isNotice:
		t.addText(u, at)
	case u.SessionUpdate == updateThought && !isNotice:
		t.noteOutput()
		t.hasThought = true
	case u.SessionUpdate == updateNewCall || u.SessionUpdate == updateCall:
		about = t.putCall(u, found, at)
	}
	t.takeSigns(found, at)
	return about
}

func (t *transcript) noteOutput() {
	t.wasHeard = true
	t.retry = nil
}

func (t *transcript) takeSigns(found signs, at time.Time) {
	switch {
	case found.keepsText:
		t.isTextContinued = true
	case found.retry != nil || found.startsOver:
		t.dropFailedText()
	}
	if found.retry != nil {
		t.forgetSigns()
		c := found.retry.class()
		t.retry = &task.Retry{
			Attempt:     api.Value(t.retry).Attempt + 1,
			Message:     api.Clip(t.redact(found.retry.text), 300),
			Next:        api.Seconds(at),
			RateLimited: c == classRateLimit || c == classQuota,
			QuotaSpent:  c == classQuota,
		}
	}
	if found.failure != nil {
		t.failure = found.failure
	}
	t.isCut = (t.isCut || found.isCut) && !found.isWhole
	t.isTooLong = t.isTooLong || found.isTooLong
}

// forgetSigns is for when the agent has called the model again.
func (t *transcript) forgetSigns() {
	t.failure = nil
	t.isCut = false
	t.isTooLong = false
}

// dropFailedText drops what was said since the last tool call, which the next try says again.
func (t *transcript) dropFailedText() {
	for _, failed := range t.texts[t.answerFrom:] {
		failed.words.Reset()
		failed.isOpen = false
	}
}

func (t *transcript) addText(u *update, at time.Time) {
	words := u.text()
	if words == "" {
		return
	}
	t.noteOutput()
	current := t.openText()
	if current != nil && t.isTextContinued {
		current.messageID = u.MessageID
	}
	t.isTextContinued = false
	if current == nil || current.messageID != u.MessageID {
		t.closeText()
		current = &text{step: t.newStep("text", at), messageID: u.MessageID, isOpen: true}
		t.texts = append(t.texts, current)
		if t.profile.messageIsRequest {
			t.messagesWithoutCall++
		}
	}
	current.words.WriteString(words)
}

func (t *transcript) openText() *text {
	if len(t.texts) == 0 || !t.texts[len(t.texts)-1].isOpen {
		return nil
	}
	return t.texts[len(t.texts)-1]
}

// closeText gives the latest text its step, now that it is whole.
func (t *transcript) closeText() {
	if current := t.openText(); current != nil {
		current.isOpen = false
		t.changed = append(t.changed, changedStep{text: current})
	}
}

// endReply makes all that was said so far narration, and no part of the answer.
func (t *transcript) endReply() {
	t.closeText()
	t.answerFrom = len(t.texts)
	t.hasThought = false
	t.messagesWithoutCall = 0
	t.forgetSigns()
}

func (t *transcript) putCall(u *update, found signs, at time.Time) *call {
	c := t.byID[u.ToolCallID]
	// Some models give every call the same ID.
	isIDUsedAgain := c != nil && c.hasEnded() && u.SessionUpdate == updateNewCall
	if c == nil && u.SessionUpdate == updateCall && u.Title == "" {
		return nil // it is late news of an earlier round's call
	}
	if c == nil || isIDUsedAgain {
		t.noteOutput()
		t.endReply()
		c = &call{Step: t.newStep("tool", at), notBefore: at}
		c.Tool = cmp.Or(api.Clip(found.tool, 64), toolName(u))
		c.State = api.StepRunning
		t.calls = append(t.calls, c)
		t.byID[u.ToolCallID] = c
	}
	c.take(u, found)
	t.noteChanged(c)
	return c
}

func (t *transcript) noteChanged(c *call) {
	if !c.hasNews {
		c.hasNews = true
		t.changed = append(t.changed, changedStep{call: c})
	}
}

func (t *transcript) openCalls() []*call {
	return slices.DeleteFunc(slices.Clone(t.calls), (*call).hasEnded)
}

// takeSteps returns the steps that have changed. It must come before report, which reads what it works out.
func (t *transcript) takeSteps() (steps []api.Step) {
	for _, changed := range t.changed {
		if c := changed.call; c != nil {
			c.hasNews = false
			c.describe(t.redact, t.seed)
			steps = append(steps, c.Step)
			continue
		}
		step := changed.text.step
		step.Text = api.Clip(t.redact(strings.TrimSpace(changed.text.words.String())), 1000)
		step.State = stepCompleted
		if step.Text != "" {
			steps = append(steps, step)
		}
	}
	t.changed = nil
	return steps
}

func joined(texts []*text) string {
	var parts []string
	for _, said := range texts {
		if words := strings.TrimSpace(said.words.String()); words != "" {
			parts = append(parts, words)
		}
	}
	return strings.Join(parts, "\n\n")
}

func (t *transcript) answer() string { return joined(t.texts[t.answerFrom:]) }

// report sums up the round so far. How it has ended is left to the caller.
func (t *transcript) report() task.Report {
	r := task.Report{Text: joined(t.texts), Answer: t.answer(), Actions: map[string]int{}, Retry: t.retry, Activity: t.activity(), Streak: t.longestStreak()}
	// The latest message may yet bring a tool call.
	r.CallsWithoutTool = max(t.messagesWithoutCall-1, 0)
	for _, c := range t.calls {
		r.Actions[c.Tool]++
	}
	return r
}

func (t *transcript) activity() api.Activity {
	const shownCalls = 5
	a := api.Activity{Calls: []api.Step{}}
	counts := map[uint64]int{}
	for i, c := range t.calls {
		counts[c.inputHash]++
		if counts[c.inputHash] >= max(a.Repeats, 2) {
			a.Repeats = counts[c.inputHash]
			a.Repeated = c.Tool + " " + c.Text
		}
		isRecent := i >= len(t.calls)-shownCalls
		isRunningAndFits := !c.hasEnded() && len(a.Calls) < shownCalls
		if isRecent || isRunningAndFits {
			step := c.Step
			step.Detail = nil
			a.Calls = append(a.Calls, step)
		}
	}
	return a
}

func (t *transcript) longestStreak() (longest task.Streak) {
	var previous *call
	length := 0
	for _, c := range t.calls {
		if !c.hasEnded() {
			continue
		}
		if previous == nil || c.outcomeHash != previous.outcomeHash {
			length = 0
		}
		length++
		previous = c
		if length > max(longest.Calls, 1) {
			longest = task.Streak{Calls: length, Call: c.Tool + " " + api.Clip(c.Text, 120)}
		}
	}
	return longest
}
