// Package turns runs the scheduler for many goroutines, and names every turn
// that de-run waits for. Whoever takes several takes them in one order, which
// rules out a deadlock between them: a slot with its locks, an engine's room, its start.
package turns

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/sched"
)

// Dispenser hands out turns.
type Dispenser struct {
	mu        sync.Mutex
	scheduler *sched.Scheduler
	lastID    sched.ID
	waiting   map[sched.ID]*Turn
	wake      *time.Timer
	// keptLocks has the locks of orphans, by task.
	keptLocks map[string]*Turn
}

// Turn is a request, and once granted a turn. Either way it must be released.
type Turn struct {
	granted chan struct{}
	// reasons holds the latest reason that has not been read.
	reasons chan Reason
	// givenUp is closed after whyGivenUp is set.
	givenUp    chan struct{}
	whyGivenUp Reason
	release    func()
}

// Reason is why a turn has not come. Its Kind is what users see as blocked.kind, and is empty for a plain wait for a slot.
// Its Code names a message of the catalogue, which may use {{.name}}.
type Reason = sched.Reason

// Reasons yields the reason for the wait whenever that changes. A reason that is not read in time is replaced by the next.
func (t *Turn) Reasons() <-chan Reason { return t.reasons }

// tell needs the Dispenser's mutex, which makes it the only sender.
func (t *Turn) tell(reason Reason) {
	select {
	case <-t.reasons:
	default:
	}
	t.reasons <- reason
}

// GivenUp is closed if the turn will never come.
func (t *Turn) GivenUp() <-chan struct{} { return t.givenUp }

// WhyGivenUp needs GivenUp to be closed.
func (t *Turn) WhyGivenUp() Reason { return t.whyGivenUp }

// Granted is closed when the turn has come.
func (t *Turn) Granted() <-chan struct{} { return t.granted }

// IsGranted reports whether the turn has come.
func (t *Turn) IsGranted() bool {
	select {
	case <-t.granted:
		return true
	default:
		return false
	}
}

// Release ends the turn, or the wait for it. It may be called again, and on nil.
func (t *Turn) Release() {
	if t != nil {
		t.release()
	}
}

// New is a Dispenser with no turn in use.
func New() *Dispenser {
	return &Dispenser{scheduler: sched.New(), waiting: map[sched.ID]*Turn{}, keptLocks: map[string]*Turn{}}
}

// Slot is a task's turn to work. Depths count apart, or parents could take every slot and wait for their children.
// Callers with another maxActive count apart too, so that one caller's limit holds up nobody else.
// The locks come with the slot, all or none, so a task that waits for one has neither a slot nor another lock.
func (d *Dispenser) Slot(runID string, parallel, depth, maxActive int, locks ...api.Lock) *Turn {
	ofRun := sched.Claim{Counter: sched.Counter("run " + runID), Limit: parallel}
	ofDepth := sched.Claim{Counter: sched.Counter(fmt.Sprintf("depth %d with limit %d", depth, maxActive)), Limit: maxActive}
	claims := slices.Concat([]sched.Claim{ofRun}, lockClaims(locks), []sched.Claim{ofDepth})
	return d.request(sched.Requested{Group: runID, Depth: depth, Claims: claims})
}

// EngineStart lets one engine start at a time: two that migrate one database collide.
func (d *Dispenser) EngineStart() *Turn {
	return d.request(sched.Requested{Claims: []sched.Claim{{Counter: "engine starts", Limit: 1}}})
}

// Pause is a turn that comes at a time, and claims nothing.
func (d *Dispenser) Pause(until time.Time) *Turn {
	return d.request(sched.Requested{NotBefore: until})
}

// request returns a turn that is granted already if it fits now.
func (d *Dispenser) request(requested sched.Requested) *Turn {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastID++
	requested.ID = d.lastID
	turn := d.newTurn(requested.ID)
	d.waiting[requested.ID] = turn
	d.apply(requested)
	return turn
}

// hold returns a turn that is granted whatever the limits. It needs d.mu.
func (d *Dispenser) hold(held sched.Held) *Turn {
	d.lastID++
	held.ID = d.lastID
	turn := d.newTurn(held.ID)
	close(turn.granted)
	d.apply(held)
	return turn
}

func (d *Dispenser) newTurn(id sched.ID) *Turn {
	return &Turn{granted: make(chan struct{}), reasons: make(chan Reason, 1), givenUp: make(chan struct{}), release: func() { d.release(id) }}
}

func (d *Dispenser) release(id sched.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, id)
	d.apply(sched.Released{ID: id})
}

func (d *Dispenser) wakeUp() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.apply(sched.Woken{})
}

// apply needs d.mu.
func (d *Dispenser) apply(event sched.Event) {
	for _, effect := range d.scheduler.Apply(time.Now(), event) {
		switch e := effect.(type) {
		case sched.Grant:
			close(d.waiting[e.ID].granted)
			delete(d.waiting, e.ID)
		case sched.Wait:
			d.waiting[e.ID].tell(e.Reason)
		case sched.GiveUp:
			d.waiting[e.ID].whyGivenUp = e.Reason
			close(d.waiting[e.ID].givenUp)
			delete(d.waiting, e.ID)
		case sched.WakeAt:
			if d.wake != nil {
				d.wake.Stop()
			}
			d.wake = time.AfterFunc(time.Until(e.Time), d.wakeUp)
		}
	}
}
