package proc

import "time"

// Job is the processes of one command that a server has started. On Unix that is a session.
type Job struct {
	// ID is that of the process which began the job: its leader.
	ID int
	// Argv is the leader's command line. It is nil if the leader had ended when the job was listed.
	Argv []string
	// Survivors are the command lines of its other processes, if the leader had ended.
	Survivors [][]string
	// found is the process by which the job was found: its leader, if that ran.
	found Identity
}

// BeganAfter is true when the system's clock is too coarse to tell.
func (j Job) BeganAfter(t time.Time) bool { return j.found.startedAfter(t) }

// HadLeader reports whether the leader ran when the job was listed.
func (j Job) HadLeader() bool { return j.Argv != nil }
