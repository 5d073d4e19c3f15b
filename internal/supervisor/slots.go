package supervisor

import (
	"slices"
	"sync"

	"de-run/internal/api"
	"de-run/internal/task"
)

// slots admits tasks in order, within each run's limit and the limit of each
// depth. Depths count apart, or parents could take every slot and wait for their children.
type slots struct {
	limit int

	mu      sync.Mutex
	waiting []*ticket
	byRun   map[string]int
	byDepth map[int]int
}

type ticket struct {
	run             string
	parallel, depth int
	granted         chan struct{}
}

func newSlots(limit int) *slots {
	return &slots{limit: limit, byRun: map[string]int{}, byDepth: map[int]int{}}
}

func (s *slots) request(t *task.State, env api.Env) *ticket {
	run, _ := api.SplitID(t.ID)
	ticket := &ticket{run, t.Spec.Parallel, env.Depth(), make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.grant(ticket) {
		s.waiting = append(s.waiting, ticket)
	}
	return ticket
}

func (s *slots) grant(t *ticket) bool {
	if s.byRun[t.run] >= t.parallel || s.byDepth[t.depth] >= s.limit {
		return false
	}
	s.byRun[t.run]++
	s.byDepth[t.depth]++
	close(t.granted)
	return true
}

func (s *slots) release(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed(t.granted) {
		s.byDepth[t.depth]--
		if s.byRun[t.run]--; s.byRun[t.run] == 0 {
			delete(s.byRun, t.run)
		}
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(other *ticket) bool { return other == t || s.grant(other) })
}
