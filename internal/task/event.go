package task

import (
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// Event is something that happened to a task.
type Event interface{ applyTo(*machine) }

type (
	// Commanded is an order from a caller. Each gets exactly one Confirm.
	Commanded struct{ api.Command }
	// Ticked is time that passed while the machine was awake.
	Ticked struct{ By time.Duration }
	// SupervisorDied means that the supervisor died with the task unfinished.
	SupervisorDied struct{}

	// SlotGranted means that Prepare has its slot.
	SlotGranted struct{}
	// Progressed is the open round's report so far.
	Progressed struct{ Report Report }
	// Asked is a request from any session of the open round.
	Asked struct{ Ask Ask }
	// AskClosed is an Ask that the engine no longer waits on.
	AskClosed struct{ ID string }
)

// Each job ends with exactly one of these events, whether or not it was halted.
type (
	// Prepared ends Prepare, which holds the session for the round.
	Prepared struct {
		Session string
		Seat    Placement
	}
	// PrepareFailed ends Prepare with nothing sent and nothing running.
	PrepareFailed struct{ Fault *api.Fault }
	// Finished ends Submit or Settle, with proof that the round has stopped.
	Finished struct {
		Report  Report
		Changed []api.Change
	}
	// Checked ends RunCheck.
	Checked struct {
		Check   api.Check
		Changed []api.Change
	}
	// StopUnconfirmed ends any job that may have left work running.
	StopUnconfirmed struct{ Fault *api.Fault }
)

// Effect is something to do once the new state is stored.
type Effect interface{ effect() }

type (
	// Prepare starts the job that gets a slot, an engine, a session and a model.
	Prepare struct{}
	// Submit starts the job that sends Round's prompt and follows it.
	Submit struct{}
	// RunCheck starts the job that runs the task's check.
	RunCheck struct{}
	// Recover starts the job that proves an orphan stopped, and reads its open round.
	Recover struct{}
	// StopJob tells the job to stop.
	StopJob struct{}
	// Respond answers an Ask. Without Allow, a permission is refused with Text.
	Respond struct {
		ID    string
		Allow bool
		Text  string
	}
	// Record adds an ended round to the history, in the same transaction as the state.
	Record struct{ Round Round }
	// Confirm answers a command, and is stored in the same transaction as the state.
	Confirm struct{ Receipt api.Receipt }
	// Save stands for a change that must be stored at once and has no other effect.
	Save struct{}
)

func (Prepare) effect()  {}
func (Submit) effect()   {}
func (RunCheck) effect() {}
func (Recover) effect()  {}
func (StopJob) effect()  {}
func (Respond) effect()  {}
func (Record) effect()   {}
func (Confirm) effect()  {}
func (Save) effect()     {}

// Apply applies one event. The old state stays usable, so that a caller who
// cannot store the new one may refuse a command and go on. A change with no
// effect is only progress: it moves UpdatedAt, and may be stored late.
func Apply(s State, now time.Time, e Event, limits timing.Task) (State, []Effect) {
	m := machine{State: s, timing: limits, now: api.Seconds(now)}
	e.applyTo(&m)
	m.runCommands()
	if _, tick := e.(Ticked); !tick || len(m.effects) > 0 {
		m.UpdatedAt = m.now
	}
	return m.State, m.effects
}

// MarkOrphaned applies SupervisorDied, an event that starts no clock.
func MarkOrphaned(s State, now time.Time) (State, []Effect) {
	return Apply(s, now, SupervisorDied{}, timing.Task{})
}

type machine struct {
	State
	now     float64
	timing  timing.Task
	effects []Effect
}

func (m *machine) emit(e Effect) { m.effects = append(m.effects, e) }

// enter moves to a stage, with fresh clocks.
func (m *machine) enter(stage Stage, job Effect) {
	m.Stage, m.StopReason, m.Asks, m.Stalled, m.elapsed, m.silence = stage, "", nil, false, 0, 0
	m.Outcome, m.Fault, m.lastDenial = "", nil, ""
	m.emit(job)
}

func (m *machine) end(outcome api.Status, fault *api.Fault) {
	m.enter(Ended, Save{})
	m.Outcome, m.Fault, m.HasSlot, m.Resends = outcome, fault, false, 0
	m.Ends++
}

func (m *machine) stopJob(why StopReason) {
	if m.StopReason == "" {
		m.StopReason, m.Asks = why, nil
		m.emit(StopJob{})
	}
}
