package sched

import (
	"maps"
	"slices"
)

// Standing is how a parent stands for the children that wait for it.
type Standing int

const (
	// Unknown is the standing of a parent that nothing has been said of yet.
	Unknown Standing = iota
	// Undecided means that the parent may still succeed without being asked for again.
	Undecided
	// Succeeded lets the parent's children go on, and Failed ends their wait for nothing.
	Succeeded
	Failed
)

// Plans decides when a child's wait for its parents is over: it is granted when all of them have succeeded at
// one moment, and given up when one has failed. Plans remembers only the parents that are awaited or pinned.
//
// An event costs time in proportion to the children of the parent that it names. Plans is not for concurrent use.
type Plans struct {
	parents  map[string]*parent
	children map[ID]*child
	effects  []Effect
	// steps counts each look at a link between a parent and a child, for the tests of an event's cost.
	steps int
}

type parent struct {
	standing Standing
	pins     int
	children map[ID]bool
}

type child struct {
	parents []string
	// lacking counts the parents that have not succeeded.
	lacking int
}

// NewPlans has no child that waits.
func NewPlans() *Plans {
	return &Plans{parents: map[string]*parent{}, children: map[ID]*child{}}
}

// Await begins a child's wait. The caller must then look each parent up, and pass what it finds to Found.
// The effects of every method are Grant and GiveUp, whose Reason names the parent. Either ends the wait.
func (p *Plans) Await(id ID, parents []string) []Effect {
	waiting := &child{parents: parents}
	p.children[id] = waiting
	for _, name := range parents {
		awaited := p.parent(name)
		if !awaited.children[id] && awaited.standing != Succeeded {
			waiting.lacking++
		}
		awaited.children[id] = true
	}
	failed := slices.IndexFunc(parents, func(name string) bool { return p.parents[name].endsWaits() })
	switch {
	case failed >= 0:
		p.endWait(id, GiveUp{ID: id, Reason: Reason{Name: parents[failed]}})
	case waiting.lacking == 0:
		p.endWait(id, Grant{ID: id})
	}
	return p.takeEffects()
}

// Withdraw ends a wait with no effect. An unknown ID changes nothing.
func (p *Plans) Withdraw(id ID) {
	waiting := p.children[id]
	if waiting == nil {
		return
	}
	delete(p.children, id)
	for _, name := range waiting.parents {
		delete(p.parent(name).children, id)
		p.forgetIfUnused(name)
	}
}

// Found takes a standing that a child looked up after its Await. The parent may have moved since
// the look, so it counts only if the child has waited all along, and nothing else is known.
func (p *Plans) Found(id ID, name string, standing Standing) []Effect {
	known := p.parents[name]
	if known == nil || !known.children[id] || known.standing != Unknown {
		return nil
	}
	return p.Moved(name, standing)
}

// Moved takes a parent's new standing.
func (p *Plans) Moved(name string, standing Standing) []Effect {
	moved := p.parents[name]
	if moved == nil || moved.standing == standing {
		return nil
	}
	hadSucceeded := moved.standing == Succeeded
	moved.standing = standing
	for _, id := range moved.childrenInOrder() {
		p.steps++
		waiting := p.children[id]
		if hadSucceeded {
			waiting.lacking++
		}
		if standing == Succeeded {
			waiting.lacking--
		}
		if waiting.lacking == 0 {
			p.endWait(id, Grant{ID: id})
		}
	}
	p.giveUpIfFailed(name, moved)
	return p.takeEffects()
}

// Pin keeps a parent's failure from its children until Unpin. The commands of one request reach their tasks in any
// order, so a child could otherwise fail just before its parent is revived, or just before it is cancelled itself.
func (p *Plans) Pin(name string) { p.parent(name).pins++ }

// Unpin takes back one Pin.
func (p *Plans) Unpin(name string) []Effect {
	pinned := p.parents[name]
	pinned.pins--
	p.giveUpIfFailed(name, pinned)
	p.forgetIfUnused(name)
	return p.takeEffects()
}

func (p *Plans) giveUpIfFailed(name string, awaited *parent) {
	if !awaited.endsWaits() {
		return
	}
	for _, id := range awaited.childrenInOrder() {
		p.endWait(id, GiveUp{ID: id, Reason: Reason{Name: name}})
	}
}

func (p *Plans) endWait(id ID, effect Effect) {
	p.Withdraw(id)
	p.effects = append(p.effects, effect)
}

func (p *Plans) takeEffects() []Effect {
	effects := p.effects
	p.effects = nil
	return effects
}

// parent makes the entry if there is none.
func (p *Plans) parent(name string) *parent {
	p.steps++
	if p.parents[name] == nil {
		p.parents[name] = &parent{children: map[ID]bool{}}
	}
	return p.parents[name]
}

func (p *Plans) forgetIfUnused(name string) {
	known := p.parents[name]
	if known != nil && known.pins == 0 && len(known.children) == 0 {
		delete(p.parents, name)
	}
}

func (p *parent) endsWaits() bool { return p.standing == Failed && p.pins == 0 }

func (p *parent) childrenInOrder() []ID { return slices.Sorted(maps.Keys(p.children)) }
