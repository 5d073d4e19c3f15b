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
	// AskLimit is how long an ask waits for the caller before it is denied.
	AskLimit time.Duration
}

func defaultTask() Task {
	return Task{
		SendOverdue: 20 * time.Second,
		Stall:       time.Minute,
		BackOff:     time.Minute,
		AskLimit:    time.Hour,
	}
}
