package proc

// Job is the processes of one command that a server has started. On Unix that is a session.
type Job struct {
	// ID is that of the process which began the job: its leader.
	ID int
	// Argv is the leader's command line. It is nil if the leader had ended when the job was listed.
	Argv []string
	// Survivors are the command lines of its other processes, if the leader had ended.
	Survivors [][]string
}

// HadLeader reports whether the leader ran when the job was listed.
func (j Job) HadLeader() bool { return j.Argv != nil }
