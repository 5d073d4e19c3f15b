package sched

import (
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// windowSteps are the windows that can be learnt, in 120ths of the longest. In a release those are seconds.
var windowSteps = []time.Duration{1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120}

// speedUps multiply a learnt count, by the number of windows since the last refusal. After the last, it is forgotten.
var speedUps = []float64{1, 1, 1, 1.1, 1.2, 1.3, 1.5, 1.7, 2, 3}

const (
	// slowDownFactor lowers the share of a learnt count that is used, each time that keeping to it was not enough.
	slowDownFactor = 0.8
	// leastShare is where that ends.
	leastShare = 0.5
)

// learntRate is a guess at a limit that nobody has named: the shortest window that was
// full at each refusal. A guess that is too short is refused again, and so gives way to a longer one.
type learntRate struct {
	api.Rate
	// share is the part of Count that is used. It makes up for a provider whose limit is no sliding window.
	share     float64
	refusedAt time.Time
	// isTried means that a request has been served since all were last refused, and isWindowTried since Window last changed.
	isTried, isWindowTried bool
}

// at is the rate to keep to, or the zero Rate.
func (l *learntRate) at(now time.Time) api.Rate {
	if !l.IsLimit() {
		return api.Rate{}
	}
	quietWindows := int(now.Sub(l.refusedAt) / l.Window)
	if quietWindows >= len(speedUps) {
		return api.Rate{}
	}
	count := float64(l.Count) * l.share * speedUps[quietWindows]
	return api.Rate{Count: max(int(count), 1), Window: l.Window}
}

func (l *learntRate) noteServed() {
	l.isTried = true
	l.isWindowTried = true
}

// slowDown takes the news that all rounds are refused. It does nothing if they were let go faster than the guess.
func (l *learntRate) slowDown(now time.Time) {
	if l.isTried && l.at(now).Count <= l.Count {
		l.share *= slowDownFactor
	}
	l.isTried = false
}

// learn takes a refusal. No window is shorter than the pause that the provider has asked for.
func (l *learntRate) learn(now time.Time, accepted timeline, pause time.Duration, limits timing.Pace) {
	kept := l.at(now)
	if kept.IsLimit() && kept.Count <= l.Count {
		l.share = max(float64(kept.Count)/float64(l.Count), leastShare)
	} else {
		l.share = 1
	}
	shortest := max(kept.Window, pause)
	l.Rate = explainRefusal(now, accepted, shortest, limits)
	l.refusedAt = now
	l.isWindowTried = l.isWindowTried && l.Window == kept.Window
}

// explainRefusal finds the shortest window that is full now. If none is, the provider allows less than it did.
func explainRefusal(now time.Time, accepted timeline, shortest time.Duration, limits timing.Pace) api.Rate {
	for _, step := range windowSteps {
		window := limits.LongestWindow * step / 120
		if window < shortest {
			continue
		}
		rate := api.Rate{Count: accepted.peak(window), Window: window}
		if isFull(now, accepted, rate, limits) {
			rate.Count = min(rate.Count, countLately(now, accepted, window, limits))
			return rate
		}
	}
	window := limits.LongestWindow / 2
	return api.Rate{Count: max(countLately(now, accepted, window, limits), accepted.peak(window)/2, 1), Window: window}
}

// isFull is content with nine tenths, since the provider's times are not quite ours.
func isFull(now time.Time, past timeline, rate api.Rate, limits timing.Pace) bool {
	return rate.IsLimit() && 10*countLately(now, past, rate.Window, limits) >= 9*rate.Count
}

// countLately counts what may still be in the provider's window.
func countLately(now time.Time, past timeline, window time.Duration, limits timing.Pace) int {
	return past.countAfter(now.Add(-window - min(window/10, limits.Lag)))
}
