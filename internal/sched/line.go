package sched

import (
	"container/list"
	"fmt"
)

// lines keeps the queued requests in lines, one for each kind of request. If the first of
// a line does not fit, none behind it does, so only the first is ever examined or reserves anything.
type lines map[string]*list.List

// place is where a request stands in its line.
type place struct {
	line    string
	element *list.Element
}

func (p place) isQueued() bool { return p.element != nil }

// join returns the first of the line, which may be the request itself.
func (l lines) join(r *request) (first *request) {
	name := fmt.Sprintf("%q %d %#v", r.Group, r.Depth, r.Claims)
	if l[name] == nil {
		l[name] = list.New()
	}
	r.place = place{line: name, element: l[name].PushBack(r)}
	return l[name].Front().Value.(*request)
}

// leave returns the request that has thereby become the first of the line, or nil.
func (l lines) leave(r *request) (promoted *request) {
	line := l[r.place.line]
	wasFirst := line.Front() == r.place.element
	line.Remove(r.place.element)
	if line.Len() == 0 {
		delete(l, r.place.line)
	}
	r.place = place{}
	if !wasFirst || line.Len() == 0 {
		return nil
	}
	return line.Front().Value.(*request)
}
