package timing

import (
	"testing"
	"time"
)

func TestTimersThatBeginApartEndOnOneBeat(t *testing.T) {
	beat := time.Unix(1_000_000, 0)
	for _, before := range []time.Duration{time.Nanosecond, 300 * time.Millisecond, time.Second} {
		if got := UntilBeat(beat.Add(-before), time.Second); got != before {
			t.Errorf("%v before a beat, the wait is %v", before, got)
		}
	}
}
