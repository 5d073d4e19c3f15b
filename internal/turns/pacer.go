package turns

import (
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/sched"
	"de-run/internal/timing"
)

// Pacer hands out the providers' grants. A grant is the last turn that a round takes, since it needs the round's model.
type Pacer struct {
	mu     sync.Mutex
	pacer  *sched.Pacer
	lastID sched.ID
	grants map[sched.ID]*Grant
	wake   *time.Timer
}

// Grant is one round's turn at its provider. Its holder tells of each request that the round sends.
type Grant struct {
	*Turn
	id     sched.ID
	yield  chan struct{}
	notify func(sched.PaceEvent)
}

// Request is a request to a model, and Refusal a provider's refusal of one. A Grant fills in their ID.
type (
	Request = sched.Sent
	Refusal = sched.Refused
)

// NewPacer is a Pacer that keeps to the rations, and learns those of other providers from their refusals.
func NewPacer(rations api.Rations, limits timing.Pace) *Pacer {
	return &Pacer{pacer: sched.NewPacer(rations, limits), grants: map[sched.ID]*Grant{}}
}

// Round returns a grant that has come already if the provider has room now.
func (p *Pacer) Round(provider, runID string, opensSession bool) *Grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	id := p.lastID
	turn := &Turn{granted: make(chan struct{}), reasons: make(chan Reason, 1), release: func() { p.release(id) }}
	grant := &Grant{Turn: turn, id: id, yield: make(chan struct{}), notify: p.notify}
	p.grants[id] = grant
	p.apply(sched.RoundRequested{ID: id, Provider: provider, Group: runID, OpensSession: opensSession})
	return grant
}

// Release ends the round, or the wait for it. It may be called again, and on nil.
func (g *Grant) Release() {
	if g != nil {
		g.Turn.Release()
	}
}

// Yield is closed when the round should stop, and go on under a new grant.
func (g *Grant) Yield() <-chan struct{} { return g.yield }

// Sent counts a request.
func (g *Grant) Sent(request Request) {
	request.ID = g.id
	g.notify(request)
}

// Served says that the provider has begun to answer a request.
func (g *Grant) Served(request Request) {
	request.ID = g.id
	g.notify(sched.Served{Sent: request})
}

// Refused says that the provider has turned a request down for its rate.
func (g *Grant) Refused(refusal Refusal) {
	refusal.ID = g.id
	g.notify(refusal)
}

func (p *Pacer) notify(event sched.PaceEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.apply(event)
}

func (p *Pacer) release(id sched.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.grants, id)
	p.apply(sched.Released{ID: id})
}

// apply needs p.mu.
func (p *Pacer) apply(event sched.PaceEvent) {
	for _, effect := range p.pacer.Apply(time.Now(), event) {
		switch e := effect.(type) {
		case sched.Grant:
			close(p.grants[e.ID].granted)
		case sched.Wait:
			p.grants[e.ID].tell(e.Reason)
		case sched.Yield:
			close(p.grants[e.ID].yield)
		case sched.WakeAt:
			if p.wake != nil {
				p.wake.Stop()
			}
			p.wake = time.AfterFunc(time.Until(e.Time), func() { p.notify(sched.Woken{}) })
		}
	}
}
