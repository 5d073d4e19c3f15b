package workspace

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An arrival is a file in the Store of a layer's author, which says that some task's merge concerns that layer.
// It is written before the merge, and counts only while that task's state lists the merge. The one write that
// ends a merge or an undo therefore decides for every task of the plan, and no kill can leave two in disagreement.
type arrival struct {
	// Store and TaskID are those of the task that was applied. The file's name is the merge's Token.
	Store, TaskID string
	// Brings is false if the caller had the layer before.
	Brings bool
	// Reverted names the layer's files that later work of the plan puts back as they were.
	Reverted []string
}

// finalSuffix marks an arrival whose merge can no longer be undone, since its task was removed.
const finalSuffix = ".final"

func (k layerKey) arrivalsDir() string {
	return filepath.Join(k.Author, arrivalsDir, strconv.Itoa(k.N))
}

// arrivals answers several questions, and reads each applied task's state once.
type arrivals struct {
	asker     Space
	states    map[string]*state
	backedOut map[string]bool
}

func (s Space) newArrivals() *arrivals {
	return &arrivals{asker: s, states: map[string]*state{}, backedOut: map[string]bool{}}
}

// standing returns a layer's arrivals whose merges were made and not undone.
func (a *arrivals) standing(key layerKey) (found []arrival) {
	for _, name := range namesIn(key.arrivalsDir()) {
		token, isFinal := strings.CutSuffix(name, finalSuffix)
		var next arrival
		if readGob(filepath.Join(key.arrivalsDir(), name), &next) != nil || next.Store == "" {
			continue
		}
		if isFinal || slices.ContainsFunc(a.stateOf(next.Store).Applies, func(m merged) bool { return m.Token == token }) {
			found = append(found, next)
		}
	}
	return found
}

// stateOf takes a state that cannot be read for an empty one, so that in doubt a layer is unapplied.
func (a *arrivals) stateOf(store string) *state {
	if a.states[store] == nil {
		st, err := Space{Store: store}.load()
		if err != nil {
			st = new(state)
		}
		a.states[store] = st
	}
	return a.states[store]
}

// bringer names the task whose Apply put a layer in the caller's files, if it is there.
func (a *arrivals) bringer(key layerKey) (taskID string, found bool) {
	for _, candidate := range a.standing(key) {
		if candidate.Brings && !a.isBackedOut(candidate.Store) {
			return candidate.TaskID, true
		}
	}
	return "", false
}

func (a *arrivals) isBackedOut(store string) bool {
	backedOut, known := a.backedOut[store]
	if !known {
		applied := a.asker
		applied.Store = store
		backedOut = applied.isPlainlyBackedOut(a.stateOf(store))
		a.backedOut[store] = backedOut
	}
	return backedOut
}

// hasArrived reports whether the caller has a layer. If its author's Store is gone, what was last known holds.
func (a *arrivals) hasArrived(key layerKey, lastKnown bool) bool {
	_, found := a.bringer(key)
	return found || lastKnown && !exists(filepath.Join(key.Author, stateFile))
}

// announcement is what a merge is about to do with a task's layers.
type announcement struct {
	token   string
	brought []int
	// inApplied is the state's InApplied after the merge.
	inApplied []int
}

// announce writes the arrivals of a merge that ends in the newest snapshot, but for the files in unmade.
func (s Space) announce(ctx context.Context, st *state, unmade map[string]blob) (announcement, error) {
	layers, err := s.readLayers(st)
	if err != nil || len(layers) == 0 {
		return announcement{}, err
	}
	files, err := s.snapshotGit(st).editsByPath(ctx, emptyTree(st.Last), st.Last)
	if err != nil {
		return announcement{}, err
	}
	made := announcement{token: rand.Text()}
	arrivals := s.newArrivals()
	for place, l := range layers {
		next := arrival{Store: s.Store, TaskID: s.TaskID, Brings: !st.appliedHolds(place)}
		for name, before := range l.Before {
			if _, isLeftOut := unmade[name]; isLeftOut {
				next.Brings = false
			} else if files[name].after == before.blob() {
				next.Reverted = append(next.Reverted, name)
			}
		}
		if next.Brings {
			made.brought = append(made.brought, place)
			if err := arrivals.saveBackOuts(ctx, l.Key); err != nil {
				return announcement{}, err
			}
		}
		if err := writeArrival(l.Key, made.token, next); err != nil {
			return announcement{}, err
		}
		made.inApplied = append(made.inApplied, place)
	}
	return made, nil
}

// saveBackOuts goes before a layer is brought again. A task that brought it before, and was backed out by hand,
// would otherwise pass for applied once its files have changed. Only the holder of the lock on the caller's files
// for writing takes a second Store's lock, so two tasks cannot wait for each other.
func (a *arrivals) saveBackOuts(ctx context.Context, key layerKey) error {
	for _, earlier := range a.standing(key) {
		if earlier.Store == a.asker.Store || !a.isBackedOut(earlier.Store) {
			continue
		}
		// It has layers, so its mark stays as it is.
		other := Space{Store: earlier.Store, Timing: a.asker.Timing}
		err := other.withStore(ctx, func(st *state) error {
			st.forgetApplied()
			a.states[earlier.Store] = st
			return other.save(st)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func writeArrival(key layerKey, token string, news arrival) error {
	saysNothing := !news.Brings && len(news.Reverted) == 0
	if saysNothing || !exists(filepath.Join(key.Author, stateFile)) {
		return nil
	}
	if err := os.MkdirAll(key.arrivalsDir(), 0o700); err != nil {
		return err
	}
	return writeGob(filepath.Join(key.arrivalsDir(), token), news)
}

// lacksLayers reports whether Applied lacks a layer. Even a merge that writes no file has to bring it.
func (s Space) lacksLayers(st *state) bool {
	layers, err := s.readLayers(st)
	return err != nil || len(st.InApplied) < len(layers)
}

// withoutRevertedByPlan drops the files that lack the task's work because a later task took it out, and not the caller.
func (s Space) withoutRevertedByPlan(st *state, names []string) []string {
	layers, err := s.readLayers(st)
	if err != nil || len(names) == 0 {
		return names
	}
	arrivals := s.newArrivals()
	reverted := map[string]bool{}
	for _, l := range layers {
		for _, standing := range arrivals.standing(l.Key) {
			for _, name := range standing.Reverted {
				reverted[name] = reverted[name] || standing.Store != s.Store
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return reverted[name] })
}

// BroughtBy names the task whose Apply brought the newest work that this one has handed over. It starts no process.
func (s Space) BroughtBy() (taskID string, found bool) {
	var layers []layer
	_ = readGob(s.path(layersFile), &layers) // without its layers, no task is known
	arrivals := s.newArrivals()
	for _, l := range slices.Backward(layers) {
		if l.Key.Author != s.Store {
			continue
		}
		if taskID, found := arrivals.bringer(l.Key); found {
			return taskID, true
		}
	}
	return "", false
}

// refuseUndoOfAnother is for a task with no merge of its own.
func (s Space) refuseUndoOfAnother() error {
	if taskID, found := s.BroughtBy(); found {
		return failure("planwork.applied_by_other", "other", taskID)
	}
	return nil
}

// makeArrivalsFinal goes before the state is removed. It only renames, so it works on a full disk.
// An arrival that it misses leaves a layer unapplied, which loses nothing.
func (s Space) makeArrivalsFinal(st *state) {
	layers, err := s.readLayers(st)
	if err != nil || len(layers) == 0 || s.isPlainlyBackedOut(st) {
		return
	}
	for _, l := range layers {
		for _, m := range st.Applies {
			if m.Token != "" {
				file := filepath.Join(l.Key.arrivalsDir(), m.Token)
				_ = os.Rename(file, file+finalSuffix)
			}
		}
	}
}
