package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// CheckoutRoot is the root of the innermost checkout that holds dir, else dir. It starts no process.
func CheckoutRoot(dir string) string { return checkoutRoot(dir) }

// IgnoredAmong returns those of the paths, named from Dir, that git ignores. Where git cannot tell, as outside a repository, none is ignored.
func (s Space) IgnoredAmong(ctx context.Context, paths []string) map[string]bool {
	g := s.gitAt(checkoutRoot(s.Dir)).with("GIT_LITERAL_PATHSPECS=0") // :/ below is a pathspec
	g.dir = s.Dir
	// With the index, git gives up at the first path in a submodule. So the tracked files are taken out afterwards.
	ignored, _ := g.matchingIgnoreRules(ctx, slices.DeleteFunc(slices.Clone(paths), filepath.IsAbs))
	if len(ignored) == 0 {
		return ignored
	}
	tracked, _ := g.list(ctx, "--cached", "--ignored", "--exclude-standard", ":/")
	for _, path := range tracked {
		delete(ignored, filepath.FromSlash(path))
	}
	return ignored
}

// matchingIgnoreRules returns those of the paths that a rule ignores, whether or not they are tracked.
func (g git) matchingIgnoreRules(ctx context.Context, paths []string) (map[string]bool, error) {
	var input strings.Builder
	for _, path := range paths {
		// With ./ in front, a name that begins with a colon is no magic to git.
		input.WriteString("./" + path + "\x00")
	}
	// check-ignore refuses literal pathspecs.
	out, err := g.with("GIT_LITERAL_PATHSPECS=0").pipe(ctx, input.String(), "check-ignore", "--no-index", "--stdin", "-z")
	noneIsIgnored := exitCode(err) == 1
	if noneIsIgnored {
		err = nil
	}
	ignored := map[string]bool{}
	for _, path := range splitRecords(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}
