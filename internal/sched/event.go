package sched

import "time"

// ID names a request from Requested or Held until Released. Whoever sends the events keeps IDs unique.
type ID uint64

// Counter names something that is limited, such as the tasks at work in one run.
type Counter string

// Claim is some units of a counter.
type Claim struct {
	Counter Counter
	// Limit is the most units that may be in use, both when the claim is granted and for as long as it holds.
	// Where claims disagree, the smallest limit therefore wins. It is at least 1.
	Limit int
	// Units is 1 if it is left at 0.
	Units int
	// IsLock marks a counter that all depths share, and for which a request may wait for hours.
	// While it waits for a lock, a request reserves nothing but locks.
	IsLock bool
	// FirstOfDepthFits lets the claim pass the limit while no turn of its depth has the counter.
	FirstOfDepthFits bool
	// Reason is what a request is told while this claim holds it up.
	Reason Reason
}

func (c Claim) units() int { return max(c.Units, 1) }

// Reason is why a request waits, in terms that only the requester understands. The zero Reason says nothing.
type Reason struct {
	// Kind classes the wait, Code names the words for it, and Name is what is waited for.
	Kind, Code, Name string
	// Until is when the wait should end, if that is known.
	Until time.Time
}

// Event is something that the scheduler is told.
type Event interface{ event() }

type (
	// Requested asks for a turn.
	Requested struct {
		ID ID
		// Claims name different counters. Those that few others need should come first.
		Claims []Claim
		// Group is the request's run. Groups that wait for the same counter take turns at it.
		Group string
		// Depth counts the turns above this one, whose holders may be waiting for it. A deeper request goes first.
		Depth int
		// NotBefore keeps the request out of the queue until that time, and Reason is what it is told meanwhile.
		NotBefore time.Time
		Reason    Reason
	}
	// Held takes units at once, whatever the limits: it tells of what is in use already, such as an orphan's locks.
	// Nothing says that a held lock will ever be released, so a request that it shuts out reserves no other counter.
	Held struct {
		ID     ID
		Claims []Claim
		Depth  int
	}
	// Released ends a turn, or withdraws a request that still waits. An unknown ID changes nothing.
	Released struct{ ID ID }
	// Woken says only that time has passed.
	Woken struct{}
)

func (Requested) event() {}
func (Held) event()      {}
func (Released) event()  {}
func (Woken) event()     {}

// Effect is something that the scheduler has decided.
type Effect interface{ effect() }

type (
	// Grant gives a request its turn, which lasts until it is Released.
	Grant struct{ ID ID }
	// Wait gives a request a new reason for its wait. A request that has an equal one ahead of it is told
	// only on arrival, and again when it comes first, so that a change costs nothing for each request behind.
	Wait struct {
		ID     ID
		Reason Reason
	}
	// GiveUp drops a request that could wait for ever: shallower turns hold its lock, and they may be waiting for it.
	GiveUp struct {
		ID     ID
		Reason Reason
	}
	// WakeAt asks for Woken at that time. It replaces any earlier WakeAt.
	WakeAt struct{ Time time.Time }
)

func (Grant) effect()  {}
func (Wait) effect()   {}
func (GiveUp) effect() {}
func (WakeAt) effect() {}
