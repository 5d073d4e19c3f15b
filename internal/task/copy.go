package task

import "de-run/internal/api"

// CopyReport is how a task's copy stands after a round or a check. It is empty for a task that works in place.
type CopyReport struct {
	// Fault says that the copy is gone or cannot be read, so that the task's work cannot be applied.
	Fault    *api.Fault
	Warnings []api.Message
}

func (m *machine) noteCopy(report CopyReport) { m.CopyWarnings = report.Warnings }
