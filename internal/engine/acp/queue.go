package acp

import "sync"

// queue hands values from any goroutine to one. It has no limit, so that a slow taker holds up nobody else.
type queue[T any] struct {
	// filled has a token whenever there may be something to take.
	filled chan struct{}

	mu     sync.Mutex
	values []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{filled: make(chan struct{}, 1)} }

func (q *queue[T]) put(value T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.values = append(q.values, value)
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

func (q *queue[T]) takeAll() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	values := q.values
	q.values = nil
	return values
}
