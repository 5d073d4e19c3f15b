package sched

import "container/heap"

// ordered is a set that knows its first member. Adding or removing one takes logarithmic time.
type ordered[T comparable] struct {
	isBefore func(a, b T) bool
	members  []T
	index    map[T]int
}

func newOrdered[T comparable](isBefore func(a, b T) bool) *ordered[T] {
	return &ordered[T]{isBefore: isBefore, index: map[T]int{}}
}

func (o *ordered[T]) has(member T) bool {
	_, found := o.index[member]
	return found
}

func (o *ordered[T]) add(member T) {
	if !o.has(member) {
		heap.Push(o, member)
	}
}

func (o *ordered[T]) remove(member T) {
	if o.has(member) {
		heap.Remove(o, o.index[member])
	}
}

// first needs a set that is not empty.
func (o *ordered[T]) first() T { return o.members[0] }

// The methods below are those of heap.Interface.

func (o *ordered[T]) Len() int { return len(o.members) }

func (o *ordered[T]) Less(i, j int) bool { return o.isBefore(o.members[i], o.members[j]) }

func (o *ordered[T]) Swap(i, j int) {
	o.members[i], o.members[j] = o.members[j], o.members[i]
	o.index[o.members[i]] = i
	o.index[o.members[j]] = j
}

func (o *ordered[T]) Push(member any) {
	o.index[member.(T)] = len(o.members)
	o.members = append(o.members, member.(T))
}

func (o *ordered[T]) Pop() any {
	end := len(o.members) - 1
	last := o.members[end]
	clear(o.members[end:])
	o.members = o.members[:end]
	delete(o.index, last)
	return last
}
