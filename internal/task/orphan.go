package task

import (
	"slices"
	"time"

	"de-run/internal/api"
)

func (e StopUnconfirmed) applyTo(m *machine) {
	m.SendOverdue = true // no stop is given up quickly
	m.orphan(e.Fault)
}

// The task stays an orphan, since a later recovery may find its answer. Its locks would guard nothing, perhaps for ever.
func (e RoundUnread) applyTo(m *machine) {
	m.HoldsLocks = false
	StopUnconfirmed(e).applyTo(m)
}

func (SupervisorDied) applyTo(m *machine) {
	if m.Stage != Ended {
		m.orphan(api.Fail(api.KindCrash, "task.abandoned"))
	}
}

// orphan ends the task with no claim about its work. The commands that were waiting are not confirmed.
func (m *machine) orphan(fault *api.Fault) {
	// A sender who still waits can be told to send again. One who has left was told not to.
	keepsText := m.SendOverdue
	m.end(api.Orphaned, fault)
	for len(m.Commands) > 0 {
		command := m.Commands[0]
		receipt := api.Receipt{Fault: fault}
		switch {
		case command.Verb == api.Cancel:
			// Recovery must not start what the caller wanted stopped.
			receipt.Dropped = m.dropPending()
			m.CancelUnconfirmed = true
		case !addsText(command):
		case !keepsText:
			receipt.Fault = api.Fail(api.KindCrash, "task.not_sent_to_orphan")
		case command.Verb == api.Send:
			receipt.Dropped = m.replacePending(command)
			receipt.Fault = withTextKept(fault)
		default:
			m.appendFollowUp(command)
			receipt.Fault = withTextKept(fault)
		}
		m.confirm(receipt)
	}
}

// withTextKept tells a sender where its text is.
func withTextKept(fault *api.Fault) *api.Fault {
	told := *fault
	told.Where = new(api.NewMessage("task.text_kept"))
	return &told
}

// waitForStop notes when a send has waited so long that its caller may have left with an unconfirmed receipt.
func (m *machine) waitForStop(elapsed time.Duration) {
	if m.SendOverdue || !slices.ContainsFunc(m.Commands, addsText) {
		return
	}
	m.sendWaited += elapsed
	if m.sendWaited >= m.timing.SendOverdue {
		m.SendOverdue = true
		m.emit(Save{})
	}
}

// finishRecovery answers the recover command last, with the status that recovery led to.
func (m *machine) finishRecovery(e Finished) {
	ending := e.Report.Ending
	endedByItself := ending == Answered || ending == TooLong || ending == Oversized || ending.leftTurnUnfinished()
	// An abort is part of the crash, or of a stop that the crash overtook.
	hasOwnError := e.Report.Fault != nil && e.Report.Fault.Kind != api.KindCrash && e.Report.Abort == nil
	switch {
	case !m.RoundOpen:
		m.runPendingOrEnd(api.Cancelled)
	case hasOwnError:
		e.Report.Ending = Cut // recovery sends nothing again, not even a prompt that was rejected
		m.finishRound(e)
	case endedByItself && e.Report.Fault == nil:
		m.finishRound(e)
	default:
		e.Report.Ending = Cut
		e.Report.Fault = api.Fail(api.KindCrash, "task.crashed")
		m.finishRound(e)
	}
	m.confirm(api.Receipt{})
}
