package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"de-run/internal/api"
)

// A merge writes in this order, and a kill after any step is safe:
//
//  1. Its record, in the Store.
//  2. The staging folder, in the target, with a file that names the Store. Any task's next operation finds it there.
//  3. The journal, in the state.
//  4. The target's files, each by one rename.
//  5. The new state, without the journal. From here on the merge counts as done.
//  6. The staging folder goes.
//
// A state with a journal is rolled back by reversing the record, which leaves alone the files that were not reached.
const (
	stagingDir = ".de-run-apply"
	ownerFile  = "owner"
)

// journal names the record of a merge that has begun to write files.
type journal struct {
	Record   string `json:"record"`
	IntoCopy bool   `json:"into_copy,omitempty"`
}

// rescue names the files that a rollback left alone, as they had been edited since. The record has what they were before.
type rescue struct {
	Record string   `json:"record"`
	Paths  []string `json:"paths"`
}

// carryOut writes the plan's files and saves the state as commit changes it, or does neither.
// Once it has begun to write, it goes on although ctx is cancelled.
func (s Space) carryOut(ctx context.Context, st *state, p *plan, commit func(record string)) error {
	record, err := s.saveRecord(p)
	if err != nil {
		return api.AsFault(err, api.KindWorkspace, "workspace.apply_failed")
	}
	w := s.newWriter(st, p)
	if slices.ContainsFunc(p.actions, fileAction.writes) {
		err = w.makeStaging()
		if err == nil {
			st.Journal = &journal{Record: record, IntoCopy: p.intoCopy}
			err = s.saveStep(st)
		}
		if err == nil {
			err = w.write()
		}
	}
	if err == nil {
		st.Journal = nil
		commit(record)
		err = s.saveStep(st)
	}
	if err != nil {
		return s.abandon(ctx, w, record, err)
	}
	s.step()
	w.removeStaging()
	s.pruneRecords(st)
	return nil
}

// RollBackKilledMerge leaves the caller's files with no merge half done, whichever task's it was. Every merge
// and snapshot does this by itself, so only someone who is about to read those files by other means needs it.
func (s Space) RollBackKilledMerge(ctx context.Context) error {
	st, err := s.load()
	if err != nil {
		return asFault(err)
	}
	unlock, err := s.lockCaller(ctx, st, reading)
	if err != nil {
		return asFault(err)
	}
	unlock()
	return nil
}

func (s Space) step() {
	if s.beforeWrite != nil {
		s.beforeWrite()
	}
}

func (s Space) saveStep(st *state) error {
	s.step()
	return s.save(st)
}

// abandon rolls back a merge that failed, from the state as it is stored.
func (s Space) abandon(ctx context.Context, w *writer, record string, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timing.Cleanup)
	defer cancel()
	st, err := s.load()
	if err == nil && st.Journal != nil {
		err = s.rollBack(ctx, st, w.written)
	}
	if err != nil {
		return failure("workspace.apply_torn", "cause", cause, "path", filepath.Join(s.recordDir(record), oldFilesDir))
	}
	w.removeStaging()
	return api.AsFault(cause, api.KindWorkspace, "workspace.apply_failed")
}

// rollBack reverses the journal's merge, in the written files if those are known, else in all. A kill does it no harm.
func (s Space) rollBack(ctx context.Context, st *state, written map[string]bool) error {
	j := st.Journal
	m, err := s.readManifest(j.Record)
	if err != nil {
		return err
	}
	edits := m.reversed()
	if written != nil {
		edits = slices.DeleteFunc(edits, func(e edit) bool { return !written[e.Path] })
	}
	p, err := s.plan(ctx, st, merge{edits: edits, versions: recordVersions{dir: s.recordDir(j.Record)}, intoCopy: j.IntoCopy})
	if err != nil {
		return err
	}
	p.oldDirs = m.OldDirs
	for i, a := range p.actions {
		p.actions[i].unmarkable = a.conflicts()
	}
	w := s.newWriter(st, p)
	if err := w.makeStaging(); err != nil {
		return err
	}
	if err := w.write(); err != nil {
		return err
	}
	if edited := p.outcome().Conflicts; len(edited) > 0 {
		st.Rescued = append(st.Rescued, rescue{Record: j.Record, Paths: edited})
	}
	st.Journal = nil
	if err := s.saveStep(st); err != nil {
		return err
	}
	w.removeStaging()
	s.pruneRecords(st)
	return nil
}

// stagingPlaces lists where a merge for this Dir, or for one above it, may stage its files.
func stagingPlaces(st *state) []string {
	places := []string{filepath.Join(st.Origin, stagingDir)}
	if st.Sub != "." {
		for dir := range parents(st.Sub + "/") {
			places = append(places, filepath.Join(under(st.Origin, dir), stagingDir))
		}
	}
	return places
}

func (st *state) isWritingToCaller() bool { return st.Journal != nil && !st.Journal.IntoCopy }

// mergeWasKilled needs the lock on the caller's files, under which no live merge can be found.
func (s Space) mergeWasKilled(st *state) bool {
	return st.isWritingToCaller() && exists(st.Origin) || slices.ContainsFunc(stagingPlaces(st), exists)
}

// recoverCaller rolls back what any task's killed merge has written in the caller's files.
func (s Space) recoverCaller(ctx context.Context, st *state) error {
	stores := []string{s.Store} // its staging folder may have been cleaned away
	for _, staging := range stagingPlaces(st) {
		if store, ok := readPointer(filepath.Join(staging, ownerFile), ""); ok {
			stores = append(stores, store)
		}
	}
	for _, store := range stores {
		owner := s
		owner.Store = store
		if theirs, err := owner.load(); err != nil || !theirs.isWritingToCaller() || !sameFile(theirs.Origin, st.Origin) {
			continue
		}
		err := owner.withStore(ctx, func(theirs *state) error {
			return owner.withScratch(func() error { return owner.rollBack(ctx, theirs, nil) })
		})
		if err != nil {
			return err
		}
	}
	for _, staging := range stagingPlaces(st) {
		if err := os.RemoveAll(staging); err != nil {
			return err
		}
	}
	return nil
}
