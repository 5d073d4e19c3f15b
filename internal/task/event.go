package task

import (
	"encoding/json"
	"time"

	"de-run/internal/api"
)

// Event is something that happened to a task.
type Event interface{ applyTo(*machine) }

type (
	// Commanded is a command from a caller. Each gets exactly one Confirm.
	Commanded struct{ api.Command }
	// Ticked is time that passed while the computer was awake.
	Ticked struct{ By time.Duration }
	// SupervisorDied means that the supervisor died with the task unfinished.
	SupervisorDied struct{}

	// SlotGranted means that Prepare has its slot.
	SlotGranted struct{}
	// Waiting says why the job waits for a turn or, with nil, that it has nothing more to say.
	Waiting struct{ Block *Block }
	// BackOffEnded means that the pause which BackOff asked for is over.
	BackOffEnded struct{}
	// Progressed is the open round's report so far.
	Progressed struct{ Report Report }
	// Asked is a request from any session of the open round.
	Asked struct{ Ask Ask }
	// AskClosed names an Ask that the engine no longer waits on.
	AskClosed struct{ ID string }
)

// Each job ends with exactly one of these events, or with Synced, whether or not it was told to stop.
type (
	// Prepared ends Prepare, with a session that is ready for the round.
	Prepared struct {
		Session   string
		Placement Placement
		// CannotSteer means that the session takes no text during a round.
		CannotSteer bool
		// UnknownCounts are those that the round lacks until a report has them.
		UnknownCounts UnknownCounts
		// Files are those that the session was given for the prompt.
		Files []api.Attachment
		// SeesPictures means that the model can see.
		SeesPictures bool
		// Warnings are kept for the task's life.
		Warnings []api.Message
	}
	// PrepareFailed ends Prepare with nothing sent and nothing running.
	PrepareFailed struct{ Fault *api.Fault }
	// Finished ends Submit or Recover, with proof that the round has stopped.
	Finished struct {
		Report  Report
		Changed []api.Change
		Copy    CopyReport
		// Output is the answer's value if it fits the task's schema. Otherwise SchemaProblem says why not.
		Output        json.RawMessage
		SchemaProblem string
	}
	// Checked ends RunCheck.
	Checked struct {
		Check   api.Check
		Changed []api.Change
		Copy    CopyReport
		// CannotStart says why the check did not run at all, which no fix by the model would change.
		CannotStart *api.Fault
	}
	// StopUnconfirmed ends any job that may have left work running.
	StopUnconfirmed struct{ Fault *api.Fault }
	// RoundUnread ends a Recover that has proved the work stopped, and could not read the open round.
	RoundUnread struct{ Fault *api.Fault }
)

// Effect is something to do once the new state is stored.
type Effect interface{ effect() }

type (
	// Prepare starts the job that gets a slot, an engine, a session and a model. If a sync is due, the job gets a slot and does only that.
	Prepare struct{}
	// Submit starts the job that sends Round's prompt and follows it.
	Submit struct{}
	// RunCheck starts the job that runs the task's check.
	RunCheck struct{}
	// Recover starts the job that proves an orphan stopped, and reads its open round.
	Recover struct{}
	// StopJob tells the job to stop.
	StopJob struct{}
	// BackOff asks the scheduler for a turn that comes no sooner than Until.
	BackOff struct{ Until time.Time }
	// MarkSpent tells the queued tasks that a model's quota is spent. Fault is theirs. It need not wait for the state to be stored.
	MarkSpent struct {
		Model string
		Until time.Time
		Fault *api.Fault
	}
	// Respond answers an Ask. Without Allow, a permission is denied with Text.
	Respond struct {
		ID    string
		Allow bool
		Text  string
		// RefusesQuestion leaves a question with no answer at all.
		RefusesQuestion bool
	}
	// Record adds an ended round to the history, in the same transaction as the state.
	Record struct{ Round Round }
	// Confirm answers a command, and is stored in the same transaction as the state.
	Confirm struct{ Receipt api.Receipt }
	// Save stands for a change that must be stored at once and has no other effect.
	Save struct{}
)

func (Prepare) effect()   {}
func (Submit) effect()    {}
func (RunCheck) effect()  {}
func (Recover) effect()   {}
func (StopJob) effect()   {}
func (BackOff) effect()   {}
func (MarkSpent) effect() {}
func (Respond) effect()   {}
func (Record) effect()    {}
func (Confirm) effect()   {}
func (Save) effect()      {}

// StartsJob reports whether the effect is one of the four that start a job.
func StartsJob(effect Effect) bool {
	switch effect.(type) {
	case Prepare, Submit, RunCheck, Recover:
		return true
	}
	return false
}
