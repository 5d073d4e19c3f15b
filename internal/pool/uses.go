package pool

import "de-run/internal/engine"

// Use is what an engine is started for: a launch with only the variables that the engine gets, and a directory.
type Use struct {
	Launch engine.Launch
	Dir    string
}

// Uses has the first use of each engine that a new task could still share.
func (p *Pool) Uses() (uses []Use) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.engines {
		if e.hasWorked && !e.retired {
			uses = append(uses, e.firstUse)
		}
	}
	return uses
}
