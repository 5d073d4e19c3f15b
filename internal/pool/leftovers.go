package pool

import (
	"errors"
	"fmt"
	"slices"

	"de-run/internal/engine"
)

// Leftovers lists what ended tool calls have left running inside the engines, each as its ID and name.
func (p *Pool) Leftovers() (leftovers []string, err error) {
	p.mu.Lock()
	engines := slices.Clone(p.engines)
	p.mu.Unlock()
	for _, e := range engines {
		if !isClosed(e.ready) {
			continue
		}
		lister, canList := e.process.(engine.LeftoverLister)
		if !canList {
			continue
		}
		workers, listErr := lister.Leftovers()
		err = errors.Join(err, listErr)
		for _, worker := range workers {
			leftovers = append(leftovers, fmt.Sprint(worker.PID, " ", worker.Name))
		}
	}
	return leftovers, err
}
