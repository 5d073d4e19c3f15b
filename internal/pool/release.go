package pool

import "path/filepath"

// UnloadUnder unloads, on every engine, the idle directories at or below root. That ends the servers which the engines ran for them.
func (p *Pool) UnloadUnder(root string) {
	engineOf := map[*directory]*engineProcess{}
	p.mu.Lock()
	for _, e := range p.engines {
		for path, d := range e.dirs {
			relative, err := filepath.Rel(root, path)
			if err == nil && filepath.IsLocal(relative) {
				engineOf[d] = e
			}
		}
	}
	p.mu.Unlock()
	for d, e := range engineOf {
		p.unloadIfIdle(e, d)
	}
}
