package timing

import "time"

// Task is the timing of a task's lifecycle.
type Task struct {
	// SendOverdue is how long a send may wait for a stop before its caller may have left. It is less than any caller waits.
	SendOverdue time.Duration
	// Stall is how long a round may be silent before its status says what it waits for.
	Stall time.Duration
	// BackOff is the pause before a prompt that the provider turned away is sent again.
	BackOff time.Duration
	// FirstRetryPause comes before a round's first retry. Later pauses are longer, up to LongestRetryPause.
	FirstRetryPause, LongestRetryPause time.Duration
	// LongestNextTry is how far off a provider's next try may be. One that is further off means a spent quota.
	LongestNextTry time.Duration
	// QuotaWithNoTime is how long queued tasks skip a spent model whose provider has not said when it resets.
	QuotaWithNoTime time.Duration
	// AskLimit is how long an ask waits for the caller before it is denied.
	AskLimit time.Duration
}

func defaultTask() Task {
	return Task{
		SendOverdue: 20 * time.Second,
		Stall:       time.Minute,
		BackOff:     time.Minute,
		AskLimit:    time.Hour,

		FirstRetryPause:   3 * time.Second,
		LongestRetryPause: time.Minute,
		LongestNextTry:    15 * time.Minute,
		QuotaWithNoTime:   time.Hour,
	}
}
