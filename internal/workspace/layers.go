package workspace

import (
	"context"
	"slices"
)

// In a plan, one piece of work lies in several copies: its author's, and those of the tasks that came after it.
// Any of these may bring it to the caller. Such a piece is a layer, and arrivals.go knows whether the caller has it.
//
// A task's Base holds none of its layers, and its Last holds all. Before Applied is used, it is
// brought in line with the layers that the caller has, so each merge brings only what is missing.

// layerKey names a layer in every Store that has it.
type layerKey struct {
	// Author is the Store of the task that did the work, and N counts the layers that it has handed over.
	Author string
	N      int
}

// layer is the work that leads from one snapshot to another. Both are in the Store that lists it.
type layer struct {
	Key      layerKey
	AuthorID string
	From, To string
	// Before has each file that the layer changes, as the author found it.
	Before map[string]savedFile
	// IsNearest marks the task's own layers, and those of the nearest tasks before it that had any.
	IsNearest bool
}

// planState is the part of the state that only a task in a plan has.
type planState struct {
	// HasLayers says that the Store has a list of layers. That list only grows.
	HasLayers bool `json:"has_layers,omitempty"`
	// InApplied has the places in that list of the layers that Applied holds, in order.
	InApplied []int `json:"in_applied,omitempty"`
	// Inherited is a snapshot with the work of the tasks before this one, and none of its own.
	Inherited string `json:"inherited,omitempty"`
	// Covered is a snapshot with no work but the layers and the first CoveredApplies merges.
	Covered        string `json:"covered,omitempty"`
	CoveredApplies int    `json:"covered_applies,omitempty"`
}

func (st *state) appliedHolds(place int) bool {
	_, found := slices.BinarySearch(st.InApplied, place)
	return found
}

// forgetApplied counts all of the work as unapplied.
func (st *state) forgetApplied() {
	st.Applied = st.Base
	st.Applies = nil
	st.InApplied = nil
	st.dropStaleCover()
}

func (st *state) dropStaleCover() {
	if len(st.Applies) < st.CoveredApplies {
		st.Covered = ""
		st.CoveredApplies = 0
	}
}

// forgetLayersOf goes with the reversal of a merge, once Applies lacks it.
func (st *state) forgetLayersOf(undone merged) {
	st.InApplied = slices.DeleteFunc(st.InApplied, func(place int) bool {
		_, brought := slices.BinarySearch(undone.Brought, place)
		return brought || undone.First
	})
	st.dropStaleCover()
}

// ownBase is the snapshot from which the task's own work is measured.
func (st *state) ownBase() string {
	if st.Inherited != "" {
		return st.Inherited
	}
	return st.Base
}

func (s Space) readLayers(st *state) (layers []layer, err error) {
	if !st.HasLayers {
		return nil, nil
	}
	err = readGob(s.path(layersFile), &layers)
	return layers, err
}

// alignApplied makes Applied hold the layers that the caller has, and no others.
func (s Space) alignApplied(ctx context.Context, st *state) error {
	layers, err := s.readLayers(st)
	if err != nil || len(layers) == 0 {
		return err
	}
	if s.isPlainlyBackedOut(st) {
		st.forgetApplied()
	}
	arrivals := s.newArrivals()
	arrivals.states[s.Store] = st // it may know of a back-out that is not saved
	var arrived, gained, lost []int
	for place, l := range layers {
		hasArrived := arrivals.hasArrived(l.Key, st.appliedHolds(place))
		if hasArrived {
			arrived = append(arrived, place)
		}
		switch {
		case hasArrived && !st.appliedHolds(place):
			gained = append(gained, place)
		case !hasArrived && st.appliedHolds(place):
			lost = append(lost, place)
		}
	}
	tree, err := s.withoutLayers(ctx, st, st.Applied, joinLayers(layers, lost))
	if err != nil {
		return err
	}
	tree, err = s.withLayers(ctx, st, tree, joinLayers(layers, gained))
	if err != nil {
		return err
	}
	st.Applied = tree
	st.InApplied = arrived
	return nil
}

// broughtByOthers is Base with the layers that other tasks have brought to the caller.
func (s Space) broughtByOthers(ctx context.Context, st *state) (string, error) {
	layers, err := s.readLayers(st)
	if err != nil {
		return "", err
	}
	arrivals := s.newArrivals()
	arrivals.states[s.Store] = new(state) // its own merges do not count
	places := slices.DeleteFunc(slices.Clone(st.InApplied), func(place int) bool {
		_, found := arrivals.bringer(layers[place].Key)
		return !found
	})
	return s.withLayers(ctx, st, st.Base, joinLayers(layers, places))
}

// joinLayers picks some layers, and joins each to the one that it continues, so that a long chain costs one merge.
func joinLayers(layers []layer, places []int) (joined []layer) {
	for _, place := range places {
		last := len(joined) - 1
		if last >= 0 && joined[last].To == layers[place].From {
			joined[last].To = layers[place].To
		} else {
			joined = append(joined, layers[place])
		}
	}
	return joined
}

// withLayers leaves a file that conflicts as it is, so that a later merge still sees that part of the layer as work.
func (s Space) withLayers(ctx context.Context, st *state, tree string, layers []layer) (_ string, err error) {
	for _, l := range layers {
		tree, _, err = s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: l.From, ours: tree, theirs: l.To, oursWins: true})
		if err != nil {
			return "", err
		}
	}
	return tree, nil
}

// withoutLayers puts a file that conflicts back as the layer found it, for the same reason.
func (s Space) withoutLayers(ctx context.Context, st *state, tree string, layers []layer) (_ string, err error) {
	for _, l := range slices.Backward(layers) {
		tree, _, err = s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: l.To, ours: tree, theirs: l.From})
		if err != nil {
			return "", err
		}
	}
	return tree, nil
}

// workInPlan is Work for a task that has layers and a baseline. It looks only at the nearest layers,
// so that listing a long chain stays cheap. An older layer that is missing shows in the tasks that are nearest to it.
func (s Space) workInPlan(st *state) Work {
	layers, err := s.readLayers(st)
	if err != nil || s.isPlainlyBackedOut(st) {
		return WorkUnapplied
	}
	arrivals := s.newArrivals()
	hasOwnLayer := false
	for place, l := range layers {
		if l.IsNearest && !arrivals.hasArrived(l.Key, st.appliedHolds(place)) {
			return WorkUnapplied
		}
		hasOwnLayer = hasOwnLayer || l.Key.Author == s.Store
	}
	switch {
	case st.Last != st.Applied && st.Last != st.Covered:
		return WorkUnapplied
	case hasOwnLayer, len(st.Applies) > 0, st.Last != st.ownBase():
		return WorkApplied
	}
	return WorkNone
}

// baselineInherited takes the inherited layers out of a new baseline, and leaves what the setup made.
func (s Space) baselineInherited(ctx context.Context, st *state) error {
	if st.Inherited == "" {
		return nil
	}
	base, err := s.withoutLayers(ctx, st, st.Last, []layer{{From: st.Copied, To: st.Inherited}})
	if err != nil {
		return err
	}
	st.Base = base
	st.Applied = base
	st.Prepared = base
	st.Inherited = st.Last
	st.Covered = st.Last
	return nil
}

// filesLosingInheritedWork names the files in which the task has dropped all that the tasks before it did.
func (s Space) filesLosingInheritedWork(ctx context.Context, st *state) ([]string, error) {
	if st.Inherited == "" || st.Applied == st.Last && !s.lacksLayers(st) {
		return nil, nil
	}
	g := s.snapshotGit(st)
	own, err := g.edits(ctx, st.Inherited, st.Last)
	if err != nil || len(own) == 0 {
		return nil, err
	}
	inherited, err := g.editsByPath(ctx, st.Base, st.Inherited)
	return pathsReversing(own, inherited), err
}

// discardedAuthors names the tasks that were discarded after they had handed over work which Apply is about to bring.
func (s Space) discardedAuthors(st *state) (taskIDs []string) {
	layers, _ := s.readLayers(st) // Apply itself fails without them
	for place, l := range layers {
		if !st.appliedHolds(place) && (Space{Store: l.Key.Author}).IsDiscarded() {
			taskIDs = append(taskIDs, l.AuthorID)
		}
	}
	return taskIDs
}

// withoutInherited drops the files that the tasks before this one changed.
func (s Space) withoutInherited(st *state, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	layers, _ := s.readLayers(st) // without them, the caller gets a warning too many
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(layers, func(l layer) bool {
			_, changes := l.Before[name]
			return changes && l.Key.Author != s.Store
		})
	})
}

// Shown collects the work that a series of patches holds, so that no later patch of a plan repeats it.
type Shown struct{ layers map[layerKey]bool }

// skipShown returns a patch's starting snapshot with the layers that earlier patches had.
func (s Space) skipShown(ctx context.Context, st *state, from string, shown *Shown) (string, error) {
	layers, err := s.readLayers(st)
	if err != nil || shown == nil {
		return from, err
	}
	if shown.layers == nil {
		shown.layers = map[layerKey]bool{}
	}
	var repeated []int
	for place, l := range layers {
		isInPatch := from != st.Applied || !st.appliedHolds(place)
		if isInPatch && shown.layers[l.Key] {
			repeated = append(repeated, place)
		}
		shown.layers[l.Key] = true
	}
	return s.withLayers(ctx, st, from, joinLayers(layers, repeated))
}

// guessApplied stands in for alignApplied where no snapshot can be written.
func (s Space) guessApplied(st *state) {
	layers, err := s.readLayers(st)
	if err != nil || len(layers) == 0 {
		return
	}
	arrivals := s.newArrivals()
	for place, l := range layers {
		hasArrived := arrivals.hasArrived(l.Key, st.appliedHolds(place))
		switch {
		case hasArrived && !st.appliedHolds(place) && st.Applied == l.From:
			st.Applied = l.To
		case !hasArrived && st.appliedHolds(place):
			st.Applied = st.Base
			return
		}
	}
}
