package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// unhideFiles clears the marks by which the caller's index tells git not to look at a file. Callers put them on
// tracked files with local settings, and a task's edit of one must still be seen. A file that is absent stays marked.
func unhideFiles(ctx context.Context, g git) error {
	records, err := g.list(ctx, "-v")
	if err != nil {
		return err
	}
	var marked []string
	for _, record := range records {
		// A tag in lower case is for assume-unchanged, and S for skip-worktree.
		tag, name, _ := strings.Cut(record, " ")
		if tag == "h" || tag == "s" || tag == "S" {
			marked = append(marked, name)
		}
	}
	present, err := newFolder(g.dir).filesAmong(marked)
	if err != nil {
		return err
	}
	// One call clears only one kind of mark.
	if err := g.feed(ctx, present, "update-index", "--no-assume-unchanged", "-z", "--stdin"); err != nil {
		return err
	}
	return g.feed(ctx, present, "update-index", "--no-skip-worktree", "-z", "--stdin")
}

// withoutSparse leaves out the files that the task's own sparse checkout has taken off the disk. It has not deleted them.
func withoutSparse(ctx context.Context, own git, names []string) []string {
	if len(names) == 0 || !exists(filepath.Join(own.dir, ".git", "info", "sparse-checkout")) {
		return names
	}
	records, _ := own.list(ctx, "-t") // the task may have broken its index
	skipped := map[string]bool{}
	for _, record := range records {
		if name, ok := strings.CutPrefix(record, "S "); ok {
			skipped[name] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return skipped[name] && !exists(under(own.dir, name)) })
}
