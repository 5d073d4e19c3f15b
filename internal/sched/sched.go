// Package sched decides who may run now. Time and an event go in, and effects
// come out: it does no I/O and reads no clock.
//
// Every limit is a named counter. A request claims one unit of each of some
// counters, and is granted all of them or none. The oldest request that fits
// goes first, so a full counter holds up only those who claim it.
package sched

import (
	"cmp"
	"slices"
	"time"
)

// ID names a request from Requested until Released. Whoever sends the events keeps IDs unique.
type ID uint64

// Counter names something that is limited, such as the tasks at work in one run.
type Counter string

// Claim is one unit of a counter. It fits while fewer than Limit units are in use.
type Claim struct {
	Counter Counter
	// Limit is at least 1.
	Limit int
}

// Event is something that the scheduler is told.
type Event interface{ event() }

type (
	// Requested asks for a turn. Its claims name different counters.
	Requested struct {
		ID     ID
		Claims []Claim
		// NotBefore keeps the request out of the queue until that time.
		NotBefore time.Time
	}
	// Released ends a turn, or withdraws a request that still waits. An unknown ID changes nothing.
	Released struct{ ID ID }
	// Woken says only that time has passed.
	Woken struct{}
)

func (Requested) event() {}
func (Released) event()  {}
func (Woken) event()     {}

// Effect is something that the scheduler has decided.
type Effect interface{ effect() }

type (
	// Grant gives a request its turn, which lasts until it is Released.
	Grant struct{ ID ID }
	// WakeAt asks for Woken at that time. It replaces any earlier WakeAt.
	WakeAt struct{ Time time.Time }
)

func (Grant) effect()  {}
func (WakeAt) effect() {}

// Scheduler is not for concurrent use.
type Scheduler struct {
	requests map[ID]*request
	inUse    map[Counter]int
	queue    queue
	// delayed has the requests whose time has not come, soonest first.
	delayed []*request
	wakeAt  time.Time
}

type request struct {
	Requested
	granted bool
	// place is where the request stands while it is queued.
	place place
	// reserved has each counter that the request has had to wait for. No younger request
	// gets a unit of one, or counters that are never free at once could starve this request.
	reserved []Counter
}

// New is a scheduler with nothing in use.
func New() *Scheduler {
	return &Scheduler{requests: map[ID]*request{}, inUse: map[Counter]int{}, queue: newQueue()}
}

// Apply takes one event, and grants every request that then may run.
func (s *Scheduler) Apply(now time.Time, event Event) []Effect {
	switch e := event.(type) {
	case Requested:
		s.delay(&request{Requested: e})
	case Released:
		s.release(e.ID)
	case Woken:
		s.wakeAt = time.Time{} // a wake-up that came early is asked for again
	}
	s.queueThoseDue(now)
	effects := s.grantThoseThatFit()
	if len(s.delayed) > 0 && !s.delayed[0].NotBefore.Equal(s.wakeAt) {
		s.wakeAt = s.delayed[0].NotBefore
		effects = append(effects, WakeAt{Time: s.wakeAt})
	}
	return effects
}

// delay puts a request after all that are due no later.
func (s *Scheduler) delay(r *request) {
	s.requests[r.ID] = r
	i := slices.IndexFunc(s.delayed, func(other *request) bool { return other.NotBefore.After(r.NotBefore) })
	if i < 0 {
		i = len(s.delayed)
	}
	s.delayed = slices.Insert(s.delayed, i, r)
}

func (s *Scheduler) queueThoseDue(now time.Time) {
	for len(s.delayed) > 0 && !s.delayed[0].NotBefore.After(now) {
		s.queue.push(s.delayed[0])
		s.delayed = s.delayed[1:]
	}
}

func (s *Scheduler) release(id ID) {
	r := s.requests[id]
	delete(s.requests, id)
	switch {
	case r == nil:
	case r.granted:
		s.giveBack(r.Claims)
	case r.place.isQueued():
		s.queue.remove(r)
	default:
		s.delayed = slices.DeleteFunc(s.delayed, func(other *request) bool { return other == r })
	}
}

func (s *Scheduler) giveBack(claims []Claim) {
	for _, claim := range claims {
		s.inUse[claim.Counter]--
		if s.inUse[claim.Counter] == 0 {
			delete(s.inUse, claim.Counter)
		}
	}
}

// grantThoseThatFit goes through the first request of each line, oldest first.
func (s *Scheduler) grantThoseThatFit() (grants []Effect) {
	byAge := func(a, b *request) int { return cmp.Compare(a.place.arrival, b.place.arrival) }
	candidates := slices.SortedFunc(s.queue.firsts(), byAge)
	reservedByOlder := map[Counter]bool{}
	for len(candidates) > 0 {
		r := candidates[0]
		candidates = candidates[1:]
		if counter, blocked := s.firstObstacle(r, reservedByOlder); blocked {
			r.reserve(counter)
			for _, reserved := range r.reserved {
				reservedByOlder[reserved] = true
			}
			continue
		}
		s.take(r)
		grants = append(grants, Grant{ID: r.ID})
		next := s.queue.remove(r)
		if next != nil {
			i, _ := slices.BinarySearchFunc(candidates, next, byAge)
			candidates = slices.Insert(candidates, i, next)
		}
	}
	return grants
}

// firstObstacle names only one counter, so that a task whose own run is full reserves nothing that other runs need.
func (s *Scheduler) firstObstacle(r *request, reservedByOlder map[Counter]bool) (counter Counter, blocked bool) {
	for _, claim := range r.Claims {
		isFull := s.inUse[claim.Counter] >= claim.Limit
		if isFull || reservedByOlder[claim.Counter] {
			return claim.Counter, true
		}
	}
	return "", false
}

func (r *request) reserve(counter Counter) {
	if !slices.Contains(r.reserved, counter) {
		r.reserved = append(r.reserved, counter)
	}
}

func (s *Scheduler) take(r *request) {
	r.granted = true
	for _, claim := range r.Claims {
		s.inUse[claim.Counter]++
	}
}
