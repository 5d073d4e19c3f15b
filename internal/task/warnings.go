package task

import (
	"slices"

	"de-run/internal/api"
)

// A task has two kinds of warning. One that comes in Prepared, Warned or a Report tells of something that
// happened, and stays for the task's life. Those in a CopyReport tell how the copy stands, and each report replaces the last.

// Warned is a job's news of something that happened. The job goes on.
type Warned struct{ Warnings []api.Message }

func (e Warned) applyTo(m *machine) { m.warn(e.Warnings) }

// warn keeps warnings for the task's life. A later one takes the place of an earlier one with its code.
func (m *machine) warn(warnings []api.Message) {
	for _, warning := range warnings {
		others := slices.DeleteFunc(slices.Clone(m.Warnings), func(earlier api.Message) bool { return earlier.Code == warning.Code })
		m.Warnings = append(others, warning)
	}
}

// AllWarnings is what the caller should know of the task, though it stopped nothing.
func (s *State) AllWarnings() []api.Message {
	if s.Discarded {
		return s.Warnings
	}
	all := slices.Concat(s.Warnings, s.CopyWarnings)
	if len(s.UnmarkedConflicts) > 0 {
		all = append(all, api.NewMessage("copy.unmarked", "paths", listFiles(s.UnmarkedConflicts, filesShownToCaller), "task", s.ID))
	}
	isTheErrorToo := func(warning api.Message) bool { return s.Fault != nil && warning.Code == s.Fault.Code }
	return slices.DeleteFunc(all, isTheErrorToo)
}
