package timing

import "time"

// Pace is the timing of the pacing by provider.
type Pace struct {
	// LongestWindow is the longest window that is learnt from refusals. A provider
	// that has served nothing for so long is down or spent, which no pacing mends.
	LongestWindow time.Duration
	// Slack is added to each window, since a request reaches the provider a little after the engine has told of it.
	Slack time.Duration
	// Lag is how late a request may reach the provider on a busy machine.
	Lag time.Duration
	// FirstGap is the time between two requests of a round, until that has been measured.
	FirstGap time.Duration
	// Verdict is how long a provider may take to refuse. A request that is older counts as accepted.
	Verdict time.Duration
	// YieldMargin is the least time before the engine's next try in which a refused round can still be stopped.
	YieldMargin time.Duration
}

func defaultPace() Pace {
	return Pace{
		LongestWindow: 2 * time.Minute,
		Slack:         300 * time.Millisecond,
		Lag:           1500 * time.Millisecond,
		FirstGap:      time.Second,
		Verdict:       3 * time.Second,
		YieldMargin:   500 * time.Millisecond,
	}
}
