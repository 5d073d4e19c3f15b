package timing

import "time"

// IPC is the timing of calls to the supervisor.
type IPC struct {
	// Connect is how long a caller tries to reach a supervisor, which includes starting one.
	Connect time.Duration
	// FirstRetry is the pause after the first try. It doubles up to MaxRetry.
	FirstRetry time.Duration
	MaxRetry   time.Duration
	// Handshake limits the exchange of secrets on Windows.
	Handshake time.Duration
	// Transfer is how long the supervisor waits for more of a request, and how long it gives a caller to take the response.
	Transfer time.Duration
	// Pulse is how often the supervisor shows a waiting caller that it is at work.
	Pulse time.Duration
	// Silence is how long a caller hears nothing from the supervisor before it takes that for frozen.
	Silence time.Duration
	// Lock is how long a new supervisor tries for the lock, since a reader's probe or an exiting supervisor may be in the way.
	Lock time.Duration
	// LockRetry is the pause between two of those tries.
	LockRetry time.Duration
}

func defaultIPC() IPC {
	return IPC{
		Connect:    45 * time.Second,
		FirstRetry: time.Millisecond,
		MaxRetry:   20 * time.Millisecond,
		Handshake:  5 * time.Second,
		Transfer:   30 * time.Second,
		Pulse:      time.Second,
		Silence:    15 * time.Second,
		Lock:       2 * time.Second,
		LockRetry:  5 * time.Millisecond,
	}
}
