package sched

import (
	"slices"
	"sort"
	"time"
)

// timeline has the times at which something happened, oldest first.
type timeline []time.Time

// firstAfter is the index of the first time after t.
func (l timeline) firstAfter(t time.Time) int {
	return sort.Search(len(l), func(i int) bool { return l[i].After(t) })
}

func (l timeline) countAfter(t time.Time) int { return len(l) - l.firstAfter(t) }

// add also forgets what is more than keep older than t.
func (l *timeline) add(t time.Time, keep time.Duration) {
	*l = (*l)[l.firstAfter(t.Add(-keep)):]
	*l = slices.Insert(*l, l.firstAfter(t), t)
}

func (l *timeline) remove(t time.Time) {
	i := l.firstAfter(t) - 1
	if i >= 0 && (*l)[i].Equal(t) {
		*l = slices.Delete(*l, i, i+1)
	}
}

// hasAnyBetween takes the two times in either order, and counts neither.
func (l timeline) hasAnyBetween(a, b time.Time) bool {
	if a.After(b) {
		a, b = b, a
	}
	i := l.firstAfter(a)
	return i < len(l) && l[i].Before(b)
}

// peak is the most that happened within any one window.
func (l timeline) peak(window time.Duration) (most int) {
	oldest := 0
	for i, t := range l {
		for t.Sub(l[oldest]) >= window {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}

// hasRoomFor reports whether no window would hold more than count. The coming delays from now are in order, and all within one window.
func (l timeline) hasRoomFor(now time.Time, coming []time.Duration, count int, window time.Duration) bool {
	for i, delay := range coming {
		// The window has room for this request only if all but so many of the past ones have left it.
		mayStay := count - i - 1
		if mayStay < 0 {
			return false
		}
		if mayStay < len(l) && l[len(l)-1-mayStay].After(now.Add(delay-window)) {
			return false
		}
	}
	return true
}
