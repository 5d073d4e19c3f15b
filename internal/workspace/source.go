package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// source is the caller's checkout, as a copy gets it.
type source struct {
	repo repo
	// head is the caller's HEAD, and headTree its tree.
	head, headTree string
	refs           map[string]ref
	// files has the tracked and the untracked files, sorted. The caller may have deleted some.
	files []string
	// staged has the caller's index entries.
	staged map[string]blob
	// sparse has the tracked files that git is told not to look for.
	sparse             map[string]bool
	submodules, nested []string
}

func (s Space) scanSource(ctx context.Context, st *state, r repo) (*source, error) {
	g := s.gitAt(st.Origin)
	head, err := s.callersHead(ctx, st.Origin)
	if err != nil {
		return nil, err
	}
	src := &source{repo: r, head: head, staged: map[string]blob{}, sparse: map[string]bool{}}
	src.headTree, err = g.line(ctx, "rev-parse", head+"^{tree}")
	if err != nil {
		return nil, err
	}
	src.refs, err = g.refs(ctx, "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return nil, err
	}
	if err := src.listTracked(ctx, g); err != nil {
		return nil, err
	}
	untracked, err := g.list(ctx, "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	inIgnoredDir, err := s.listIgnoredSub(ctx, g, st)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(untracked, inIgnoredDir) {
		if dir, ok := strings.CutSuffix(name, "/"); ok {
			src.nested = append(src.nested, dir)
		} else {
			src.files = append(src.files, name)
		}
	}
	src.files = sortedSet(src.files) // a conflicted file is listed once for each side
	return src, nil
}

func (s Space) callersHead(ctx context.Context, origin string) (string, error) {
	head, err := s.gitAt(origin).line(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if exitCode(err) == 1 {
		return "", failure("workspace.no_commit", "dir", origin)
	}
	return head, err
}

func (src *source) listTracked(ctx context.Context, g git) error {
	records, err := g.list(ctx, "--stage", "-t")
	for _, record := range records {
		tag, entry, _ := strings.Cut(record, " ")
		name, b := parseStaged(entry)
		src.staged[name] = b
		if b.mode == modeSubmodule {
			src.submodules = append(src.submodules, name)
			continue
		}
		src.files = append(src.files, name)
		if tag == "S" {
			src.sparse[name] = true
		}
	}
	return err
}

// commitSource commits the source's files, as g sees them, on top of the caller's HEAD. It fills
// g's index, which must be empty, and returns the entries in it that are not files on the disk.
func commitSource(ctx context.Context, g git, src *source) (begin start, withoutFile []string, err error) {
	present, withoutFile, err := enterStaged(ctx, g, src)
	if err != nil {
		return start{}, nil, err
	}
	begin, err = commitPresent(ctx, g, src, present)
	return begin, withoutFile, err
}

// enterStaged is the first half of commitSource. It reads no file.
func enterStaged(ctx context.Context, g git, src *source) (present, withoutFile []string, err error) {
	present, err = newFolder(g.dir).filesAmong(src.files)
	if err != nil {
		return nil, nil, err
	}
	// Git reads line ends and modes in the light of what the index holds, so the caller's entries
	// go in first. They come without the caller's flags, which can hide a change.
	entries := map[string]blob{}
	sparse := maps.Clone(src.sparse)
	for _, name := range present {
		delete(sparse, name)
		if b, tracked := src.staged[name]; tracked {
			entries[name] = b
		}
	}
	notCheckedOut := slices.Sorted(maps.Keys(sparse))
	withoutFile = slices.Concat(src.submodules, notCheckedOut)
	for _, name := range withoutFile {
		entries[name] = src.staged[name]
	}
	if err := g.setEntries(ctx, entries); err != nil {
		return nil, nil, err
	}
	if err := g.feed(ctx, notCheckedOut, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return nil, nil, err
	}
	return present, withoutFile, nil
}

// commitPresent is the second half of commitSource.
func commitPresent(ctx context.Context, g git, src *source, present []string) (begin start, err error) {
	if err := g.updateEntries(ctx, present); err != nil {
		return start{}, err
	}
	tree, err := g.writeTree(ctx)
	if err != nil {
		return start{}, err
	}
	begin = start{Head: src.head, Commit: src.head}
	if tree != src.headTree {
		begin.Commit, err = g.commit(ctx, tree, "The project's uncommitted files", src.head)
	}
	return begin, err
}
