package pool

import (
	"slices"
	"time"

	"de-run/internal/turns"
)

// MemoryBudgetMB is the memory that the engines may take together.
func (p *Pool) MemoryBudgetMB() int { return p.config.MemoryBudgetMB }

// leaseOn counts the memory of a directory that is new to the engine. An unloaded one gives little back, so it counts to the engine's end. It needs p.mu.
func (p *Pool) leaseOn(e *engineProcess, w wish) *Lease {
	if e.dirs[w.dir] == nil {
		e.directoryRooms = append(e.directoryRooms, p.config.Turns.DirectoryRoom(e.depth, p.config.MemoryBudgetMB))
	}
	return e.newLease(w)
}

// mustLetOthersIn reports whether an earlier wish has waited so long for room that the engines must be left to
// fall idle. Wishes of other depths do not count, since they may be waiting for this one. It needs p.mu.
func (p *Pool) mustLetOthersIn(w wish) bool {
	if w.purpose.isLookup {
		return false
	}
	for _, room := range p.roomRequests {
		isEarlier := room.depth == w.launch.Env.Depth() && room.since.Before(w.since)
		if isEarlier && time.Since(room.since) >= p.config.Timing.Overtaking {
			return true
		}
	}
	return false
}

// retireLongestIdle makes room, unless an engine is on its way out already. It needs p.mu.
func (p *Pool) retireLongestIdle() {
	idle := slices.DeleteFunc(slices.Clone(p.engines), func(e *engineProcess) bool { return !e.isIdle() })
	oneIsLeaving := slices.ContainsFunc(idle, func(e *engineProcess) bool { return e.retired })
	if len(idle) == 0 || oneIsLeaving {
		return
	}
	slices.MinFunc(idle, func(a, b *engineProcess) int { return a.idleSince.Compare(b.idleSince) }).retire()
}

// roomRequest is a wait for the room to start an engine. The pool's mutex guards it.
type roomRequest struct {
	key     string
	depth   int
	since   time.Time
	turn    *turns.Turn
	waiters int
}

// leaveRoomRequest gives the turn up with the last waiter, unless an engine has taken it.
func (p *Pool) leaveRoomRequest(room *roomRequest) {
	if room == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	room.waiters--
	noEngineTookIt := p.roomRequests[room.key] == room
	if noEngineTookIt && room.waiters == 0 {
		delete(p.roomRequests, room.key)
		room.turn.Release()
		p.broadcast()
	}
}
