package task

import (
	"encoding/json"
	"time"

	"de-run/internal/api"
)

// Round is one prompt and all that followed from it.
type Round struct {
	N      int    `json:"n"`
	Prompt Prompt `json:"prompt"`
	Placement
	Report    Report          `json:"report"`
	StartedAt float64         `json:"started_at,omitempty"`
	EndedAt   float64         `json:"ended_at,omitempty"`
	Status    api.Status      `json:"status,omitempty"`
	Fault     *api.Fault      `json:"fault,omitempty"`
	Changed   []api.Change    `json:"changed"`
	Check     *api.Check      `json:"check,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
	// Retest marks a round that sent nothing, and only tests the answer of the round before on merged files.
	Retest bool `json:"retest,omitempty"`
}

// Placement is where a round runs: on which model, at which point of its session, in which process.
type Placement struct {
	Model       string `json:"model,omitempty"`
	ModelSource string `json:"model_source,omitempty"`
	// Cursor is the session's last message before the round.
	Cursor string `json:"anchor,omitempty"`
	// ProcessTag is in the environment of the engine and of all that it starts.
	ProcessTag string `json:"mark,omitempty"`
}

// Ending is how the model's turn ended, in words that fit every engine.
type Ending int

const (
	// NoReply means that no reply of the model has ended.
	NoReply Ending = iota
	// Answered means that the model ended its turn, by itself, with an answer.
	Answered
	// Empty means that the model ended its turn with no answer.
	Empty
	// TooLong means that the reply reached the model's limit on output.
	TooLong
	// Cut means that the reply broke off for any other reason.
	Cut
	// Denied means that the turn ended on a tool call, as it does when a permission is denied.
	Denied
	// Rejected means that the provider turned the session away before the model did anything.
	Rejected
	// WrittenCall means that the final reply ends in a tool call written as text, which ran nothing.
	WrittenCall
	// OnlyThought means that the model ended its turn with nothing but its thinking.
	OnlyThought
	// Oversized means that the round's text is past de-run's own limit, and was cut.
	Oversized
	// PlanRefused means that the turn ended when the model asked to carry its plan out, and was refused.
	PlanRefused
)

// leftTurnUnfinished reports whether the model took its turn for over by mistake, so that a reminder may help.
func (e Ending) leftTurnUnfinished() bool { return e == WrittenCall || e == OnlyThought }

// Report is what a driver knows of a round.
type Report struct {
	// Ending tells the lifecycle whether there is an answer. Of it, the store keeps Complete and RejectedUnstarted.
	Ending            Ending `json:"-"`
	Complete          bool   `json:"complete,omitempty"`
	RejectedUnstarted bool   `json:"refused,omitempty"`
	// Fault is the error that ended the round.
	Fault *api.Fault `json:"fault,omitempty"`
	// ChildFaults are the errors that have ended child sessions so far, such as a provider's refusals.
	ChildFaults []*api.Fault `json:"-"`
	// Transient means that the round ended on a failure that may pass: a rate limit, an overload, a 5xx or a broken stream.
	Transient bool `json:"-"`
	// MayResend means that a prompt with no MessageID has had no effect, so that a retry may send it again.
	MayResend bool `json:"-"`
	// NextTry is when the provider that failed asked to be called again. It is zero if it did not say.
	NextTry time.Time `json:"-"`
	// Warnings are kept for the task's life.
	Warnings []api.Message `json:"-"`
	// Denied has the absolute paths for which the system refused the tool calls of a task in a sandbox.
	Denied []string `json:"-"`
	// Overflow is the provider's refusal of the conversation for its length, if no reply has come since.
	Overflow *api.Fault `json:"-"`
	// Streak is the round's longest, in any one of its sessions.
	Streak Streak `json:"-"`
	// SeenSteers has the ID of each Steer that one of the model's steps has had in full.
	SeenSteers []string `json:"-"`

	// MessageID names the prompt, and is empty until the engine has shown that it has the prompt.
	MessageID string `json:"message_id,omitempty"`
	// Text is all that the model said, and Answer its final reply.
	Text   string `json:"text,omitempty"`
	Answer string `json:"answer,omitempty"`

	// Actions counts the tool calls by name.
	Actions map[string]int `json:"actions,omitempty"`
	Tokens  int            `json:"tokens,omitempty"`
	// Consumption is nil in a round that the first release stored.
	Consumption *Consumption `json:"consumption,omitempty"`
	// CallsWithoutTool counts the latest model calls in a row that used no tool.
	CallsWithoutTool int          `json:"spins,omitempty"`
	Activity         api.Activity `json:"activity,omitzero"`
	Retry            *Retry       `json:"retry,omitempty"`

	// The remaining fields are the engine's own words, which are only shown: why
	// the last reply ended, the session's status, and the record of being stopped.
	Finish    string          `json:"finish,omitempty"`
	Upstream  string          `json:"upstream,omitempty"`
	IdleSince float64         `json:"idle_since,omitempty"`
	Abort     json.RawMessage `json:"abort,omitempty"`
}

// ToolCalls counts the round's tool calls.
func (r *Report) ToolCalls() (n int) {
	for _, count := range r.Actions {
		n += count
	}
	return n
}

// Streak is one tool call that was made several times in a row, with the same result each time.
type Streak struct {
	// Calls is 0 if no call was repeated.
	Calls int
	Call  string
}

// Retry is a model call that the engine will try again.
type Retry struct {
	Attempt     int     `json:"attempt"`
	Message     string  `json:"message"`
	Next        float64 `json:"next"`
	RateLimited bool    `json:"rate_limited,omitempty"`
	// QuotaSpent means that the provider has said so. Model is the one that was called, if the driver knows it.
	QuotaSpent bool   `json:"-"`
	Model      string `json:"-"`
}

// engineLacksPrompt reports whether the round has ended with no sign that its prompt is in the session.
func (r *Round) engineLacksPrompt() bool {
	return r.Report.MessageID == "" && !r.Report.Complete && !r.Report.Ending.leftTurnUnfinished()
}

// HasUnusedSession reports whether the session is the task's own, and has shown no sign of having a prompt.
func (s *State) HasUnusedSession() bool {
	return s.Spec.Session == "" && s.Round.Cursor == "" && s.Round.engineLacksPrompt()
}

func (r *Round) setReport(report Report) {
	report.limitText()
	if report.Consumption == nil && r.Report.KnownTokens() == nil {
		report.Consumption = r.Report.Consumption
	}
	report.Complete = report.Ending == Answered
	report.RejectedUnstarted = report.Ending == Rejected
	r.Report = report
}
