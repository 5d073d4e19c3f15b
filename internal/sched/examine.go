package sched

import "slices"

// examine decides on the first request of a line.
func (s *Scheduler) examine(r *request) {
	lockedFromAbove := s.firstClaimWhere(r, func(c *counter, claim Claim) bool { return c.isLockedFromAbove(claim, r.Depth) })
	if lockedFromAbove >= 0 {
		s.emit(GiveUp{ID: r.ID, Reason: r.Claims[lockedFromAbove].Reason})
		s.release(r.ID)
		return
	}
	shutOut := s.firstClaimWhere(r, (*counter).shutsOut)
	if shutOut >= 0 {
		s.waitFor(r, shutOut, func(int) bool { return false })
		return
	}
	obstacle := s.firstClaimWhere(r, func(c *counter, claim Claim) bool {
		first := c.firstReserver()
		isReservedByEarlier := first != nil && goesBefore(first, r)
		return isReservedByEarlier || !c.fits(claim, r.Depth)
	})
	if obstacle < 0 {
		s.grant(r)
		return
	}
	// Without keeping what it has waited for, a request whose counters are never free at once would starve. It keeps
	// its locks, and unless it waits for one, its earlier claims too. Each claim in turn then ceases to hold it up.
	s.waitFor(r, obstacle, func(other int) bool {
		return r.Claims[other].IsLock || (!r.Claims[obstacle].IsLock && other < obstacle)
	})
}

// firstClaimWhere returns an index in r.Claims, or -1.
func (s *Scheduler) firstClaimWhere(r *request, test func(*counter, Claim) bool) int {
	return slices.IndexFunc(r.Claims, func(claim Claim) bool { return test(s.peek(claim.Counter), claim) })
}

// peek returns a counter that is only to be read.
func (s *Scheduler) peek(name Counter) *counter {
	s.steps++
	if c := s.counters[name]; c != nil {
		return c
	}
	return &counter{}
}

// waitFor reserves the counter of one claim, and gives up the request's other reservations except those that it keeps.
func (s *Scheduler) waitFor(r *request, obstacle int, keeps func(other int) bool) {
	for i, claim := range r.Claims {
		switch {
		case i == obstacle:
			s.reserve(r, claim)
		case !keeps(i):
			s.unreserve(r, claim)
		}
	}
	s.tell(r, r.Claims[obstacle].Reason)
}

func (s *Scheduler) reserve(r *request, claim Claim) {
	c := s.counter(claim.Counter)
	if !c.isReservedBy(r, claim) {
		c.addReserver(r, claim)
	}
	if claim.IsLock {
		s.reservedLocks[claim.Counter] = true
	}
}

func (s *Scheduler) unreserve(r *request, claim Claim) {
	c := s.peek(claim.Counter)
	if c.isReservedBy(r, claim) {
		c.removeReserver(r, claim)
		s.changed(claim.Counter)
	}
}

func (s *Scheduler) grant(r *request) {
	s.take(r)
	s.emit(Grant{ID: r.ID})
	othersWait := s.firstClaimWhere(r, func(c *counter, _ Claim) bool { return c.isReservedByOtherThan(r.Group) }) >= 0
	next := s.dequeue(r)
	// The group's next request goes behind the other groups, or a run of a thousand tasks would keep them waiting to its end.
	if next != nil && othersWait {
		s.candidates.remove(next)
		next.ticket = s.newTicket()
		s.candidates.add(next)
	}
}

func (s *Scheduler) take(r *request) {
	r.isGranted = true
	for _, claim := range r.Claims {
		addTo(s.counter(claim.Counter).inUse, useOf(r, claim), claim.units())
	}
}

// dequeue returns the request that has become the first of the line, or nil.
func (s *Scheduler) dequeue(r *request) (next *request) {
	for _, claim := range r.Claims {
		s.unreserve(r, claim)
	}
	next = s.lines.leave(r)
	if next != nil {
		s.candidates.add(next)
	}
	return next
}
