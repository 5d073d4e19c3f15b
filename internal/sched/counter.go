package sched

// counter is the state of one Counter: the units in use, and the requests that have reserved it.
// Its maps have an entry for each different depth and limit, of which there are few.
type counter struct {
	inUse map[use]int
	// reservers are kept apart by claim, so that those who are shut out do not hide those with a higher limit.
	reservers map[Claim]*ordered[*request]
	// reserversOf counts the reservers of each group.
	reserversOf map[string]int
}

// use is all that matters of a turn to those who wait.
type use struct {
	depth, limit int
	isHeld       bool
}

func newCounter() *counter {
	return &counter{inUse: map[use]int{}, reservers: map[Claim]*ordered[*request]{}, reserversOf: map[string]int{}}
}

func (c *counter) isUnused() bool { return len(c.inUse) == 0 && len(c.reservers) == 0 }

func useOf(r *request, claim Claim) use {
	return use{depth: r.Depth, limit: claim.Limit, isHeld: r.isHeld}
}

// addTo keeps no entry that has come to 0.
func addTo[K comparable](counts map[K]int, key K, n int) {
	counts[key] += n
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// fitsBeside reports whether the claim would fit if only the chosen uses were there.
func (c *counter) fitsBeside(claim Claim, isChosen func(use) bool) bool {
	total := claim.units()
	limit := claim.Limit
	for u, units := range c.inUse {
		if isChosen(u) {
			total += units
			limit = min(limit, u.limit)
		}
	}
	return total <= limit
}

func (c *counter) fits(claim Claim, depth int) bool {
	if claim.FirstOfDepthFits && !c.isUsedAt(depth) {
		return true
	}
	return c.fitsBeside(claim, func(use) bool { return true })
}

func (c *counter) isUsedAt(depth int) bool {
	for u := range c.inUse {
		if u.depth == depth {
			return true
		}
	}
	return false
}

// shutsOut reports whether the claim is for a lock that cannot be had until a Held turn is released.
func (c *counter) shutsOut(claim Claim) bool {
	return claim.IsLock && !c.fitsBeside(claim, func(u use) bool { return u.isHeld })
}

// isLockedFromAbove reports whether the claim is for a lock that cannot be had until a shallower turn is released.
func (c *counter) isLockedFromAbove(claim Claim, depth int) bool {
	return claim.IsLock && !c.fitsBeside(claim, func(u use) bool { return u.depth < depth })
}

// firstReserver is the only reserver that can get the counter next, or nil.
func (c *counter) firstReserver() (first *request) {
	for claim, reservers := range c.reservers {
		if c.shutsOut(claim) {
			continue
		}
		if first == nil || goesBefore(reservers.first(), first) {
			first = reservers.first()
		}
	}
	return first
}

func (c *counter) isReservedBy(r *request, claim Claim) bool {
	reservers := c.reservers[claim]
	return reservers != nil && reservers.has(r)
}

func (c *counter) isReservedByOtherThan(group string) bool {
	ownEntries := min(c.reserversOf[group], 1)
	return len(c.reserversOf) > ownEntries
}

func (c *counter) addReserver(r *request, claim Claim) {
	if c.reservers[claim] == nil {
		c.reservers[claim] = newOrdered(goesBefore)
	}
	c.reservers[claim].add(r)
	addTo(c.reserversOf, r.Group, 1)
}

func (c *counter) removeReserver(r *request, claim Claim) {
	c.reservers[claim].remove(r)
	if c.reservers[claim].Len() == 0 {
		delete(c.reservers, claim)
	}
	addTo(c.reserversOf, r.Group, -1)
}
