// Package task is the lifecycle of one task: a state and an event give a new
// state and effects. It does no I/O and reads no clock. Its caller stores the
// new state first and carries out the effects second.
package task

import (
	"encoding/json"
	"time"

	"de-run/internal/api"
)

// Stage names the one job that a task has under way.
type Stage string

// The stages. Holding and Ended have no job.
const (
	Preparing  Stage = "preparing"
	Running    Stage = "running"
	Checking   Stage = "checking"
	BackingOff Stage = "holding"
	Recovering Stage = "recovering"
	Ended      Stage = "ended"
)

// StopReason is why the job was told to stop.
type StopReason string

const (
	byCommand    StopReason = "command"
	byTimeout    StopReason = "clock"
	bySteps      StopReason = "steps"
	byTokens     StopReason = "tokens"
	byNoProgress StopReason = "spin"
)

// State is all that is known of a task. It is stored as JSON, so its keys are a released format.
type State struct {
	ID   string   `json:"id"`
	Spec api.Spec `json:"spec"`

	Stage Stage `json:"stage"`
	// Outcome and Fault say how the task ended.
	Outcome    api.Status `json:"outcome,omitempty"`
	Fault      *api.Fault `json:"fault,omitempty"`
	Ends       int        `json:"ends"`
	StopReason StopReason `json:"halt,omitempty"`
	HasSlot    bool       `json:"has_slot,omitempty"`

	Pending []Prompt `json:"pending,omitempty"`
	// Commands wait, in order, for the job to stop.
	Commands []api.Command `json:"commands,omitempty"`
	Asks     []Ask         `json:"asks,omitempty"`

	Session string `json:"session,omitempty"`
	// Round is the open round, else the last one.
	Round Round `json:"round"`
	// RoundOpen is the mark that Round's prompt may have reached the engine and its end is not recorded.
	RoundOpen bool `json:"open,omitempty"`

	// FailedChecks counts failed checks, and Resends refused submissions, since the caller's last prompt.
	FailedChecks int `json:"checks,omitempty"`
	Resends      int `json:"resends,omitempty"`
	// AutoPrompts has the Repair and Resume prompts since the caller's last prompt, or the last Fix.
	AutoPrompts []Source `json:"tried,omitempty"`
	// CancelUnconfirmed means that a cancel of the last round could not be proven. Recovery then writes no prompt of its own.
	CancelUnconfirmed bool `json:"unwanted,omitempty"`

	BackOffUntil float64 `json:"hold_until,omitempty"`
	Stalled      bool    `json:"stalled,omitempty"`
	Discarded    bool    `json:"discarded,omitempty"`
	UpdatedAt    float64 `json:"updated_at"`

	// The clocks are not stored: no job outlives the process that runs it.
	elapsed, silence time.Duration
	// lastDenial is the last reason given for refusing a permission in the open round.
	lastDenial string
}

// Source is who wrote a prompt.
type Source string

// A prompt is the caller's order, the caller's queued follow-up, or de-run's own.
const (
	CallerPrompt Source = "order"
	FollowUp     Source = "follow_up"
	Repair       Source = "repair"
	Fix          Source = "fix"
	Resume       Source = "resume"
)

// Prompt is text for one round.
type Prompt struct {
	Text   string `json:"text"`
	Source Source `json:"source"`
}

func (p Prompt) isAutomatic() bool { return p.Source != CallerPrompt && p.Source != FollowUp }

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
}

// Placement is where a round runs.
type Placement struct {
	Model       string `json:"model,omitempty"`
	ModelSource string `json:"model_source,omitempty"`
	// Cursor is the session's last message before the round.
	Cursor string `json:"anchor,omitempty"`
	// ProcessTag is in the environment of the engine and of all that it starts.
	ProcessTag string `json:"mark,omitempty"`
}

// Report is what the transcript says of a round.
type Report struct {
	MessageID string `json:"message_id,omitempty"`
	// Text is all that the model said, and Answer its final reply.
	Text   string `json:"text,omitempty"`
	Answer string `json:"answer,omitempty"`
	// Complete means that the model ended its turn, by itself, with an answer.
	Complete bool           `json:"complete,omitempty"`
	Finish   string         `json:"finish,omitempty"`
	Actions  map[string]int `json:"actions,omitempty"`
	Tokens   int            `json:"tokens,omitempty"`
	// CallsWithoutTool counts the latest model calls in a row that used no tool.
	CallsWithoutTool int          `json:"spins,omitempty"`
	Activity         api.Activity `json:"activity,omitzero"`
	// Upstream is the engine's word for the session: idle, busy or retry.
	Upstream  string  `json:"upstream,omitempty"`
	IdleSince float64 `json:"idle_since,omitempty"`
	Retry     *Retry  `json:"retry,omitempty"`
	// Fault is the error that ended the round, and Abort the engine's record of being stopped.
	Fault *api.Fault      `json:"fault,omitempty"`
	Abort json.RawMessage `json:"abort,omitempty"`
	// RejectedUnstarted means that the provider turned the session away before the model did anything.
	RejectedUnstarted bool `json:"refused,omitempty"`
}

// ToolCalls counts the round's tool calls.
func (r *Report) ToolCalls() (n int) {
	for _, count := range r.Actions {
		n += count
	}
	return n
}

// Retry is a model call that the engine will try again.
type Retry struct {
	Attempt     int     `json:"attempt"`
	Message     string  `json:"message"`
	Next        float64 `json:"next"`
	RateLimited bool    `json:"rate_limited,omitempty"`
}

// Ask is a request of the engine's that blocks a session until it is answered.
type Ask struct {
	ID string `json:"id"`
	api.Ask
	// Redirect is set when the request is for the tree that the task's worktree stands in for: it is the worktree's path.
	Redirect string `json:"redirect,omitempty"`

	waited time.Duration
}

// New is a task that waits to run its first prompt.
func New(id string, spec api.Spec, prompt string, now time.Time) (State, []Effect) {
	return State{
		ID: id, Spec: spec, Stage: Preparing, Session: spec.Session,
		Pending: []Prompt{{prompt, CallerPrompt}}, Round: Round{Prompt: Prompt{prompt, CallerPrompt}}, UpdatedAt: api.Seconds(now),
	}, []Effect{Prepare{}}
}

// Status is the word that users see.
func (s *State) Status() api.Status {
	switch {
	case s.Stage == Ended:
		return s.Outcome
	case s.Stage == Preparing || s.Stage == BackingOff:
		return api.Queued
	case s.StopReason != "":
		return api.Interrupting
	}
	return api.Running
}

// Block is why a live task is not moving.
type Block struct {
	Kind  string
	Why   api.Message
	Until float64
}

// Blocked is nil while the task moves, and once it has ended.
func (s *State) Blocked() *Block {
	retry := s.Round.Report.Retry
	switch {
	case s.Stage == Preparing && !s.HasSlot:
		return &Block{Kind: "slot", Why: api.NewMessage("blocked.slot")}
	case s.Stage == Preparing || s.Stage == Recovering:
		return &Block{Kind: "starting", Why: api.NewMessage("blocked.starting")}
	case s.Stage == BackingOff:
		return &Block{"rate_limit", api.NewMessage("blocked.hold", "attempt", s.Resends, "most", maxResends), s.BackOffUntil}
	case s.Stage != Running:
		return nil
	case len(s.Asks) > 0:
		return &Block{Kind: "ask", Why: api.NewMessage("blocked.ask", "text", s.Asks[0].Text)}
	case retry != nil:
		block := &Block{"retry", api.NewMessage("blocked.retry", "attempt", retry.Attempt, "cause", retry.Message), retry.Next}
		if retry.RateLimited {
			block.Kind = "rate_limit"
		}
		return block
	case s.Stalled:
		if call := s.runningCall(); call != "" {
			return &Block{Kind: "stalled", Why: api.NewMessage("blocked.tool", "call", call)}
		}
		return &Block{Kind: "stalled", Why: api.NewMessage("blocked.model")}
	}
	return nil
}

func (s *State) runningCall() (call string) {
	for _, c := range s.Round.Report.Activity.Calls {
		if c.State == api.StepRunning {
			call = c.Tool + " " + api.Clip(c.Text, 120)
		}
	}
	return call
}
