package sched

import (
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// provider is the state of one provider's pacing.
type provider struct {
	name   string
	ration api.Ration
	timing timing.Pace

	waiting paceQueue
	running []*pacedRound
	habits  habits

	// sent has every request, and is kept only for a known rate. accepted leaves out those that were refused.
	sent, accepted, sessions timeline
	lastServed               time.Time
	refusals

	// steps counts the rounds and requests of all forecasts, so that a test can bound the work for an event.
	steps int
}

func newProvider(name string, ration api.Ration, limits timing.Pace) *provider {
	return &provider{name: name, ration: ration, timing: limits, waiting: newPaceQueue(), habits: habits{gap: limits.FirstGap}}
}

// withSlack is a window as long as de-run keeps to it.
func (p *provider) withSlack(window time.Duration) time.Duration {
	return window + min(p.timing.Slack, window/10)
}

func (p *provider) noteSent(e Sent, round *pacedRound) {
	p.accepted.add(e.At, 2*p.timing.LongestWindow)
	if p.ration.Requests.IsLimit() {
		p.sent.add(e.At, 2*p.ration.Requests.Window)
	}
	if e.OpensSession && p.ration.NewSessions.IsLimit() {
		p.sessions.add(e.At, 2*p.ration.NewSessions.Window)
	}
	isFirst := round.requests == 0
	if e.OpensSession && !isFirst {
		round.childSessions++
	}
	if !isFirst && round.refusal == nil {
		// One long build must not make every round seem slow. Without a floor, a forecast would have no end.
		gap := min(max(e.At.Sub(round.lastSent), time.Millisecond), p.timing.LongestWindow/2)
		round.gapSum += gap
		round.gaps++
		p.habits.noteGap(gap)
	}
	round.requests++
	round.lastSent = e.At
	round.refusal = nil
}

func (p *provider) release(round *pacedRound) {
	if !round.isGranted() {
		p.waiting.remove(round)
		return
	}
	p.running = slices.DeleteFunc(p.running, func(other *pacedRound) bool { return other == round })
	p.habits.noteEnd(round)
}

// decide stops the rounds that should yield, and grants those that fit.
func (p *provider) decide(now time.Time) []Effect {
	effects := p.yields(now)
	for !p.waiting.isEmpty() {
		round := p.waiting.next(p.hasRoomForSession(now))
		if round == nil || !p.hasRoomForRound(now) {
			break
		}
		p.waiting.take(round)
		round.grantedAt = now
		p.running = append(p.running, round)
		effects = append(effects, Grant{ID: round.ID})
	}
	return effects
}

func (p *provider) hasRoomForRound(now time.Time) bool {
	if p.isHeldByRefusals(now) {
		return false
	}
	return p.forecastFits(now, p.sent, p.ration.Requests) && p.forecastFits(now, p.accepted, p.learntLimit(now))
}

// forecastFits reports whether the running rounds and one more would keep to the rate.
func (p *provider) forecastFits(now time.Time, past timeline, rate api.Rate) bool {
	if !rate.IsLimit() {
		return true
	}
	window := p.withSlack(rate.Window)
	rounds := make([]*pacedRound, 0, len(p.running)+1)
	rounds = append(rounds, &pacedRound{grantedAt: now})
	for _, round := range p.running {
		if !round.hasYielded {
			rounds = append(rounds, round)
		}
	}
	coming := p.habits.forecast(now, rounds, window, rate.Count)
	p.steps += len(rounds) + len(coming)
	count := rate.Count
	if len(rounds) > 1 {
		count -= p.habits.headroom(len(coming))
	}
	return past.hasRoomFor(now, coming, count, window)
}

// hasRoomForSession keeps room for the children that the rounds are likely to start, since a refused child loses its work.
func (p *provider) hasRoomForSession(now time.Time) bool {
	rate := p.ration.NewSessions
	if !rate.IsLimit() {
		return true
	}
	if now.Before(p.noSessionBefore) {
		return false
	}
	windowStart := now.Add(-p.withSlack(rate.Window))
	children := p.habits.childSessionsPerRound(p.running)
	taken := float64(p.sessions.countAfter(windowStart))
	for _, round := range p.running {
		if round.OpensSession && round.requests == 0 {
			taken++
		}
		if round.grantedAt.After(windowStart) {
			taken += max(children-float64(round.childSessions), 0)
		}
	}
	needed := min(1+children, float64(rate.Count))
	return int(taken+needed) <= rate.Count
}

func (p *provider) reason(now time.Time) Reason {
	if p.learntLimit(now).IsLimit() || p.isHeldByRefusals(now) {
		return Reason{Kind: api.BlockedByPace, Code: "rate.wait_refused", Name: p.name}
	}
	return Reason{Kind: api.BlockedByPace, Code: "rate.wait", Name: p.name}
}

// recheckInterval is a hundredth of the shortest window, within bounds.
func (p *provider) recheckInterval() time.Duration {
	interval := p.timing.Verdict
	for _, rate := range []api.Rate{p.ration.Requests, p.ration.NewSessions, p.learnt.Rate} {
		if rate.IsLimit() {
			interval = min(interval, rate.Window/100)
		}
	}
	return max(interval, p.timing.Slack/5)
}
