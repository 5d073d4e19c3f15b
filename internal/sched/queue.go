package sched

import (
	"container/list"
	"fmt"
	"iter"
)

// queue keeps the waiting requests in lines, one for each set of claims. If the
// first of a line does not fit, none behind it does, so an event costs as much
// for a run of a thousand tasks as for a run of two.
type queue struct {
	lines    map[string]*list.List
	arrivals uint64
}

// place is where a request stands in the queue.
type place struct {
	line    string
	element *list.Element
	// arrival orders requests across lines.
	arrival uint64
}

func (p place) isQueued() bool { return p.element != nil }

func newQueue() queue { return queue{lines: map[string]*list.List{}} }

func (q *queue) push(r *request) {
	name := fmt.Sprintf("%#v", r.Claims)
	if q.lines[name] == nil {
		q.lines[name] = list.New()
	}
	q.arrivals++
	r.place = place{line: name, element: q.lines[name].PushBack(r), arrival: q.arrivals}
}

// remove returns the request that is then first in the same line, or nil.
func (q *queue) remove(r *request) *request {
	line := q.lines[r.place.line]
	line.Remove(r.place.element)
	if line.Len() == 0 {
		delete(q.lines, r.place.line)
		return nil
	}
	return line.Front().Value.(*request)
}

// firsts yields the first request of each line, in no order.
func (q *queue) firsts() iter.Seq[*request] {
	return func(yield func(*request) bool) {
		for _, line := range q.lines {
			if !yield(line.Front().Value.(*request)) {
				return
			}
		}
	}
}
