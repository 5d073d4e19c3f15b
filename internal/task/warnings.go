package task

import (
	"maps"
	"slices"

	"de-run/internal/api"
)

// A task has two kinds of warning. One that comes in Prepared, WritesRefused or a Report tells of something that
// happened, and stays for the task's life. Those in a CopyReport tell how the copy stands, and each report replaces the last.

// maxRefusalsKept bounds the warnings of one code, since each round of a long task can bring another.
const maxRefusalsKept = 5

// WritesRefused is a job's news of writes that the task's sandbox refused. The job goes on.
type WritesRefused struct{ Warnings []api.Message }

// applyTo keeps the earlier refusals too: that of a check says nothing of what the setup or the model could not write.
func (e WritesRefused) applyTo(m *machine) {
	for _, warning := range e.Warnings {
		hasItsCode := func(earlier api.Message) bool { return earlier.Code == warning.Code }
		kept := slices.DeleteFunc(slices.Clone(m.Warnings), func(earlier api.Message) bool {
			return hasItsCode(earlier) && maps.Equal(earlier.Args, warning.Args)
		})
		others := slices.DeleteFunc(slices.Clone(kept), hasItsCode)
		if len(kept)-len(others) >= maxRefusalsKept {
			oldest := slices.IndexFunc(kept, hasItsCode)
			kept = slices.Delete(kept, oldest, oldest+1)
		}
		m.Warnings = append(kept, warning)
	}
}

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
