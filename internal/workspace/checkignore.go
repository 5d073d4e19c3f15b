package workspace

import (
	"context"
	"path/filepath"
	"strings"
)

// CheckoutRoot is the root of the innermost checkout that holds dir, else dir. It starts no process.
func CheckoutRoot(dir string) string { return checkoutRoot(dir) }

// IgnoredAmong returns those of the paths, named from Dir, that git ignores. Where git cannot tell, as outside a repository, none is ignored.
func (s Space) IgnoredAmong(ctx context.Context, paths []string) map[string]bool {
	var input strings.Builder
	for _, path := range paths {
		// With ./ in front, a name that begins with a colon is no magic to git.
		if !filepath.IsAbs(path) {
			input.WriteString("./" + path + "\x00")
		}
	}
	g := s.gitAt(checkoutRoot(s.Dir)).with("GIT_LITERAL_PATHSPECS=0") // check-ignore refuses them
	g.dir = s.Dir
	// With the index, git gives up at the first path in a submodule. So the tracked files are taken out afterwards.
	out, _ := g.pipe(ctx, input.String(), "check-ignore", "--no-index", "--stdin", "-z") // it also fails when none is ignored
	ignored := map[string]bool{}
	for _, path := range splitRecords(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	if len(ignored) == 0 {
		return ignored
	}
	tracked, _ := g.list(ctx, "--cached", "--ignored", "--exclude-standard", ":/")
	for _, path := range tracked {
		delete(ignored, filepath.FromSlash(path))
	}
	return ignored
}
