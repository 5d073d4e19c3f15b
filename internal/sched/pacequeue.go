package sched

// paceQueue has the rounds that wait for one provider. Groups take turns: each round
// gets the lap after its group's last, and laps are granted in order.
type paceQueue struct {
	// opening has the rounds that open a session. They stand apart, so that a limit on sessions holds up no other round.
	opening, continuing *ordered[*pacedRound]
	// lap is that of the latest grant.
	lap    uint64
	groups map[string]*waitingGroup
}

type waitingGroup struct {
	rounds  int
	lastLap uint64
}

func newPaceQueue() paceQueue {
	return paceQueue{opening: newOrdered(isPacedBefore), continuing: newOrdered(isPacedBefore), groups: map[string]*waitingGroup{}}
}

func isPacedBefore(a, b *pacedRound) bool {
	if a.lap != b.lap {
		return a.lap < b.lap
	}
	return a.ID < b.ID
}

func (q *paceQueue) isEmpty() bool { return len(q.groups) == 0 }

func (q *paceQueue) lineOf(round *pacedRound) *ordered[*pacedRound] {
	if round.OpensSession {
		return q.opening
	}
	return q.continuing
}

func (q *paceQueue) add(round *pacedRound) {
	group := q.groups[round.Group]
	if group == nil {
		group = &waitingGroup{}
		q.groups[round.Group] = group
	}
	round.lap = max(q.lap, group.lastLap) + 1
	group.lastLap = round.lap
	group.rounds++
	q.lineOf(round).add(round)
}

func (q *paceQueue) remove(round *pacedRound) {
	q.lineOf(round).remove(round)
	group := q.groups[round.Group]
	group.rounds--
	if group.rounds == 0 {
		delete(q.groups, round.Group)
	}
}

// take removes a round that is granted.
func (q *paceQueue) take(round *pacedRound) {
	q.lap = max(q.lap, round.lap)
	q.remove(round)
}

// next is the round whose turn it is, or nil.
func (q *paceQueue) next(mayOpenSession bool) (first *pacedRound) {
	if q.continuing.Len() > 0 {
		first = q.continuing.first()
	}
	if !mayOpenSession || q.opening.Len() == 0 {
		return first
	}
	if first == nil || isPacedBefore(q.opening.first(), first) {
		return q.opening.first()
	}
	return first
}
