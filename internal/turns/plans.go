package turns

import (
	"sync"

	"de-run/internal/sched"
)

// Plans runs sched.Plans for many goroutines. Parents are named by their tasks' IDs. The zero value is ready for use.
type Plans struct {
	mu       sync.Mutex
	plans    *sched.Plans
	lastID   sched.ID
	waiting  map[sched.ID]*Turn
	isClosed bool
}

// Await is a child's turn, which comes when all of its parents have succeeded. If it is given up, the reason
// names the parent that has failed. lookUp reads a parent's standing from the store, and its error ends the wait.
func (p *Plans) Await(parents []string, lookUp func(taskID string) (sched.Standing, error)) (*Turn, error) {
	var id sched.ID
	turn := &Turn{granted: make(chan struct{}), givenUp: make(chan struct{}), release: func() { p.withdraw(id) }}
	p.change(func() []sched.Effect {
		p.lastID++
		id = p.lastID
		p.waiting[id] = turn
		return p.plans.Await(id, parents)
	})
	for _, taskID := range parents {
		standing, err := lookUp(taskID)
		if err != nil {
			turn.Release()
			return nil, err
		}
		p.change(func() []sched.Effect { return p.plans.Found(id, taskID, standing) })
	}
	return turn, nil
}

func (p *Plans) withdraw(id sched.ID) {
	p.change(func() []sched.Effect {
		delete(p.waiting, id)
		p.plans.Withdraw(id)
		return nil
	})
}

// Moved takes a task's new standing, once that is stored.
func (p *Plans) Moved(taskID string, standing sched.Standing) {
	p.change(func() []sched.Effect { return p.plans.Moved(taskID, standing) })
}

// Pin keeps a task's failure from its children until unpin is called.
func (p *Plans) Pin(taskID string) (unpin func()) {
	p.change(func() []sched.Effect {
		p.plans.Pin(taskID)
		return nil
	})
	return func() { p.change(func() []sched.Effect { return p.plans.Unpin(taskID) }) }
}

// Close leaves every child waiting from now on, so that a supervisor which stops all of its tasks stops the children too.
func (p *Plans) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isClosed = true
}

func (p *Plans) change(apply func() []sched.Effect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plans == nil {
		p.plans = sched.NewPlans()
		p.waiting = map[sched.ID]*Turn{}
	}
	effects := apply()
	if p.isClosed {
		return
	}
	for _, effect := range effects {
		switch e := effect.(type) {
		case sched.Grant:
			close(p.waiting[e.ID].granted)
			delete(p.waiting, e.ID)
		case sched.GiveUp:
			p.waiting[e.ID].whyGivenUp = e.Reason
			close(p.waiting[e.ID].givenUp)
			delete(p.waiting, e.ID)
		}
	}
}

// maxHandovers is low because a handover may copy a project, and one parent may let a thousand children go at once.
const maxHandovers = 4

// Handover is a child's turn to take its parents' answers and work. It is released before the child asks for a slot.
func (d *Dispenser) Handover(runID string) *Turn {
	return d.request(sched.Requested{Group: runID, Claims: []sched.Claim{{Counter: "handovers", Limit: maxHandovers}}})
}
