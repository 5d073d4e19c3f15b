package timing

import "time"

// Caller is the timing of the command line, the MCP server and the live view.
type Caller struct {
	// Confirm is how long a command's receipt is awaited. It is a little longer than Engine.StopProof.
	Confirm time.Duration
	// Recover takes the place of Confirm for recovery, which may have to start an engine for each task.
	Recover time.Duration
	// ShutdownWait is how long a supervisor that has confirmed a shutdown gets to release its lock.
	ShutdownWait time.Duration
	// ForcedShutdown is how long each of the two requests of shutdown --force may go without a task ending. After the second, the supervisor is killed.
	ForcedShutdown time.Duration

	// MinPoll and MaxPoll bound the pause between two looks for a write to the store.
	MinPoll time.Duration
	MaxPoll time.Duration
	// Recheck is how often a wait reads its tasks without a write, since a supervisor's death and the Python tool's worker make none.
	Recheck time.Duration
	// Progress is the least time between two reports of a wait's progress.
	Progress time.Duration

	// MCPCall is how long an MCP call blocks unless it is told otherwise. The strictest harness gives up at 30 s.
	MCPCall time.Duration
	// MCPReply is the part of MCPCall that a wait leaves for its last reading of the tasks, and its reply.
	MCPReply time.Duration
	// MCPRepeat is how long after a start that its client gave up on the same call counts as a repeat.
	MCPRepeat time.Duration
	// MCPProgress is the least time between two progress notifications.
	MCPProgress time.Duration

	// MinRefresh and MaxRefresh bound the pause between two readings of the live view.
	MinRefresh time.Duration
	MaxRefresh time.Duration
}

func defaultCaller() Caller {
	return Caller{
		Confirm:        35 * time.Second,
		Recover:        5 * time.Minute,
		ShutdownWait:   2 * time.Second,
		ForcedShutdown: 22 * time.Second,

		MinPoll:  2 * time.Millisecond,
		MaxPoll:  200 * time.Millisecond,
		Recheck:  500 * time.Millisecond,
		Progress: 500 * time.Millisecond,

		MCPCall:     25 * time.Second,
		MCPReply:    time.Second,
		MCPRepeat:   10 * time.Minute,
		MCPProgress: 2 * time.Second,

		MinRefresh: 400 * time.Millisecond,
		MaxRefresh: 3 * time.Second,
	}
}
