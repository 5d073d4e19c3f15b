package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// Unapplied reports whether Remove would lose work; when in doubt, it would. Besides what Apply would bring, that
// is what the task left on ignored paths, in its stash, or on a branch that the caller lacks, and the
// work of any task that was started in the copy. It needs only Store.
func (s Space) Unapplied(ctx context.Context) bool {
	st, err := s.load()
	switch {
	case err != nil, len(st.Undos) > 0, st.Journal != nil:
		return true
	case st.Discarded:
		return false
	case s.hasGuests():
		return true
	case !st.hasCopy():
		return exists(s.path(holderDir)) || len(st.Rescued) > 0
	case !st.Begun:
		return false
	case !exists(s.root(st)):
		return st.Last != st.Applied // the last snapshot is the only copy
	}
	unapplied := true
	err = s.locked(ctx, reading, func(st *state) (err error) {
		if _, err := s.findUnapplied(ctx, st); err != nil || st.Last != st.Applied {
			return err
		}
		_, unapplied, err = s.leftInCopy(ctx, st)
		return err
	})
	return err != nil || unapplied
}

// Discard deletes the copy and the unapplied work. What was applied can still be undone, until Remove.
// It needs only Store, and is safe to repeat.
func (s Space) Discard(ctx context.Context) error {
	if _, err := s.load(); err != nil || !exists(s.path(stateFile)) {
		return s.Remove(ctx)
	}
	return asFault(s.locked(ctx, s.accessToEntry(), func(st *state) error {
		st.Discarded = st.Discarded || st.hasCopy() || len(st.Undos) > 0
		st.Undos = nil
		if err := s.save(st); err != nil {
			return err
		}
		s.pruneRecords(st)
		if !st.hasCopy() {
			return nil
		}
		if err := s.removeCopy(st); err != nil {
			return err
		}
		for _, name := range []string{objectsDir, indexFile, includedFile, ignoredFile, refsFile} {
			if err := removeAll(s.path(name)); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Remove deletes the copy and the Store. It needs only Store, and is safe to repeat or to call after a failed Create.
func (s Space) Remove(ctx context.Context) error {
	if !filepath.IsAbs(s.Store) {
		return asFault(&fs.PathError{Op: "remove", Path: s.Store, Err: fs.ErrInvalid})
	}
	st, err := s.load()
	if err != nil || !exists(s.path(stateFile)) {
		err = s.removeCopy(new(state))
	} else {
		err = s.removeLocked(ctx, st)
	}
	if err != nil {
		return asFault(err)
	}
	_ = os.Remove(s.Mark) // most tasks have none
	return asFault(removeAll(s.Store))
}

// removeLocked leaves no state, so an operation that was waiting for the lock finds the copy gone.
// It writes nothing, so that it works on a full disk.
func (s Space) removeLocked(ctx context.Context, layout *state) error {
	unlock, err := s.lockCaller(ctx, layout, s.accessToEntry())
	if err != nil {
		return err
	}
	defer unlock()
	return s.withStore(ctx, func(st *state) error {
		s.makeArrivalsFinal(st)
		if err := s.removeCopy(st); err != nil {
			return err
		}
		return os.RemoveAll(s.path(stateFile))
	})
}

// removeCopy takes a linked worktree's entry first, as only the Store says where it is.
func (s Space) removeCopy(st *state) error {
	for _, common := range s.repositoriesWithEntry(st) {
		if err := s.removeEntry(common); err != nil {
			return err
		}
	}
	return removeAll(s.holder(st))
}
