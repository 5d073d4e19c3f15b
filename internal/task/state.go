// Package task is the lifecycle of one task: a state and an event give a new
// state and effects. It does no I/O and reads no clock. Its caller stores the
// new state first and carries out the effects second.
package task

import (
	"time"

	"de-run/internal/api"
)

// Stage names the one job that a task has under way.
type Stage string

// The stages. BackingOff and Ended have no job.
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
	byLoop       StopReason = "loop"
	byQuota      StopReason = "quota"
	byPace       StopReason = "pace"
	byNoProgress StopReason = "spin"
	byTextSize   StopReason = "size"
)

// State is all that is known of a task. It is stored as JSON, so its keys are a released format.
type State struct {
	ID   string   `json:"id"`
	Spec api.Spec `json:"spec"`

	Stage Stage `json:"stage"`
	// Outcome and Fault say how the task ended.
	Outcome api.Status `json:"outcome,omitempty"`
	Fault   *api.Fault `json:"fault,omitempty"`
	// Ends counts how often the task has ended, so that reading one end cannot hide a later one.
	Ends int `json:"ends"`
	// StopReason is set from when the job is told to stop until it has.
	StopReason StopReason `json:"halt,omitempty"`
	HasSlot    bool       `json:"has_slot,omitempty"`
	// HoldsLocks is stored before anything runs under the task's locks. It stays set on an orphan while its work may go on.
	HoldsLocks bool `json:"holds_locks,omitempty"`

	// AwaitsParents is set from the start of a task that has parents until their answers are in its prompt.
	AwaitsParents bool `json:"awaits_parents,omitempty"`

	// Pending is the text that waits to run, in order.
	Pending []Prompt `json:"pending,omitempty"`
	// UnseenSteers names the steered text that the session may hold, and that the model is not known to have seen.
	UnseenSteers []string `json:"unseen_steers,omitempty"`
	// CancelledPrompt is a later round's prompt that a cancel kept from going out. It goes before the next send.
	CancelledPrompt string `json:"cancelled_prompt,omitempty"`
	// CancelledFiles are the files of a cancelled prompt, the first included.
	CancelledFiles []api.Attachment `json:"cancelled_files,omitempty"`
	// CancelledSync is the SyncDue of a cancelled prompt, which was written for the merged files.
	CancelledSync string `json:"cancelled_sync,omitempty"`
	// UntoldMerge is the Merge of a prompt that was dropped or cancelled. The next prompt tells the model of it.
	UntoldMerge *Merge `json:"untold_merge,omitempty"`
	// SentPicture names the first picture that went to the session.
	SentPicture string `json:"sent_picture,omitempty"`
	// Commands wait, in order, for the job to stop.
	Commands []api.Command `json:"commands,omitempty"`
	// SendOverdue means that text has waited in Commands for so long that its sender may have left.
	SendOverdue bool  `json:"send_overdue,omitempty"`
	Asks        []Ask `json:"asks,omitempty"`

	Session string `json:"session,omitempty"`
	// Round is the open round, else the last one.
	Round Round `json:"round"`
	// RoundOpen means that Round's prompt may have reached the engine, and its end is not recorded.
	RoundOpen bool `json:"open,omitempty"`

	// FailedChecks counts failed checks since the caller's last prompt, and Resends rejected submissions since the last recorded round.
	FailedChecks int `json:"checks,omitempty"`
	Resends      int `json:"resends,omitempty"`
	// AutoPrompts has the Repair, Resume and Resolve prompts since the caller's last prompt, or the last Fix.
	// It also has a Continue for each retry that the round has had on its model.
	AutoPrompts []Source `json:"tried,omitempty"`
	// Used is what the rounds that this one continues have used.
	Used     Budget   `json:"used,omitzero"`
	Fallback Fallback `json:"fallback,omitzero"`
	// SyncFailed means that the task has ended because the first pending prompt's sync failed.
	SyncFailed bool `json:"sync_failed,omitempty"`
	// CancelUnconfirmed means that a cancel of the last round could not be proven. Recovery then writes no prompt of its own.
	CancelUnconfirmed bool `json:"unwanted,omitempty"`

	// Warnings stay for the task's life, and CopyWarnings until its copy is next inspected.
	Warnings     []api.Message `json:"warnings,omitempty"`
	CopyWarnings []api.Message `json:"copy_warnings,omitempty"`
	// UnmarkedConflicts are the files that the last sync could not merge.
	UnmarkedConflicts []string `json:"unmarked,omitempty"`

	// Winner is the attempt that was first to end ok, once this one knows of it. It never changes.
	Winner string `json:"winner,omitempty"`

	// Wait is the scheduler's reason for holding up the job, if it gave one.
	Wait *Block `json:"wait,omitempty"`

	BackOffUntil float64 `json:"hold_until,omitempty"`
	// Stalled means that the round is silent. Before a round only an older supervisor sets it, when there is no room for the engine.
	Stalled   bool    `json:"stalled,omitempty"`
	Discarded bool    `json:"discarded,omitempty"`
	UpdatedAt float64 `json:"updated_at"`

	// The clocks are not stored: no job outlives the process that runs it.
	// elapsed is the time in this stage, and silence the time since the last progress.
	elapsed, silence time.Duration
	// sendWaited is how long text has waited in Commands.
	sendWaited time.Duration
	// lastDenial is the last reason given for refusing an ask in the open round.
	lastDenial string
	// modelChanged means that the caller has named another model since the stage began.
	modelChanged bool
	// refusalHasReason means that the next prompt is the caller's reason for refusing a question of the open round.
	refusalHasReason bool
	// cannotSteer means that the open round's engine takes no text during a turn.
	cannotSteer bool
	// seesPictures means that the open round's model can see.
	seesPictures bool
	// resendIsDue means that the pause is before a prompt that is sent again.
	resendIsDue bool
	// yields counts the latest rounds in a row that yielded before any reply.
	yields int
}

// New is a task that waits to run its first prompt.
func New(id string, spec api.Spec, text string, now time.Time) (State, []Effect) {
	prompt := Prompt{Text: text, Source: CallerPrompt}
	state := State{
		ID:        id,
		Spec:      spec,
		Stage:     Preparing,
		Session:   spec.Session,
		Pending:   []Prompt{prompt},
		Round:     Round{Prompt: prompt},
		UpdatedAt: api.Seconds(now),
	}
	state.AwaitsParents = len(spec.After) > 0
	return state, []Effect{Prepare{}}
}

// IsWorking reports whether a round or its check is under way. Only then do the task's clocks run.
func (s *State) IsWorking() bool { return s.Stage == Running || s.Stage == Checking }

func (s *State) isStopping() bool { return s.StopReason != "" }
