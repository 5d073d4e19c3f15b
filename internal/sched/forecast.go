package sched

import (
	"math"
	"slices"
	"time"
)

const (
	// rememberedRounds and rememberedGaps are how many of each a forecast goes by.
	rememberedRounds = 32
	rememberedGaps   = 64
	// firstLength is the number of requests that a round is taken to need, until one has ended.
	firstLength = 10
	// usualGapWeight is how many of a round's own gaps weigh as much as the gap that is usual for its provider.
	usualGapWeight = 8
	// usualDelay is how many gaps a request may be late before its round counts as slower.
	usualDelay = 4
	// headroomFactor trades refusals against idle time. In simulated work it keeps them below a twentieth of the requests.
	headroomFactor = 1.5
)

// pacedRound is a round from its request for a grant until it is released.
type pacedRound struct {
	RoundRequested
	lap       uint64
	grantedAt time.Time

	// requests leaves out those that were refused. childSessions counts the sessions other than the round's own.
	requests, childSessions int
	lastSent                time.Time
	// gapSum adds up the times between two requests, and gaps counts them.
	gapSum time.Duration
	gaps   int
	// hasVerdict means that the provider has served or refused one of the round's requests.
	hasVerdict bool
	// refusal is set from a refusal until the round's next request.
	refusal    *Refused
	hasYielded bool
}

func (r *pacedRound) isGranted() bool { return !r.grantedAt.IsZero() }

// habits is how one provider's rounds have behaved lately.
type habits struct {
	// gap is the mean time between two requests of a round, and gaps how many it is the mean of.
	gap  time.Duration
	gaps int
	// deviation is how far a gap is from the mean, on average.
	deviation time.Duration
	ended     []endedRound
}

type endedRound struct{ requests, childSessions int }

func (h *habits) noteGap(gap time.Duration) {
	h.gaps = min(h.gaps+1, rememberedGaps)
	h.gap += (gap - h.gap) / time.Duration(h.gaps)
	h.deviation += ((gap - h.gap).Abs() - h.deviation) / time.Duration(h.gaps)
}

// headroom is how many requests more than forecast may come by chance. It is 0 for rounds that are as regular as a clock.
func (h *habits) headroom(forecast int) int {
	return int(headroomFactor * math.Sqrt(float64(forecast)) * min(float64(h.deviation)/float64(h.gap), 1))
}

// noteEnd passes over a round that a refusal cut short, which says nothing of how long rounds are.
func (h *habits) noteEnd(round *pacedRound) {
	if round.requests == 0 || round.refusal != nil {
		return
	}
	h.ended = append(h.ended, endedRound{requests: round.requests, childSessions: round.childSessions})
	h.ended = h.ended[max(len(h.ended)-rememberedRounds, 0):]
}

// requestsToCome goes by the rounds that got as far. One that outlasts them all is taken to be half done.
func (h *habits) requestsToCome(sent int) int {
	if len(h.ended) == 0 {
		return max(firstLength-sent, sent)
	}
	sum, rounds := 0, 0
	for _, ended := range h.ended {
		if ended.requests >= sent {
			sum += ended.requests - sent
			rounds++
		}
	}
	if rounds == 0 {
		return sent
	}
	return int(math.Round(float64(sum) / float64(rounds)))
}

// childSessionsPerRound counts the running rounds that have had children, since the first may take long to end.
func (h *habits) childSessionsPerRound(running []*pacedRound) float64 {
	sum, rounds := 0, len(h.ended)
	for _, ended := range h.ended {
		sum += ended.childSessions
	}
	for _, round := range running {
		if round.childSessions > 0 {
			sum += round.childSessions
			rounds++
		}
	}
	return float64(sum) / float64(max(rounds, 1))
}

// forecast has the delays from now, in order, of the requests that the rounds will send within one window.
// No round adds more than most, so that one which is too fast for the limit can still run alone.
func (h *habits) forecast(now time.Time, rounds []*pacedRound, window time.Duration, most int) []time.Duration {
	coming := make([]time.Duration, 0, min(most, len(rounds)*firstLength))
	for _, round := range rounds {
		next, gap := h.nextRequest(now, round)
		for left := min(h.requestsToCome(round.requests), most); left > 0 && next < window; left-- {
			coming = append(coming, next)
			next += gap
		}
		if len(coming) > most {
			break // the forecast is too full already
		}
	}
	slices.Sort(coming)
	return coming
}

// nextRequest is how long from now a round will send its next request, and how far apart the later ones will be.
func (h *habits) nextRequest(now time.Time, round *pacedRound) (next, gap time.Duration) {
	gap = (round.gapSum + usualGapWeight*h.gap) / time.Duration(round.gaps+usualGapWeight)
	if round.refusal != nil && round.refusal.RetryAt.After(now) {
		return round.refusal.RetryAt.Sub(now), gap
	}
	if round.lastSent.IsZero() {
		return 0, gap // however long a busy engine takes over the first request, it will come
	}
	due := gap - now.Sub(round.lastSent)
	if due > 0 {
		return due, gap
	}
	// The longer a round is overdue, the less it holds others up: it may be in a long build, or waiting for one of them.
	overdue := max(-due-usualDelay*gap, 0)
	return overdue, gap + overdue
}
