package timing

import "time"

// Engine is the timing of a driver's dealings with its engine.
type Engine struct {
	// Ready is how long an engine may take to start serving.
	Ready time.Duration
	// ReadyProbe is how often an engine that has not printed its ready line is asked anyway.
	ReadyProbe time.Duration
	// ReadyProbeCall limits such a probe, since a port accepts calls that it never answers before the engine serves.
	ReadyProbeCall time.Duration
	// HealthRetry and HealthCall take the place of those two once the ready line has come.
	HealthRetry time.Duration
	HealthCall  time.Duration
	// OutputDrain is how long to wait for the last output of a process that has ended.
	OutputDrain time.Duration

	// Call limits an ordinary call to the engine.
	Call time.Duration
	// SlowCall limits a directory's first calls, which may wait for a plugin to install, its unloading, and a run of the engine's own command line.
	SlowCall time.Duration
	// BuildCommand limits a shell command in a HarmonyOS project, where a cold build takes longer than the engine's own two minutes.
	BuildCommand time.Duration
	// ShellLook and MaxShellLook are the first and the longest pause between two looks for a shell call's process, whose PATH is wanted.
	ShellLook, MaxShellLook time.Duration
	// IdleConnection is how long an unused connection is kept: less than the engine keeps it, or a POST could be lost.
	IdleConnection time.Duration

	// Connect limits opening the event stream.
	Connect time.Duration
	// Silence is how long the stream may be silent before it counts as lost. The engine sends a heartbeat every 10 s.
	Silence time.Duration
	// Reconnect is the pause before a stream that had worked is opened again.
	Reconnect time.Duration
	// SlowReconnect is that pause after a failure, or after a stream that lasted less than BriefStream.
	SlowReconnect time.Duration
	BriefStream   time.Duration
	// Unreachable is how long an engine may answer nothing before it is stopped.
	Unreachable time.Duration

	// Poll is how often a quiet round asks the engine directly, since events can be lost.
	Poll time.Duration
	// Publish is how long a round's progress is gathered before it is reported.
	Publish time.Duration
	// ErrorGrace is how long after an early error the engine may still store the prompt.
	ErrorGrace time.Duration

	// AbortDelay is the longest that an abort waits for the engine to begin a stored prompt.
	AbortDelay time.Duration
	// StopProof is how long a stop may take to be proven. After that the task is orphaned.
	StopProof time.Duration
	// StopPoll is the first pause between two aborts, and the pause between two looks at aborted commands.
	StopPoll time.Duration
	// MaxAbortPause is the longest pause between two aborts.
	MaxAbortPause time.Duration
	// TermGrace is how long the engine lets a command ignore SIGTERM before it kills the command.
	TermGrace time.Duration
	// CommandEnd is how long an aborted command may take to end. It is longer than TermGrace.
	CommandEnd time.Duration
	// EventLag is how long after a command's start or end the engine may take to tell of it.
	EventLag time.Duration
	// CallLag is how long before the engine's word of a call that call's process may have started, and how long after its end a helper.
	CallLag time.Duration
	// WorkerPoll is the pause between two looks at the processes of aborted native tools.
	WorkerPoll time.Duration

	// DevEcoWindow is the minute of the limits that DevEco's provider has.
	DevEcoWindow time.Duration
}

func defaultEngine() Engine {
	return Engine{
		Ready:          90 * time.Second,
		ReadyProbe:     2 * time.Second,
		ReadyProbeCall: 200 * time.Millisecond,
		HealthRetry:    100 * time.Millisecond,
		HealthCall:     10 * time.Second,
		OutputDrain:    time.Second,

		Call:           30 * time.Second,
		SlowCall:       2 * time.Minute,
		BuildCommand:   30 * time.Minute,
		ShellLook:      50 * time.Millisecond,
		MaxShellLook:   3 * time.Second,
		IdleConnection: 2 * time.Second,

		Connect:       5 * time.Second,
		Silence:       15 * time.Second,
		Reconnect:     20 * time.Millisecond,
		SlowReconnect: 250 * time.Millisecond,
		BriefStream:   time.Second,
		Unreachable:   30 * time.Second,

		Poll:       5 * time.Second,
		Publish:    100 * time.Millisecond,
		ErrorGrace: 500 * time.Millisecond,

		AbortDelay:    10 * time.Second,
		StopProof:     30 * time.Second,
		StopPoll:      10 * time.Millisecond,
		MaxAbortPause: time.Second,
		TermGrace:     3 * time.Second,
		CommandEnd:    5 * time.Second,
		EventLag:      300 * time.Millisecond,
		CallLag:       2 * time.Second,
		WorkerPoll:    50 * time.Millisecond,

		DevEcoWindow: time.Minute,
	}
}
