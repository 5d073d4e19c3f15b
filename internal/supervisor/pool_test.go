package supervisor

import (
	"fmt"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

func TestOnlyAFullEngineWithBriefRoundsIsWaitedFor(t *testing.T) {
	for name, test := range map[string]struct {
		identity string
		dirs     int
		rounds   []time.Duration
		wait     bool
	}{
		"brief rounds":     {"ours", maxDirectories, []time.Duration{0, time.Second}, true},
		"one that is long": {"ours", maxDirectories, []time.Duration{0, time.Minute}, false},
		"on its way out":   {"ours", maxDirectories, nil, true},
		"only stale":       {"ours", 1, []time.Duration{0}, false},
		"another caller's": {"theirs", maxDirectories, []time.Duration{0}, false},
	} {
		w := &warm{identity: test.identity, dirs: map[string]*directory{}, leases: map[*lease]bool{}, idleSince: time.Now()}
		for i := range test.dirs {
			w.dirs[fmt.Sprint(i)] = &directory{}
		}
		for _, age := range test.rounds {
			w.leases[&lease{began: time.Now().Add(-age)}] = true
		}
		assert.Equal(t, name, (&pool{engines: []*warm{w}}).draining("ours") > 0, test.wait)
	}
}
