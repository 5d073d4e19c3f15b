package timing

import "time"

// Supervisor is the timing of the supervisor's own life.
type Supervisor struct {
	// IdleExit is how long a supervisor with nothing to do stays, so that the caller who started it can reach it.
	IdleExit time.Duration
	// FreeMemory is how long after its last task the supervisor returns memory, which Go would keep while an engine lingers.
	FreeMemory time.Duration
	// StopGrace is how long rounds get to stop at exit, before their engines are ended under them.
	StopGrace time.Duration
	// ExitGrace is how long the supervisor then waits for one more task to store its end. The rest are left orphaned.
	ExitGrace time.Duration
	// HomeCheck is how often the supervisor looks whether its state folder is still there.
	HomeCheck time.Duration
	// ReplyGrace is how long open connections get at exit. A silent caller must not keep the lock from a successor.
	ReplyGrace time.Duration
	// AcceptRetry is the pause after a connection could not be accepted, most likely for lack of descriptors.
	AcceptRetry time.Duration
	// CopyWait is how long a start waits for its copies, if its caller cannot wait long.
	CopyWait time.Duration
	// StrayRunAge is how old a run's folder must be, with no task stored, to count as left by a start that died.
	StrayRunAge time.Duration
}

// Runner is the timing of one live task.
type Runner struct {
	// Tick is how often a round's clocks advance.
	Tick time.Duration
	// MaxTick is the most that they advance at once. A longer gap is the machine's sleep.
	MaxTick time.Duration
	// SaveDelay is how long progress, which a crash may lose without harm, is gathered before it is stored.
	SaveDelay time.Duration
	// SaveRetry is the pause before a state that could not be stored is tried again.
	SaveRetry time.Duration
	// Git limits making copies, removing them, and each snapshot.
	Git time.Duration
}

// Pool is the timing of shared engine processes.
type Pool struct {
	// MinLinger is the least that an idle engine stays, which carries it over the gap between two rounds of a task.
	MinLinger time.Duration
	// DirectoryLinger is how long an engine keeps an idle directory loaded.
	DirectoryLinger time.Duration
	// BriefRound is the age below which a round may well be about to end.
	BriefRound time.Duration
	// ExitNotice is how long after a failed call the guard may take to report that the engine has died.
	ExitNotice time.Duration
	// QuarantineWait is how long recovery waits for the end of an engine that other tasks still use.
	QuarantineWait time.Duration
	// OwnEngineEnd is how long the removal of a copy waits for the end of an engine that runs in it.
	OwnEngineEnd time.Duration
	// StartTurn is how long an engine that is starting keeps others from starting.
	StartTurn time.Duration
	// LookupRoom is how long a list of models waits for room to start an engine.
	LookupRoom time.Duration
	// Overtaking is how long later tasks may keep the engines busy while a task waits for room to start another.
	Overtaking time.Duration
}

func defaultSupervisor() Supervisor {
	return Supervisor{
		IdleExit:    time.Second,
		FreeMemory:  5 * time.Second,
		StopGrace:   4 * time.Second,
		ExitGrace:   12 * time.Second,
		HomeCheck:   time.Second,
		ReplyGrace:  time.Second,
		AcceptRetry: 100 * time.Millisecond,
		CopyWait:    5 * time.Second,
		StrayRunAge: time.Hour,
	}
}

func defaultRunner() Runner {
	return Runner{
		Tick:      time.Second,
		MaxTick:   5 * time.Second,
		SaveDelay: 250 * time.Millisecond,
		SaveRetry: time.Second,
		Git:       10 * time.Minute,
	}
}

func defaultPool() Pool {
	return Pool{
		MinLinger:       500 * time.Millisecond,
		DirectoryLinger: time.Minute,
		BriefRound:      20 * time.Second,
		ExitNotice:      2 * time.Second,
		StartTurn:       15 * time.Second,
		LookupRoom:      10 * time.Second,
		Overtaking:      30 * time.Second,
		QuarantineWait:  15 * time.Second,
		OwnEngineEnd:    15 * time.Second,
	}
}
