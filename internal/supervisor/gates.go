package supervisor

import "sync"

// runGates lets one request at a time store a run, delete it, or give one of its tasks a
// runner. Inside its run's gate, a request can trust the stored state of a task that has no runner.
// There is a gate for each run so that one run's disk writes hold up no other.
type runGates struct {
	mu sync.Mutex
	// entered has a channel for each run that a request is at, which is closed when that request leaves.
	entered map[string]chan struct{}
}

func newRunGates() *runGates { return &runGates{entered: map[string]chan struct{}{}} }

func (g *runGates) enter(runID string) (leave func()) {
	for {
		otherLeft := g.tryEnter(runID)
		if otherLeft == nil {
			return func() { g.leave(runID) }
		}
		<-otherLeft
	}
}

func (g *runGates) tryEnter(runID string) (otherLeft <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if left, taken := g.entered[runID]; taken {
		return left
	}
	g.entered[runID] = make(chan struct{})
	return nil
}

func (g *runGates) leave(runID string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.entered[runID])
	delete(g.entered, runID)
}
