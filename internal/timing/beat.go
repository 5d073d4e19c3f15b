package timing

import "time"

// UntilBeat is the time from now to the next whole multiple of the period, and so at most one period.
// Timers that repeat on the beat wake the process together. Waking it costs more than what most of them then do.
func UntilBeat(now time.Time, period time.Duration) time.Duration {
	return now.Truncate(period).Add(period).Sub(now)
}
