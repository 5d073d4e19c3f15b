package workspace

import (
	"os"
	"path/filepath"
)

// In format 1 a copy is a linked worktree of the caller's repository, which has an entry for it.

// accessToEntry is the access for an operation that may remove the entry: git fails on reading one that is half gone.
func (s Space) accessToEntry() access {
	if st, err := s.load(); err == nil && st.isLinkedWorktree() {
		return writing
	}
	return reading
}

// repositoriesWithEntry lists the git directories that may hold the entry. The worktree's
// own pointer serves when the state is damaged, or after git worktree repair.
func (s Space) repositoriesWithEntry(st *state) []string {
	var commons []string
	if st.hasCopy() && st.Common != "" {
		commons = append(commons, st.Common)
	}
	roots, _ := os.ReadDir(s.path(holderDir)) // there is none in place
	for _, root := range roots {
		if r, ok := findRepo(filepath.Join(s.path(holderDir), root.Name())); ok && r.own != r.common {
			commons = append(commons, r.common)
		}
	}
	return commons
}

func (s Space) removeEntry(common string) error {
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

// linkedEntry is the worktree's folder in the caller's git directory, if it has one.
func (s Space) linkedEntry(st *state) string {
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
	return ok && filepath.Base(holder) == holderDir && sameFile(filepath.Dir(holder), s.Store)
}
