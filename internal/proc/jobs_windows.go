package proc

import "time"

// Jobs is empty: Windows has no sessions of this kind, and the engine ends a command's tree at once.
func (Identity) Jobs(time.Time) ([]Job, error) { return nil, nil }

// LeaderRuns is false, as there are no jobs.
func (Job) LeaderRuns() bool { return false }

// Runs is false, as there are no jobs.
func (Job) Runs() bool { return false }

// TerminateOtherGroups has nothing to end.
func (Job) TerminateOtherGroups() {}

// Kill has nothing to end.
func (Job) Kill() {}

// HasSessions says whether a process can leave its parent's session.
const HasSessions = false

// sessionOf is alike for all processes.
func sessionOf(int) int { return -1 }
