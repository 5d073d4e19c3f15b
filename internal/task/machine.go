package task

import (
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// Apply applies one event. The old state stays usable, so that a caller who
// cannot store the new one may refuse a command and go on. A change with no
// effect is only progress: it moves UpdatedAt, and may be stored late.
func Apply(s State, now time.Time, event Event, limits timing.Task) (State, []Effect) {
	m := machine{State: s, now: now, timing: limits}
	event.applyTo(&m)
	m.runCommands()
	m.giveUpIfLost()
	_, isTick := event.(Ticked)
	onlyTimePassed := isTick && len(m.effects) == 0
	if !onlyTimePassed {
		m.UpdatedAt = api.Seconds(now)
	}
	return m.State, m.effects
}

// MarkOrphaned applies SupervisorDied, an event that starts no clock.
func MarkOrphaned(s State, now time.Time) (State, []Effect) {
	return Apply(s, now, SupervisorDied{}, timing.Task{})
}

// machine is a state in the middle of one Apply. It shares its slices with the
// old state, so it clips or copies one before changing it.
type machine struct {
	State
	now     time.Time
	timing  timing.Task
	effects []Effect
}

func (m *machine) emit(effect Effect) { m.effects = append(m.effects, effect) }

// enter moves to a stage, and forgets all that belonged to the stage before.
func (m *machine) enter(stage Stage, effect Effect) {
	if stage == Preparing {
		m.takeDueChanges()
	}
	m.Stage = stage
	m.StopReason = ""
	m.Asks = nil
	m.lastDenial = ""
	m.modelChanged = false
	m.SyncFailed = false
	m.refusalHasReason = false
	m.Stalled = false
	m.Wait = nil
	m.elapsed = 0
	m.silence = 0
	m.SendOverdue = false
	m.sendWaited = 0
	m.Outcome = ""
	m.Fault = nil
	m.emit(effect)
}

func (m *machine) end(outcome api.Status, fault *api.Fault) {
	m.enter(Ended, Save{})
	m.Outcome = outcome
	m.Fault = fault
	m.HasSlot = false
	m.HoldsLocks = m.HoldsLocks && outcome == api.Orphaned
	m.Resends = 0
	m.yields = 0
	m.resendIsDue = false
	m.Ends++
}

// stopJob keeps the first reason, which decides how the round is recorded.
func (m *machine) stopJob(reason StopReason) {
	if m.isStopping() {
		return
	}
	m.StopReason = reason
	m.Asks = nil
	m.emit(StopJob{})
}

// stopped is the stage of a task whose job a command has stopped. That command
// moves the task on within the same Apply, so this stage is never stored.
const stopped Stage = "stopped"

func (m *machine) enterStopped() {
	m.Stage = stopped
	m.StopReason = ""
}
