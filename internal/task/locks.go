package task

// LocksGranted ends a Prepare or a RunCheck that has got the task's slot and locks, and has done nothing else. The job
// starts again once that is stored, so that no setup, round or check can outlive a supervisor without the locks being on record.
type LocksGranted struct{}

func (LocksGranted) applyTo(m *machine) {
	switch {
	case m.Stage == Checking && m.StopReason == byCommand:
		m.recordStop()
	case m.Stage == Checking:
		m.NoteSlot()
		m.enter(Checking, RunCheck{})
	case m.isStopping():
		m.enterStopped()
	default:
		m.NoteSlot()
		m.enter(Preparing, Prepare{})
	}
}

// NoteSlot records that the task has its slot, and with that its locks.
func (s *State) NoteSlot() {
	s.HasSlot = true
	s.HoldsLocks = len(s.Spec.Lock) > 0
}

// LacksLocks reports whether the task has locks to get before it may do anything.
func (s *State) LacksLocks() bool { return len(s.Spec.Lock) > 0 && !s.HoldsLocks }
