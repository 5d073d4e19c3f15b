package workspace

import (
	"context"
	"path/filepath"
)

// GitFolders lists where git keeps the config and the hooks of the checkout that holds dir. It starts no process.
func GitFolders(dir string) []string {
	root := checkoutRoot(dir)
	r, isRepo := findRepo(root)
	if !isRepo {
		return nil
	}
	return []string{filepath.Join(root, ".git"), r.own, r.common, filepath.Join(r.common, "hooks")}
}

// HooksFolder is the folder that the caller's git config names for hooks, or "". It needs only Dir.
func (s Space) HooksFolder(ctx context.Context) string {
	root := checkoutRoot(s.Dir)
	// The last value is the one that de-run gives its own git.
	out, _ := s.gitAt(root).run(ctx, "config", "--type=path", "-z", "--get-all", "core.hooksPath") // with no git, no hook runs
	values := splitRecords(out)
	if len(values) < 2 {
		return ""
	}
	folder := values[len(values)-2]
	if filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(root, folder)
}
