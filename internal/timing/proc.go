package timing

import "time"

// Proc is the timing of ending processes.
type Proc struct {
	// ShutdownRequest is how long a server gets to carry out the request that comes before its end.
	ShutdownRequest time.Duration
	// TermGrace is how long a guarded process gets after SIGTERM, before it is killed.
	TermGrace time.Duration
	// Kill is how long killed processes may take to go. After that their end is unproven.
	Kill time.Duration
	// KillPoll is the pause between two looks at them.
	KillPoll time.Duration
	// Guard is how long a guard may take to start its child, or to end it. It is far longer than the steps above together.
	Guard time.Duration
	// Record is how long a process that has started waits for a busy database to record it.
	Record time.Duration
	// OutputDrain is how long to wait for the last output of a command that has ended.
	OutputDrain time.Duration
	// Track is how often a guard on macOS lists its descendants.
	Track time.Duration
}

func defaultProc() Proc {
	return Proc{
		ShutdownRequest: 3 * time.Second,
		TermGrace:       time.Second,
		Kill:            3 * time.Second,
		KillPoll:        10 * time.Millisecond,
		Guard:           25 * time.Second,
		Record:          time.Minute,
		OutputDrain:     500 * time.Millisecond,
		Track:           time.Second,
	}
}
