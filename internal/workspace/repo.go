package workspace

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// Project is the git root that holds dir, else dir. A directory inside a task's
// copy belongs to the project that was copied. Project starts no process.
func Project(dir string) string {
	if _, st := findCopy(dir); st != nil {
		return Project(st.Origin)
	}
	return checkoutRoot(dir)
}

// CopyHolding returns the Store of the task whose copy holds dir. It starts no process.
func CopyHolding(dir string) (store string, ok bool) {
	s, st := findCopy(dir)
	return s.Store, st != nil
}

// findCopy returns a nil state for a directory that is in no copy.
func findCopy(dir string) (Space, *state) {
	for root := range upFrom(dir) {
		holder := filepath.Dir(root)
		store, fenced := readPointer(filepath.Join(holder, fenceFile), fencePrefix)
		if filepath.Base(holder) == holderDir {
			store = filepath.Dir(holder)
		} else if !fenced {
			continue
		}
		s := Space{Store: store, Worktree: true}
		if st, err := s.load(); err == nil && st.hasCopy() && sameFile(s.root(st), root) && st.Origin != root {
			return s, st
		}
	}
	return Space{}, nil
}

// checkoutRoot is the root of the innermost checkout that holds dir, else dir.
func checkoutRoot(dir string) string {
	for at := range upFrom(dir) {
		// Some sandboxes leave an empty .git, folder or file, which git too walks past or refuses.
		dotGit := filepath.Join(at, ".git")
		info, err := os.Stat(dotGit)
		isPointer := err == nil && info.Mode().IsRegular() && info.Size() > 0
		if isPointer || exists(filepath.Join(dotGit, "HEAD")) {
			return at
		}
	}
	return dir
}

// upFrom yields dir and each folder above it.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}

// repo is where git keeps a checkout's data.
type repo struct {
	own    string // the checkout's index and HEAD
	common string // objects and config, shared with its linked worktrees
}

// findRepo reads the layout that gitrepository-layout(5) describes, which spares
// the first snapshot a process.
func findRepo(root string) (repo, bool) {
	own := filepath.Join(root, ".git")
	if target, ok := readPointer(own, "gitdir: "); ok {
		own = target
	}
	if !exists(filepath.Join(own, "HEAD")) {
		return repo{}, false
	}
	if common, ok := readPointer(filepath.Join(own, "commondir"), ""); ok {
		return repo{own: own, common: common}, true
	}
	return repo{own: own, common: own}, true
}

// readPointer reads a file that holds a path, which may be relative to the file.
func readPointer(file, prefix string) (string, bool) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", false
	}
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), ok
}

// reachable explains a missing repository or copy better than git would.
func (s Space) reachable(st *state) error {
	switch {
	case s.Worktree && !st.hasCopy():
		return s.copyGone(s.newLayout())
	case st.hasCopy() && (st.Discarded || !s.copyIsThere(st)):
		return s.copyGone(st)
	case !exists(s.root(st)) || !exists(filepath.Join(st.Common, "objects")):
		return s.originGone(st)
	}
	return nil
}

// copyIsThere is false if the task has put a link where its copy was. de-run has no sandbox, and would follow that to any folder.
func (s Space) copyIsThere(st *state) bool {
	return isFolder(s.holder(st)) && isFolder(s.root(st))
}

// checkOrigin fails unless the repository that the task began in is still at its place.
func (s Space) checkOrigin(st *state) error {
	if r, ok := findRepo(st.Origin); !ok || !sameFile(r.common, st.Common) {
		return s.originGone(st)
	}
	return nil
}

func (s Space) copyGone(st *state) error {
	return failure("workspace.worktree_gone", "path", s.root(st))
}

func (s Space) originGone(st *state) error {
	if st.hasCopy() {
		return failure("workspace.origin_gone", "dir", st.Origin, "path", s.root(st))
	}
	return failure("workspace.repo_gone", "dir", st.Origin)
}
