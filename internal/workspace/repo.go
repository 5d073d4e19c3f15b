package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

// Project is the git root that holds dir, else dir. It starts no process.
func Project(dir string) string {
	for at := dir; ; {
		if exists(filepath.Join(at, ".git")) {
			return at
		}
		parent := filepath.Dir(at)
		if parent == at {
			return dir
		}
		at = parent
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
		return repo{own, common}, true
	}
	return repo{own, own}, true
}

// readPointer reads one of git's files that hold a path, which may be relative to the file.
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

// prepare lays out the Store for snapshots that borrow the objects of st.Common.
func (s Space) prepare(st *state) error {
	info := filepath.Join(s.path(objectsDir), "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return err
	}
	// The Store may lie inside the repository, where no git should list it.
	if err := os.WriteFile(s.path(".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	line := `"` + quote.Replace(filepath.ToSlash(filepath.Join(st.Common, "objects"))) + "\"\n"
	return os.WriteFile(filepath.Join(info, "alternates"), []byte(line), 0o600)
}

// reachable explains a missing repository or worktree better than git would.
func (s Space) reachable(st *state) error {
	root := s.root(st)
	switch {
	case st.hasCopy() && !exists(root):
		return api.Fail(api.KindWorkspace, "workspace.worktree_gone", "path", root)
	case !exists(root) || !exists(filepath.Join(st.Common, "objects")):
		return s.originGone(st)
	}
	return nil
}

func (s Space) originGone(st *state) error {
	if st.hasCopy() {
		return api.Fail(api.KindWorkspace, "workspace.origin_gone", "dir", st.Origin, "path", s.root(st))
	}
	return api.Fail(api.KindWorkspace, "workspace.repo_gone", "dir", st.Origin)
}
