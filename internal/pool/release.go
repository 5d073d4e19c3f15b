package pool

import (
	"path/filepath"
	"time"
)

// UnloadUnder unloads, on every engine, the idle directories at or below root. That ends the servers which the engines ran for them.
func (p *Pool) UnloadUnder(root string) {
	engineOf := map[*directory]*engineProcess{}
	p.mu.Lock()
	for _, e := range p.engines {
		for path, d := range e.dirs {
			if isUnder(path, root) {
				engineOf[d] = e
			}
		}
	}
	p.mu.Unlock()
	for d, e := range engineOf {
		p.unloadIfIdle(e, d)
	}
}

// EndEnginesUnder ends the engines that run in root or below it, since they would keep that folder in use.
// One that has a lease ends with its last. It reports whether all have ended in time.
func (p *Pool) EndEnginesUnder(root string) (ended bool) {
	var ending []*engineProcess
	p.mu.Lock()
	for _, e := range p.engines {
		if e.ownDir != "" && isUnder(e.ownDir, root) {
			e.retire()
			ending = append(ending, e)
		}
	}
	p.mu.Unlock()
	deadline := time.After(p.config.Timing.OwnEngineEnd)
	for _, e := range ending {
		select {
		case <-e.ended:
		case <-deadline:
			return false
		}
	}
	return true
}

func isUnder(path, root string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}
