// Package sched decides who may run now. Time and an event go in, and effects
// come out: it does no I/O and reads no clock.
//
// Every limit is a named counter. A request claims units of some counters, and
// is granted all of them or none. One that has to wait reserves the counter
// that holds it up: no later request gets a unit of that, so none starves, and a
// full counter holds up only those who claim it.
//
// An event examines only the first reserver of each counter that it has changed,
// so its cost does not depend on how many requests wait.
package sched

import (
	"slices"
	"time"
)

// Scheduler is not for concurrent use.
type Scheduler struct {
	requests map[ID]*request
	counters map[Counter]*counter
	// reservedLocks has the locks among the counters that someone has reserved.
	reservedLocks map[Counter]bool
	lines         lines
	// delayed has the requests whose time has not come, soonest first.
	delayed    *ordered[*request]
	wakeAt     time.Time
	lastTicket uint64

	// candidates are the requests that the event in hand may have let through, and effects what it has led to so far.
	candidates *ordered[*request]
	effects    []Effect
	// steps counts each look at a counter, for the tests of an event's cost.
	steps int
}

type request struct {
	Requested
	isGranted, isHeld bool
	// ticket orders the requests of one depth. It does not change while the request is in an ordered set.
	ticket uint64
	place  place
	// told is the last reason that the request was given.
	told Reason
}

func goesBefore(a, b *request) bool {
	if a.Depth != b.Depth {
		return a.Depth > b.Depth
	}
	return a.ticket < b.ticket
}

func isDueBefore(a, b *request) bool {
	if !a.NotBefore.Equal(b.NotBefore) {
		return a.NotBefore.Before(b.NotBefore)
	}
	return a.ticket < b.ticket
}

// New is a scheduler with nothing in use.
func New() *Scheduler {
	return &Scheduler{
		requests:      map[ID]*request{},
		counters:      map[Counter]*counter{},
		reservedLocks: map[Counter]bool{},
		lines:         lines{},
		delayed:       newOrdered(isDueBefore),
		candidates:    newOrdered(goesBefore),
	}
}

// Apply takes one event, and grants every request that then may run.
func (s *Scheduler) Apply(now time.Time, event Event) []Effect {
	s.effects = nil
	switch e := event.(type) {
	case Requested:
		s.admit(now, &request{Requested: e})
	case Held:
		s.hold(&request{Requested: Requested{ID: e.ID, Claims: e.Claims, Depth: e.Depth}, isHeld: true})
	case Released:
		s.release(e.ID)
	case Woken:
		s.wakeAt = time.Time{} // a wake-up that came early is asked for again
	}
	s.queueThoseDue(now)
	for s.candidates.Len() > 0 {
		r := s.candidates.first()
		s.candidates.remove(r)
		s.examine(r)
	}
	s.askForWakeUp()
	return s.effects
}

func (s *Scheduler) emit(effect Effect) { s.effects = append(s.effects, effect) }

func (s *Scheduler) newTicket() uint64 {
	s.lastTicket++
	return s.lastTicket
}

func (s *Scheduler) tell(r *request, reason Reason) {
	if reason != r.told {
		r.told = reason
		s.emit(Wait{ID: r.ID, Reason: reason})
	}
}

// admit puts every request among the delayed, so that it queues behind those that were due before it.
func (s *Scheduler) admit(now time.Time, r *request) {
	s.requests[r.ID] = r
	if r.NotBefore.After(now) {
		s.tell(r, r.Reason)
	} else {
		r.NotBefore = now
	}
	r.ticket = s.newTicket()
	s.delayed.add(r)
}

func (s *Scheduler) queueThoseDue(now time.Time) {
	for s.delayed.Len() > 0 && !s.delayed.first().NotBefore.After(now) {
		r := s.delayed.first()
		s.delayed.remove(r)
		r.ticket = s.newTicket()
		first := s.lines.join(r)
		if first == r {
			s.candidates.add(r)
		} else {
			s.tell(r, first.told)
		}
	}
}

func (s *Scheduler) askForWakeUp() {
	if s.delayed.Len() > 0 && !s.delayed.first().NotBefore.Equal(s.wakeAt) {
		s.wakeAt = s.delayed.first().NotBefore
		s.emit(WakeAt{Time: s.wakeAt})
	}
}

func (s *Scheduler) hold(r *request) {
	s.requests[r.ID] = r
	s.take(r)
	if !slices.ContainsFunc(r.Claims, func(claim Claim) bool { return claim.IsLock }) {
		return
	}
	// A request that is now shut out of this lock may have reserved any other.
	for name := range s.reservedLocks {
		s.changed(name)
	}
}

func (s *Scheduler) release(id ID) {
	r := s.requests[id]
	delete(s.requests, id)
	switch {
	case r == nil:
	case r.isGranted:
		for _, claim := range r.Claims {
			addTo(s.counter(claim.Counter).inUse, useOf(r, claim), -claim.units())
			s.changed(claim.Counter)
		}
	case r.place.isQueued():
		s.dequeue(r)
	default:
		s.delayed.remove(r)
	}
}

// counter returns a counter that is to be changed, and makes it if there is none.
func (s *Scheduler) counter(name Counter) *counter {
	s.steps++
	if s.counters[name] == nil {
		s.counters[name] = newCounter()
	}
	return s.counters[name]
}

// changed has the request examined that may get the counter next.
func (s *Scheduler) changed(name Counter) {
	c := s.counter(name)
	if first := c.firstReserver(); first != nil {
		s.candidates.add(first)
	}
	if len(c.reservers) == 0 {
		delete(s.reservedLocks, name)
	}
	if c.isUnused() {
		delete(s.counters, name)
	}
}
