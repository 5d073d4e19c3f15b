package task

import "de-run/internal/api"

func (e StopUnconfirmed) applyTo(m *machine) { m.orphan(e.Fault) }

func (SupervisorDied) applyTo(m *machine) {
	if m.Stage != Ended {
		m.orphan(api.Fail(api.KindCrash, "task.abandoned"))
	}
}

// orphan ends the task with no claim about its work, and refuses the commands that were waiting.
func (m *machine) orphan(fault *api.Fault) {
	m.end(api.Orphaned, fault)
	for len(m.Commands) > 0 {
		receipt := api.Receipt{Fault: fault}
		if m.Commands[0].Verb == api.Cancel {
			// Recovery must not start what the caller wanted stopped.
			receipt.Dropped = m.dropPending()
			m.CancelUnconfirmed = true
		}
		m.confirm(receipt)
	}
}

// finishRecovery answers the recover command last, with the status that recovery led to.
func (m *machine) finishRecovery(e Finished) {
	switch {
	case !m.RoundOpen:
		m.runPendingOrEnd(api.Cancelled)
	case e.Report.Ending == Answered:
		m.finishRound(e)
	default:
		e.Report.Ending = Cut
		e.Report.Fault = api.Fail(api.KindCrash, "task.crashed")
		m.finishRound(e)
	}
	m.confirm(api.Receipt{})
}
