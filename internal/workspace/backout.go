package workspace

import (
	"context"
	"maps"
	"slices"
)

// findUnapplied takes a snapshot of the copy, and looks at the caller's files. If the caller has backed out all
// the applied work by hand, st counts it as unapplied. If only some, the result names the files that lack it.
//
// The finding is not saved, since the work may come back by itself, as after git stash pop.
func (s Space) findUnapplied(ctx context.Context, st *state) (removed []string, err error) {
	if err := s.snapshot(ctx, st); err != nil {
		return nil, err
	}
	if err := s.alignApplied(ctx, st); err != nil {
		return nil, err
	}
	if st.Applied == st.Base || s.checkOrigin(st) != nil {
		return nil, nil
	}
	fromOthers, err := s.broughtByOthers(ctx, st)
	if err != nil {
		return nil, err
	}
	removed, isAll, err := s.findRemoved(ctx, st, st.Base)
	switch {
	case err != nil:
		return nil, err
	case isAll:
		st.forgetApplied()
		return nil, nil
	case fromOthers == st.Base:
		return removed, nil
	case len(st.Applies) == 0:
		return nil, nil
	}
	// What this task's own merges brought may be gone, while the rest of its plan stays.
	removed, isAll, err = s.findRemoved(ctx, st, fromOthers)
	if err != nil || !isAll {
		return removed, err
	}
	st.forgetApplied()
	return nil, s.alignApplied(ctx, st)
}

// findRemoved names the files from which the caller has removed the work that leads from a snapshot to Applied.
func (s Space) findRemoved(ctx context.Context, st *state, without string) (removed []string, isAll bool, err error) {
	removed, someStays, err := s.findBackedOut(ctx, st, without)
	removed = s.withoutRevertedByPlan(st, removed)
	return removed, !someStays && len(removed) > 0, err
}

// findBackedOut plans to take the applied work back. Where that would change nothing, the work is gone already.
func (s Space) findBackedOut(ctx context.Context, st *state, without string) (removed []string, someStays bool, err error) {
	g := s.snapshotGit(st)
	edits, _, err := g.diffTrees(ctx, st.Applied, without)
	if err != nil {
		return nil, false, err
	}
	originals, err := s.originals(st)
	if err != nil {
		return nil, false, err
	}
	recordsAreWhole := len(st.Applies) > 0 && (st.Applies[0].First || without != st.Base)
	m, err := s.mergeFromSnapshot(ctx, st, edits, false)
	if err != nil {
		return nil, false, err
	}
	p, err := s.plan(ctx, st, m)
	if err != nil {
		return nil, false, err
	}
	// git checkout and git stash take a file further back, past the caller's own uncommitted edits.
	var uncommitted map[string]edit
	if len(st.Starts) > 0 && len(p.outcome().Conflicts) > 0 {
		uncommitted, err = g.editsByPath(ctx, st.Starts[len(st.Starts)-1].Head, st.Base)
		if err != nil {
			return nil, false, err
		}
	}
	for _, a := range p.actions {
		current := p.current[a.Path]
		dirty, wasDirty := uncommitted[a.Path]
		lacksWork := !a.writes() && !a.conflicts()
		isCommitted := a.conflicts() && wasDirty && current.blob == dirty.before
		_, wasWritten := originals[a.Path]
		switch {
		case lacksWork || isCommitted || p.isOriginal(a.Path, originals):
			removed = append(removed, a.Path)
		// A file that the caller had already changed as the task did is no sign that the apply stands.
		case wasWritten || !recordsAreWhole:
			someStays = true
		}
	}
	return removed, someStays, nil
}

// isPlainlyBackedOut reports whether every file that Apply wrote is again, byte for byte, what it was before.
// It is cheap enough for a list, and so misses a back-out that came with other changes, which findBackedOut sees.
func (s Space) isPlainlyBackedOut(st *state) bool {
	recordsAreWhole := len(st.Applies) > 0 && (st.Applies[0].First || st.HasLayers)
	if !st.hasCopy() || st.Discarded || !recordsAreWhole || s.checkOrigin(st) != nil {
		return false
	}
	originals, err := s.originals(st)
	if err != nil || len(originals) == 0 {
		return false
	}
	files := newFolder(st.Origin)
	for name, original := range originals {
		info, err := files.stat(name)
		if err != nil {
			return false
		}
		var current blob
		if isFile(info) {
			current, err = hashVerbatim(under(st.Origin, name), info)
		}
		if err != nil || current != original.blob() {
			return false
		}
	}
	return len(s.withoutRevertedByPlan(st, slices.Collect(maps.Keys(originals)))) > 0
}

// originals has each file that an Apply wrote, as the caller had it before the first that did.
func (s Space) originals(st *state) (map[string]savedFile, error) {
	originals := map[string]savedFile{}
	for _, applied := range slices.Backward(st.Applies) {
		m, err := s.readManifest(applied.Record)
		if err != nil {
			return nil, err
		}
		for name := range m.New {
			originals[name] = savedFile{}
		}
		maps.Copy(originals, m.Old)
	}
	return originals, nil
}

func (p *plan) isOriginal(name string, originals map[string]savedFile) bool {
	original, written := originals[name]
	current, present := p.current[name]
	if !written || !present {
		return written && original.blob().absent()
	}
	b, err := hashVerbatim(under(p.target, name), current.info)
	return err == nil && b == original.blob()
}
