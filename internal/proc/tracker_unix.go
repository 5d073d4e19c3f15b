//go:build unix

package proc

import (
	"os"
	"slices"
	"sync"
)

// tracker is a pen that remembers the descendants of this process from one look to the next.
type tracker struct {
	mu   sync.Mutex
	seen []Identity
}

func (t *tracker) look() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found, err := family(func(p Identity, parent int) bool { return p.among(t.seen) || parent == os.Getpid() }); err == nil {
		t.seen = found
	}
}

func (t *tracker) members() []Identity {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.seen)
}

func (*tracker) release() {}
