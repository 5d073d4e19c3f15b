package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// CreateAfter makes the copy of a task that comes after others: the caller's current files, and on top of them the
// parents' unapplied work. Each parent must have a copy of the same checkout, with no round running. Work that
// conflicts is a fault of kind dependency, and leaves no copy. Until the first baseline, a new call makes the copy afresh.
func (s Space) CreateAfter(ctx context.Context, parents []Space) (notes []api.Message, err error) {
	if s.Begun() {
		return nil, asFault(&fs.PathError{Op: "create", Path: s.Root(), Err: fs.ErrExist})
	}
	if err := s.removeUnfinishedCopy(); err != nil {
		return nil, asFault(err)
	}
	var lacking absences
	if err := s.createAfter(ctx, parents, &lacking); err != nil {
		_ = s.removeUnfinishedCopy() // the next call tries again
		return nil, asFault(err)
	}
	return lacking.notes(), nil
}

// CheckCopyable fails where CreateAfter is sure to, so that a start can be refused before its task waits.
func (s Space) CheckCopyable(ctx context.Context) error {
	origin := s.Origin()
	if _, ok := findRepo(origin); !ok {
		return failure("workspace.not_a_repo", "dir", s.Dir)
	}
	_, err := s.callersHead(ctx, origin)
	return asFault(err)
}

// removeUnfinishedCopy leaves the Store's folder, in which others keep files of the task's.
func (s Space) removeUnfinishedCopy() error {
	st, err := s.load()
	if err != nil {
		return err
	}
	if err := removeAll(s.holder(st)); err != nil {
		return err
	}
	for _, name := range []string{objectsDir, indexFile, indexFile + ".lock", includedFile, refsFile, layersFile, recordsDir, stateFile} {
		if err := removeAll(s.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// offer is a layer as one parent hands it over.
type offer struct {
	layer
	parentID string
}

// createAfter holds the lock on the caller's files throughout, so that no Apply moves a layer from a parent to those files unseen.
func (s Space) createAfter(ctx context.Context, parents []Space, lacking *absences) error {
	st, r, unlock, err := s.lockForCopying(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	o, err := s.copyLockedCaller(ctx, st, r, lacking)
	if err != nil {
		return err
	}
	var offers []offer
	for _, parent := range parents {
		layers, err := parent.handOver(ctx, s)
		if err != nil {
			return err
		}
		for _, l := range layers {
			offers = append(offers, offer{layer: l, parentID: parent.TaskID})
		}
	}
	if len(offers) == 0 {
		return nil
	}
	return s.locked(ctx, noAccess, func(st *state) error {
		if err := s.inherit(ctx, st, o.source, offers); err != nil {
			return err
		}
		return s.save(st)
	})
}

// handOver returns all the unapplied work as layers, and gives the heir their objects. It needs the lock on the caller's files.
func (s Space) handOver(ctx context.Context, heir Space) (handed []layer, err error) {
	err = s.locked(ctx, noAccess, func(st *state) error {
		if !st.Begun {
			return nil
		}
		if s.reachable(st) != nil {
			return s.checkNothingLost(st)
		}
		if _, err := s.findUnapplied(ctx, st); err != nil {
			return err
		}
		takenBack, err := s.filesTakenBack(ctx, st)
		if err != nil {
			return err
		}
		if len(takenBack) > 0 {
			return api.Fail(api.KindDependency, "planwork.parent_takes_back", "parent", s.TaskID, "paths", firstFew(takenBack))
		}
		handed, err = s.unappliedLayers(ctx, st)
		if err != nil || len(handed) == 0 {
			return err
		}
		if err := s.noteHeir(heir); err != nil {
			return err
		}
		return linkObjects(ctx, s.path(objectsDir), heir.path(objectsDir))
	})
	return handed, err
}

// checkNothingLost is for a parent whose copy has been deleted.
func (s Space) checkNothingLost(st *state) error {
	if !s.hadUnappliedWork(st) {
		return nil
	}
	return api.Fail(api.KindDependency, "planwork.parent_copy_gone", "parent", s.TaskID, "path", s.root(st))
}

// unappliedLayers leads from Applied to Last, one layer after another. Work that is in no layer yet becomes one.
func (s Space) unappliedLayers(ctx context.Context, st *state) (unapplied []layer, err error) {
	layers, err := s.readLayers(st)
	if err != nil {
		return nil, err
	}
	tree := st.Applied
	for place, l := range layers {
		if st.appliedHolds(place) {
			continue
		}
		next, err := s.withLayers(ctx, st, tree, []layer{l})
		if err != nil {
			return nil, err
		}
		l.From = tree
		l.To = next
		unapplied = append(unapplied, l)
		tree = next
	}
	if tree != st.Last {
		own, err := s.addOwnLayer(ctx, st, layers, tree)
		if err != nil {
			return nil, err
		}
		unapplied = append(unapplied, own)
	}
	isOwn := func(l layer) bool { return l.Key.Author == s.Store }
	if slices.ContainsFunc(unapplied, isOwn) {
		for i, l := range unapplied {
			unapplied[i].IsNearest = isOwn(l)
		}
	}
	return unapplied, nil
}

func (s Space) addOwnLayer(ctx context.Context, st *state, layers []layer, from string) (layer, error) {
	edits, err := s.snapshotGit(st).editsByPath(ctx, from, st.Last)
	if err != nil {
		return layer{}, err
	}
	own := layer{Key: layerKey{Author: s.Store, N: len(layers)}, AuthorID: s.TaskID, From: from, To: st.Last, Before: map[string]savedFile{}, IsNearest: true}
	for name, e := range edits {
		own.Before[name] = savedFile{Mode: e.before.mode, ID: e.before.id}
	}
	if err := writeGob(s.path(layersFile), append(layers, own)); err != nil {
		return layer{}, err
	}
	// What findUnapplied has found is not saved.
	stored, err := s.load()
	if err != nil {
		return layer{}, err
	}
	stored.HasLayers = true
	stored.Covered = st.Last
	stored.CoveredApplies = len(st.Applies)
	return own, s.save(stored)
}

func (s Space) noteHeir(heir Space) error {
	if err := os.MkdirAll(s.path(heirsDir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.path(heirsDir), heir.TaskID), nil, 0o600)
}

// Heirs names the tasks whose copies began with this task's work. They ask its Store what the caller has of that work.
func (s Space) Heirs() (taskIDs []string) { return namesIn(s.path(heirsDir)) }

// inherit puts the offered layers in a new copy, each once.
func (s Space) inherit(ctx context.Context, st *state, src *source, offers []offer) error {
	layers, err := s.stack(ctx, st, offers)
	if err != nil {
		return err
	}
	inherited := layers[len(layers)-1].To
	edits, _, err := s.snapshotGit(st).diffTrees(ctx, st.Copied, inherited)
	if err != nil {
		return err
	}
	m, err := s.mergeFromSnapshot(ctx, st, edits, true)
	if err != nil {
		return err
	}
	p, err := s.plan(ctx, st, m)
	if err != nil {
		return err
	}
	// No snapshot has the ignored files that the copy was given, and one of those may be in the way.
	if conflicts := p.outcome().Conflicts; len(conflicts) > 0 {
		return api.Fail(api.KindDependency, "planwork.parent_ignored_clash", "paths", firstFew(conflicts))
	}
	if err := s.expectNewFiles(ctx, st, p); err != nil {
		return err
	}
	if err := s.carryOut(ctx, st, p, func(string) {}); err != nil {
		return err
	}
	st.Inherited = inherited
	st.HasLayers = true
	if err := writeGob(s.path(layersFile), layers); err != nil {
		return err
	}
	return s.commitInherited(ctx, st, src, edits)
}

// stack merges the offers into the snapshot of the caller's files, one after another.
func (s Space) stack(ctx context.Context, st *state, offers []offer) (layers []layer, err error) {
	tree := st.Copied
	placeByKey := map[layerKey]int{}
	var taken []offer
	for _, o := range offers {
		if place, isTaken := placeByKey[o.Key]; isTaken {
			layers[place].IsNearest = layers[place].IsNearest || o.IsNearest
			continue
		}
		next, conflicts, err := s.mergeLayer(ctx, st, tree, o.layer)
		if err != nil {
			return nil, err
		}
		// Only the caller's edits may follow a renamed file. Another layer's would become a part of this one.
		if len(conflicts) > 0 && len(parentsChanging(taken, conflicts)) == 0 {
			next, conflicts, err = s.followRenames(ctx, st, tree, o.layer, next, conflicts)
			if err != nil {
				return nil, err
			}
		}
		if len(conflicts) > 0 {
			return nil, conflictOf(o, taken, conflicts)
		}
		l := o.layer
		l.From = tree
		l.To = next
		placeByKey[l.Key] = len(layers)
		layers = append(layers, l)
		taken = append(taken, o)
		tree = next
	}
	return layers, nil
}

// mergeLayer also counts as conflicts the files that git would drop to make room for a folder, or the reverse.
func (s Space) mergeLayer(ctx context.Context, st *state, tree string, l layer) (next string, conflicts []string, err error) {
	if tree == l.From {
		return l.To, nil, nil
	}
	g := s.snapshotGit(st)
	next, conflicts, err = s.mergeTrees(ctx, g, treeMerge{base: l.From, ours: tree, theirs: l.To})
	if err != nil {
		return "", nil, err
	}
	meant, err := g.editsByPath(ctx, l.From, l.To)
	if err != nil {
		return "", nil, err
	}
	made, err := g.editsByPath(ctx, tree, next)
	maps.DeleteFunc(made, func(name string, _ edit) bool {
		_, isMeant := meant[name]
		return isMeant
	})
	return next, sortedSet(slices.AppendSeq(conflicts, maps.Keys(made))), err
}

// followRenames mends the merge of a layer into a tree where the layer renames a file that the tree has edited, as Apply would.
func (s Space) followRenames(ctx context.Context, st *state, tree string, l layer, merged string, conflicts []string) (string, []string, error) {
	g := s.snapshotGit(st)
	theirs, err := g.edits(ctx, l.From, l.To)
	if err != nil {
		return "", nil, err
	}
	ours, err := g.editsByPath(ctx, l.From, tree)
	if err != nil {
		return "", nil, err
	}
	moved := map[string]blob{}
	for _, e := range theirs {
		_, isNameTaken := ours[e.Path]
		if isNameTaken || !slices.Contains(conflicts, e.From) {
			continue
		}
		result, clean, err := s.mergeBlobs(ctx, g, e.before, ours[e.From].after, e.after)
		if err != nil {
			return "", nil, err
		}
		if clean {
			moved[e.Path] = result
			conflicts = slices.DeleteFunc(conflicts, func(name string) bool { return name == e.From })
		}
	}
	merged, err = s.editTree(ctx, g, merged, moved)
	return merged, conflicts, err
}

func conflictOf(o offer, taken []offer, paths []string) error {
	others := slices.DeleteFunc(parentsChanging(taken, paths), func(id string) bool { return id == o.parentID })
	if len(others) == 0 {
		return api.Fail(api.KindDependency, "planwork.parent_conflicts", "parent", o.parentID, "paths", firstFew(paths))
	}
	return api.Fail(api.KindDependency, "planwork.parents_conflict", "parent", o.parentID, "others", strings.Join(others, " "), "paths", firstFew(paths))
}

func parentsChanging(offers []offer, paths []string) (parentIDs []string) {
	for _, o := range offers {
		changesOne := slices.ContainsFunc(paths, func(name string) bool {
			_, changes := o.Before[name]
			return changes
		})
		if changesOne && !slices.Contains(parentIDs, o.parentID) {
			parentIDs = append(parentIDs, o.parentID)
		}
	}
	return parentIDs
}

// commitInherited adds the inherited work to the copy's starting commit, so that the task cannot tidy it away.
func (s Space) commitInherited(ctx context.Context, st *state, src *source, edits []edit) error {
	entries := map[string]blob{}
	for _, e := range edits {
		entries[e.Path] = e.after
	}
	g := s.snapshotGit(st)
	begin := &st.Starts[0]
	tree, err := s.editTree(ctx, g, begin.Commit+"^{tree}", entries)
	if err != nil {
		return err
	}
	begin.Commit, err = g.commit(ctx, tree, "The project's uncommitted files, and the work of earlier tasks", src.head)
	if err != nil {
		return err
	}
	own, _ := s.copyGit(st)
	if err := own.setEntries(ctx, entries); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.root(st), ".git", "HEAD"), []byte(begin.Commit+"\n"), 0o666)
}
