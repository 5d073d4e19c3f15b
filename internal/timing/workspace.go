package timing

import "time"

// Workspace is the timing of de-run's use of git.
type Workspace struct {
	// InPlaceSnapshot is the most that a snapshot of the caller's own files may add to a round.
	// It allows for a large tree on a cold disk, since the engine takes no snapshot that could stand in for it.
	InPlaceSnapshot time.Duration
	// LockRetry is the pause between two tries for a file lock.
	LockRetry time.Duration
	// Cleanup limits work that goes on after its caller has given up, since stopping halfway would leave a mess.
	Cleanup time.Duration
	// OutputDrain is how long to wait for the last output of a git that has ended.
	OutputDrain time.Duration
	// KillTree limits the program that ends a cancelled git's children on Windows.
	KillTree time.Duration
}

func defaultWorkspace() Workspace {
	return Workspace{
		InPlaceSnapshot: 10 * time.Second,
		LockRetry:       5 * time.Millisecond,
		Cleanup:         time.Minute,
		OutputDrain:     time.Second,
		KillTree:        5 * time.Second,
	}
}
