package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// Unapplied reports whether removing the worktree would lose work; when in doubt,
// it would. It needs only Store.
func (s Space) Unapplied(ctx context.Context) bool {
	st, err := s.load()
	switch {
	case err != nil:
		return true
	case !st.hasCopy():
		return exists(s.path(worktreeDir))
	case !st.Begun:
		return false
	case !exists(s.root(st)):
		return st.Last != st.Applied // the last snapshot is the only copy
	}
	differs := true
	err = s.locked(ctx, func(st *state) error {
		err := s.snapshot(ctx, st)
		differs = st.Last != st.Applied
		return err
	})
	return err != nil || differs
}

// Remove deletes the Store and its worktree's entry in the user's repository. It
// needs only Store, and is safe to repeat or to call after a failed Create.
func (s Space) Remove(ctx context.Context) error {
	if !filepath.IsAbs(s.Store) {
		return asFault(&fs.PathError{Op: "remove", Path: s.Store, Err: fs.ErrInvalid})
	}
	// The entry goes first, as only the Store says where it is.
	for _, common := range s.repositories() {
		if err := s.removeEntry(ctx, common); err != nil {
			return asFault(err)
		}
	}
	return asFault(removeAll(s.Store))
}

// repositories lists the git directories that may hold our entry. The worktree's
// own pointer serves when the state is damaged, or after git worktree repair.
func (s Space) repositories() []string {
	var commons []string
	if st, err := s.load(); err == nil && st.hasCopy() && exists(st.Common) {
		commons = append(commons, st.Common)
	}
	roots, _ := os.ReadDir(s.path(worktreeDir)) // there is none in place
	for _, root := range roots {
		if r, ok := findRepo(filepath.Join(s.path(worktreeDir), root.Name())); ok && r.own != r.common {
			commons = append(commons, r.common)
		}
	}
	return commons
}

func (s Space) removeEntry(ctx context.Context, common string) error {
	unlock, err := s.lockRepo(ctx, common)
	if err != nil {
		return err
	}
	defer unlock()
	entry := s.findEntry(common)
	if entry == "" {
		return nil
	}
	if err := removeAll(entry); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(entry)) // as git does; it fails while there are others
	return nil
}

// entry is the worktree's folder in the user's git directory, if it has one.
func (s Space) entry(st *state) string {
	if !st.hasCopy() {
		return ""
	}
	if r, ok := findRepo(s.root(st)); ok && s.owns(r.own) {
		return r.own
	}
	return s.findEntry(st.Common)
}

func (s Space) findEntry(common string) string {
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, e := range entries {
		if entry := filepath.Join(common, "worktrees", e.Name()); s.owns(entry) {
			return entry
		}
	}
	return ""
}

// owns goes by where an entry points, since git reuses their names.
func (s Space) owns(entry string) bool {
	dotGit, ok := readPointer(filepath.Join(entry, "gitdir"), "")
	holder := filepath.Dir(filepath.Dir(dotGit))
	return ok && filepath.Base(holder) == worktreeDir && sameFile(filepath.Dir(holder), s.Store)
}

// removeAll also removes read-only folders, which some package managers make.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	// Whatever cannot be opened up here is reported by the second attempt.
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}
