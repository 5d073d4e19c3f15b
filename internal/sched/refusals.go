package sched

import (
	"time"

	"de-run/internal/api"
)

// servedPerTrial is how many requests must be served after a refusal for each further round that may be on trial at once.
const servedPerTrial = 4

// refusals is what a provider's refusals have shown.
type refusals struct {
	// lastRefused is the latest request that was refused.
	lastRefused Sent
	// servedSince counts the served requests that were sent after it.
	servedSince int
	// isRefusingAll is set when two rounds are refused one after the other, and until a later request is served.
	// One round's refusals prove nothing of the others: its requests may simply be too large.
	isRefusingAll bool
	learnt        learntRate
	// noRoundBefore is when the engine would have tried the yielded rounds again, which is the provider's time if it gave one.
	noRoundBefore   time.Time
	noSessionBefore time.Time
}

func (p *provider) noteServed(now time.Time, e Served, round *pacedRound) {
	round.hasVerdict = true
	p.lastServed = now
	if e.At.After(p.lastRefused.At) {
		p.servedSince++
		p.isRefusingAll = false
		p.learnt.noteServed()
	}
}

func (p *provider) noteRefused(now time.Time, e Refused, round *pacedRound) {
	p.accepted.remove(e.At)
	if e.OpensSession {
		p.sessions.remove(e.At)
	}
	round.requests--
	round.refusal = &e
	round.hasVerdict = true
	// A pause that long means a spent quota, perhaps of one model, and the provider's others must not wait for it.
	isBeyondPacing := e.RetryAt.Sub(now) > p.timing.LongestWindow
	if p.ration.IsOff || isBeyondPacing {
		round.refusal.MayYield = false
		return
	}
	if e.IsForSession {
		// The sessions that filled the window are not all ours, so nothing says when it has room again.
		p.noSessionBefore = now.Add(p.ration.NewSessions.Window / 2)
		return
	}
	isAnotherRound := !p.lastRefused.At.IsZero() && p.lastRefused.ID != e.ID
	if isAnotherRound && !p.accepted.hasAnyBetween(p.lastRefused.At, e.At) {
		p.isRefusingAll = true
	}
	p.lastRefused = e.Sent
	p.servedSince = 0

	if p.isKnownRateFull(now) {
		return // the known rate was overrun by chance, which leaves nothing to learn
	}
	if p.isRefusingAll {
		p.learnt.slowDown(now)
	}
	if p.isRefusingAll || isFull(now, p.accepted, p.learnt.at(now), p.timing) {
		p.learnt.learn(now, p.accepted, pauseAskedFor(now, e), p.timing)
	}
}

// isKnownRateFull goes by the accepted requests, unless the window is longer than those are kept.
func (p *provider) isKnownRateFull(now time.Time) bool {
	if p.ration.Requests.Window > p.timing.LongestWindow {
		return isFull(now, p.sent, p.ration.Requests, p.timing)
	}
	return isFull(now, p.accepted, p.ration.Requests, p.timing)
}

// pauseAskedFor is the time until the engine's first retry. Later ones double by themselves, and say nothing of the provider.
func pauseAskedFor(now time.Time, e Refused) time.Duration {
	if e.RetryAt.IsZero() || e.Attempt > 1 {
		return 0
	}
	return e.RetryAt.Sub(now)
}

// hasServedLately is false for a provider that is down or spent. Waiting in line for it would only put off each task's failure.
func (p *provider) hasServedLately(now time.Time) bool {
	return now.Sub(p.lastServed) < p.timing.LongestWindow
}

func (p *provider) learntLimit(now time.Time) api.Rate {
	if !p.hasServedLately(now) {
		return api.Rate{}
	}
	return p.learnt.at(now)
}

// isHeldByRefusals lets rounds begin one at a time after a refusal, and more at once as requests are served.
func (p *provider) isHeldByRefusals(now time.Time) bool {
	isRefusing := !p.lastRefused.At.IsZero() && p.servedSince == 0
	if !p.hasServedLately(now) || !isRefusing && !p.learntLimit(now).IsLimit() {
		return false
	}
	if now.Before(p.noRoundBefore) {
		return true
	}
	onTrial := 0
	for _, round := range p.running {
		if !round.hasVerdict && now.Sub(round.grantedAt) < p.timing.Verdict {
			onTrial++
		}
	}
	return onTrial > p.servedSince/servedPerTrial
}

// yields stops the refused rounds whose next try would be refused too. One that is alone is left to the engine.
func (p *provider) yields(now time.Time) (effects []Effect) {
	if !p.isRefusingAll || !p.hasServedLately(now) {
		return nil
	}
	retrying := 0
	for _, round := range p.running {
		refusal := round.refusal
		if refusal == nil || round.hasYielded || refusal.RetryAt.IsZero() {
			continue
		}
		isAlone := len(p.running) == 1 && p.waiting.isEmpty()
		mayYield := refusal.MayYield && !isAlone && refusal.RetryAt.Sub(now) >= p.timing.YieldMargin
		if !mayYield || p.hasRoomSoon(now, retrying+1) {
			retrying++
			continue
		}
		round.hasYielded = true
		effects = append(effects, Yield{ID: round.ID})
		until := now.Add(pauseAskedFor(now, *refusal))
		if until.After(p.noRoundBefore) {
			p.noRoundBefore = until
		}
	}
	return effects
}

// hasRoomSoon reports whether a rate that can be trusted has room for so many requests within a quarter of its window.
func (p *provider) hasRoomSoon(now time.Time, requests int) bool {
	rate, past := p.learntLimit(now), p.accepted
	if !rate.IsLimit() {
		rate, past = p.ration.Requests, p.sent
	} else if !p.learnt.isWindowTried {
		return false
	}
	return past.countAfter(now.Add(-rate.Window*3/4))+requests <= rate.Count
}
