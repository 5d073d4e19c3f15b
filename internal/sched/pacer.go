package sched

import (
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// PaceEvent is something that a Pacer is told: one of the four below, Released or Woken.
type PaceEvent interface{ paceEvent() }

type (
	// RoundRequested asks for a provider's grant for one round. The round ends with Released.
	RoundRequested struct {
		ID       ID
		Provider string
		// Group is the round's run. Groups take turns.
		Group string
		// OpensSession means that the provider has not yet served the round's session.
		OpensSession bool
	}
	// Sent is a request that the engine has sent for a granted round: the round's own, a child's, a compaction or a retry.
	Sent struct {
		ID ID
		// Provider may differ from the round's, since a child can have a model of its own.
		Provider     string
		At           time.Time
		OpensSession bool
	}
	// Served means that the provider has begun to answer a request.
	Served struct{ Sent }
	// Refused means that the provider has turned a request down for its rate.
	Refused struct {
		Sent
		// RetryAt is when the engine will try again, or zero if it will not.
		RetryAt time.Time
		// Attempt is 1 for the first refusal of a request, 2 for that of its first retry, and so on.
		Attempt int
		// MayYield means that stopping the round before RetryAt would lose no work.
		MayYield bool
		// IsForSession means that there were too many new sessions, not too many requests.
		IsForSession bool
	}
)

func (RoundRequested) paceEvent() {}
func (Sent) paceEvent()           {}
func (Released) paceEvent()       {}
func (Woken) paceEvent()          {}

// Yield asks a refused round to stop, and to request a new grant. The engine's own retries would only be refused again.
type Yield struct{ ID ID }

func (Yield) effect() {}

// Pacer decides when each round may begin, so that all rounds together keep to what their provider allows.
//
// Once a round has begun, the engine sends its requests unasked. The Pacer therefore forecasts the requests of
// the rounds that run, and grants one more only if no window would then overflow. The work for an event grows with
// the rounds that run, and not with those that wait. A Pacer is not for concurrent use.
type Pacer struct {
	rations   api.Rations
	timing    timing.Pace
	providers []*provider
	rounds    map[ID]*pacedRound
	wakeAt    time.Time
}

// NewPacer is a Pacer that has seen no request yet.
func NewPacer(rations api.Rations, limits timing.Pace) *Pacer {
	return &Pacer{rations: rations, timing: limits, rounds: map[ID]*pacedRound{}}
}

// Apply takes one event. Its effects are Grant, Wait, Yield and WakeAt.
func (p *Pacer) Apply(now time.Time, event PaceEvent) (effects []Effect) {
	var arrived *pacedRound
	switch e := event.(type) {
	case RoundRequested:
		arrived = &pacedRound{RoundRequested: e}
		p.rounds[e.ID] = arrived
		p.provider(e.Provider).waiting.add(arrived)
	case Sent:
		p.provider(e.Provider).noteSent(e, p.roundOf(e))
	case Served:
		p.provider(e.Provider).noteServed(now, e, p.roundOf(e.Sent))
	case Refused:
		p.provider(e.Provider).noteRefused(now, e, p.roundOf(e.Sent))
	case Released:
		p.release(e.ID)
	case Woken:
		p.wakeAt = time.Time{}
	}
	for _, provider := range p.providers {
		effects = append(effects, provider.decide(now)...)
		effects = append(effects, p.askForWakeUp(now, provider)...)
	}
	if arrived != nil && !arrived.isGranted() {
		effects = append(effects, Wait{ID: arrived.ID, Reason: p.provider(arrived.Provider).reason(now)})
	}
	return effects
}

func (p *Pacer) provider(name string) *provider {
	i := slices.IndexFunc(p.providers, func(known *provider) bool { return known.name == name })
	if i < 0 {
		i = len(p.providers)
		p.providers = append(p.providers, newProvider(name, p.rations[name], p.timing))
	}
	return p.providers[i]
}

// roundOf is the round that a request belongs to. A request to another provider
// than its round's, or of a round that has ended, counts as a round of its own.
func (p *Pacer) roundOf(request Sent) *pacedRound {
	round := p.rounds[request.ID]
	if round == nil || round.Provider != request.Provider {
		return &pacedRound{RoundRequested: RoundRequested{ID: request.ID}}
	}
	return round
}

func (p *Pacer) release(id ID) {
	round := p.rounds[id]
	if round != nil {
		delete(p.rounds, id)
		p.provider(round.Provider).release(round)
	}
}

// askForWakeUp looks again at short intervals while a round waits, since a forecast changes with time alone.
func (p *Pacer) askForWakeUp(now time.Time, provider *provider) []Effect {
	if provider.waiting.isEmpty() {
		return nil
	}
	due := now.Add(provider.recheckInterval())
	comesInTime := p.wakeAt.After(now) && !p.wakeAt.After(due)
	if comesInTime {
		return nil
	}
	p.wakeAt = due
	return []Effect{WakeAt{Time: due}}
}
