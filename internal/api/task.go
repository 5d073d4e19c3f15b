package api

import (
	"cmp"
	"encoding/json"
)

// Status is where a task stands, or how a round ended.
type Status string

// The statuses. Interrupted appears only in history, and Pending only in an unconfirmed receipt.
const (
	Queued       Status = "queued"
	Running      Status = "running"
	Interrupting Status = "interrupting"
	OK           Status = "ok"
	Failed       Status = "failed"
	Incomplete   Status = "incomplete"
	Cancelled    Status = "cancelled"
	Timeout      Status = "timeout"
	Orphaned     Status = "orphaned"
	Interrupted  Status = "interrupted"
	Pending      Status = "pending"
)

// Ended reports whether nothing more happens without a command.
func (s Status) Ended() bool { return s != Queued && s != Running && s != Interrupting }

// Task is a task as users see it. The keys up to upstream_status are the Python
// tool's, in its order. The four omitzero keys are left out only by DropLongKeys.
type Task struct {
	Dir            string          `json:"dir"`
	Prompt         *string         `json:"prompt,omitzero"`
	Title          string          `json:"title"`
	SessionID      *string         `json:"session_id"`
	TaskID         string          `json:"task_id"`
	Status         Status          `json:"status"`
	Actions        map[string]int  `json:"actions"`
	TotalActions   int             `json:"total_actions"`
	Tokens         *int            `json:"tokens"`
	FinalResult    *string         `json:"final_result,omitzero"`
	Error          json.RawMessage `json:"error"`
	Model          *string         `json:"model"`
	ModelSource    *string         `json:"model_source"`
	Round          int             `json:"round"`
	History        []Round         `json:"history,omitzero"`
	Pending        []string        `json:"pending,omitzero"`
	UpdatedAt      float64         `json:"updated_at"`
	ErrorHint      *string         `json:"error_hint"`
	MessageID      *string         `json:"message_id"`
	StartedAt      *float64        `json:"started_at"`
	Finish         *string         `json:"finish"`
	Completed      bool            `json:"completed"`
	IdleSince      *float64        `json:"idle_since"`
	UpstreamStatus *string         `json:"upstream_status"`

	Answer    string          `json:"answer"`
	ErrorKind *Kind           `json:"error_kind"`
	Blocked   *Blocked        `json:"blocked"`
	Changed   []Change        `json:"changed"`
	Unread    bool            `json:"unread"`
	Name      *string         `json:"name"`
	Project   string          `json:"project"`
	Engine    string          `json:"engine"`
	Ask       *Ask            `json:"ask"`
	Worktree  *string         `json:"worktree"`
	Check     *Check          `json:"check"`
	Output    json.RawMessage `json:"output"`
	// Activity is null unless the task is live.
	Activity *Activity `json:"activity"`
	// Work is null for a task that works in place, unless its work was undone.
	Work *Work `json:"work"`
	// Warnings are what the caller should know of this task, though it stopped nothing.
	Warnings []string `json:"warnings"`
	// Totals is null before the first round, and where the ended rounds were not read.
	Totals *Totals `json:"totals"`
	// Attempt is null unless the task is one of several --attempts.
	Attempt *Attempt `json:"attempt"`
	// Sandbox is null for a task that has none.
	Sandbox *Sandbox `json:"sandbox"`
	// After has the IDs of the task's parents, and is left out if there are none.
	After []string `json:"after,omitempty"`

	// Cause is Error as one sentence.
	Cause string `json:"-"`
	// EngineChoice is the Choice of the task's engine.
	EngineChoice string `json:"-"`
	// Ends counts the task's endings, so that marking one ending read cannot hide a later ending.
	Ends int `json:"-"`
	// WorkDir is the directory from which the paths in tool calls are shown.
	WorkDir   string `json:"-"`
	HasSchema bool   `json:"-"`
	// Retriable means that a retry of the task's run would have it go on, and might help.
	Retriable bool `json:"-"`
	// Held is Pending without the prompts that de-run wrote.
	Held []string `json:"-"`
	// IsForItem marks a task of --each, which its title tells from the others.
	IsForItem bool `json:"-"`
	// Legacy marks a task of the Python tool, which takes no commands.
	Legacy bool `json:"-"`
}

// DropLongKeys leaves what --brief shows.
func (t *Task) DropLongKeys() {
	t.Prompt = nil
	t.FinalResult = nil
	t.History = nil
	t.Pending = nil
}

// DisplayName is the task's name if it has one, and otherwise its title.
func (t *Task) DisplayName() string { return cmp.Or(Value(t.Name), t.Title) }

// HasUnreadReport reports whether the task has ended since its report was last shown.
func (t *Task) HasUnreadReport() bool { return t.Unread && t.Status.Ended() }

// HasUnappliedWork reports whether the task has work that the caller lacks.
func (t *Task) HasUnappliedWork() bool { return Value(t.Work) == WorkUnapplied }

// HasFailed reports whether the task has ended in a way that nobody asked for.
func (t *Task) HasFailed() bool { return t.Status.Ended() && t.Status != OK && t.Status != Cancelled }

// Work says where a task's work is.
type Work string

// The values of Work.
const (
	WorkNone      Work = "none"
	WorkUnapplied Work = "unapplied"
	WorkApplied   Work = "applied"
	WorkDiscarded Work = "discarded"
)

// Round is an ended round in a task's history.
type Round struct {
	Round        int             `json:"round"`
	MessageID    *string         `json:"message_id"`
	Prompt       string          `json:"prompt"`
	Actions      map[string]int  `json:"actions"`
	TotalActions int             `json:"total_actions"`
	Tokens       *int            `json:"tokens"`
	FinalResult  string          `json:"final_result"`
	Error        json.RawMessage `json:"error"`
	ErrorHint    *string         `json:"error_hint"`
	Model        *string         `json:"model"`
	ModelSource  *string         `json:"model_source"`
	Finish       *string         `json:"finish"`
	StartedAt    float64         `json:"started_at"`
	Status       Status          `json:"status"`
	EndedAt      float64         `json:"ended_at"`

	Answer    string          `json:"answer"`
	ErrorKind *Kind           `json:"error_kind"`
	Changed   []Change        `json:"changed"`
	Check     *Check          `json:"check"`
	Output    json.RawMessage `json:"output"`

	Cause string `json:"-"`
}

// Blocked is why a live task is not moving.
type Blocked struct {
	// Kind is after, slot, lock, memory, starting, rate_limit, retry, stalled or ask.
	Kind    string   `json:"kind"`
	Message string   `json:"message"`
	Until   *float64 `json:"until"`
	// Holders are the tasks that hold the lock which this one waits for. Orphan is one of them that must be recovered first.
	Holders []string `json:"holders,omitempty"`
	Orphan  string   `json:"orphan,omitempty"`
	// Asker is a task above this one in its plan that waits for the caller's answer. Orphan may be such a task too.
	Asker string `json:"asker,omitempty"`
}

// BlockedByLock is the Kind of a wait for a --lock.
const BlockedByLock = "lock"

// Ask is a permission request or a question that waits for the caller.
type Ask struct {
	ID      string   `json:"id"`
	Kind    string   `json:"kind"`
	Text    string   `json:"text"`
	Options []string `json:"options"`
	// OnlyOptions marks a question whose answer must be one of Options.
	OnlyOptions bool `json:"only_options,omitempty"`
}

// The kinds of Ask.
const (
	AskPermission = "permission"
	AskQuestion   = "question"
)

// Check is the last run of a task's --check command.
type Check struct {
	Command string `json:"command"`
	// ExitCode is -1 when the command was stopped.
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output"`
}

// Activity is what a live task is doing.
type Activity struct {
	// Calls are the latest tool calls, oldest first.
	Calls []Step `json:"calls"`
	// Repeated is the call made most often in this round with the same input, when Repeats is above 1.
	Repeated string `json:"repeated"`
	Repeats  int    `json:"repeats"`
}

// Step is one line of a task's log.
type Step struct {
	// Key identifies the step while it is updated.
	Key    string `json:"-"`
	TaskID string `json:"task_id,omitempty"`
	N      int    `json:"n,omitempty"`
	Round  int    `json:"round,omitempty"`
	// Kind is prompt, text, tool, compaction, check or end.
	Kind  string `json:"kind"`
	Child bool   `json:"child"`
	Tool  string `json:"tool,omitempty"`
	// Text is the words, or a tool's path or command.
	Text string `json:"text"`
	// State is running, completed or error for a tool, and the round's status for end.
	State    string  `json:"state,omitempty"`
	ExitCode *int    `json:"exit_code,omitempty"`
	Error    string  `json:"error,omitempty"`
	At       float64 `json:"at"`
	// Files names the files that went with a prompt.
	Files []string `json:"files,omitempty"`
	// LastLines are those that a command has printed, while it runs.
	LastLines []string `json:"last_lines,omitempty"`
	// Detail is set only on the way to the store. Readers get it in a FullStep.
	Detail *StepDetail `json:"-"`
}

// StepRunning is the State of a tool call that has not returned.
const StepRunning = "running"

// StepSteer is the Kind of the step at which the engine has stored steered text.
const StepSteer = "steer"
