//go:build unix

package proc

import (
	"os"
	"slices"
	"sync"
)

// tracker remembers the descendants of this process from one update to the next.
type tracker struct {
	mu   sync.Mutex
	seen []Identity
}

func (t *tracker) update() {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, err := withDescendants(func(p Identity, parent int) bool { return p.isAmong(t.seen) || parent == os.Getpid() })
	if err == nil {
		t.seen = found
	}
}

func (t *tracker) list() []Identity {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.seen)
}

func (*tracker) release() {}
