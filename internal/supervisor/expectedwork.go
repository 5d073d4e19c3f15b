package supervisor

import (
	"slices"
	"sync"
)

// expectedWork is a command under way that may make its task live.
type expectedWork struct {
	// deliveryEnded is closed once the task's runner has the command, or never will.
	deliveryEnded chan struct{}
	endDelivery   func()
}

func (w *expectedWork) hasDeliveryEnded() bool { return isClosed(w.deliveryEnded) }

// expectWork counts a task as live until forgetWork, so that no cancel or unforced shutdown misses work that is just being accepted.
func (r *roster) expectWork(taskID string) *expectedWork {
	work := &expectedWork{deliveryEnded: make(chan struct{})}
	work.endDelivery = sync.OnceFunc(func() { close(work.deliveryEnded) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected[taskID] = append(r.expected[taskID], work)
	return work
}

func (r *roster) forgetWork(taskID string, work *expectedWork) {
	work.endDelivery()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected[taskID] = slices.DeleteFunc(r.expected[taskID], func(other *expectedWork) bool { return other == work })
	if len(r.expected[taskID]) == 0 {
		delete(r.expected, taskID)
	}
}

func (r *roster) undeliveredWork(taskID string) []*expectedWork {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.expected[taskID]), (*expectedWork).hasDeliveryEnded)
}
