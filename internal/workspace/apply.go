package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Applied is the outcome of Apply.
type Applied struct {
	// Changes is the work that the caller's files now hold.
	Changes []api.Change
	// Conflicts names every file in conflict.
	Conflicts []string
	// Unmarked names the conflicts that markers cannot express, such as a binary
	// file or an edit against a deletion. Even with markers the caller's file stays
	// as it is, and the task's version stays unapplied in the worktree.
	Unmarked []string
}

// Apply merges the unapplied work into the caller's files, all or nothing, and
// touches nothing else of theirs. If there are conflicts it writes nothing, unless
// markers is set; neither case is an error.
func (s Space) Apply(ctx context.Context, markers bool) (Applied, error) {
	result := Applied{Changes: []api.Change{}}
	st, err := s.load()
	switch {
	case err != nil:
		return Applied{}, asFault(err)
	case !s.Worktree:
		return Applied{}, api.Fail(api.KindWorkspace, "workspace.in_place")
	case !st.hasCopy():
		return Applied{}, api.Fail(api.KindWorkspace, "workspace.worktree_gone", "path", s.Root())
	case !st.Begun:
		return result, nil
	}
	err = s.locked(ctx, func(st *state) error { return s.apply(ctx, st, markers, &result) })
	if err != nil {
		return Applied{}, asFault(err)
	}
	return result, nil
}

func (s Space) apply(ctx context.Context, st *state, markers bool, result *Applied) error {
	if err := s.snapshot(ctx, st); err != nil {
		return err
	}
	edits, _, err := s.compare(ctx, st, st.Applied, false)
	if err != nil || len(edits) == 0 {
		return err
	}
	if r, ok := findRepo(st.Origin); !ok || !sameFile(r.common, st.Common) {
		return s.originGone(st)
	}
	unlock, err := s.lockRepo(ctx, st.Common)
	if err != nil {
		return err
	}
	defer unlock()
	scratch := s.path("apply")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	m := merger{git: s.snapshotGit(st), scratch: scratch, origin: st.Origin, root: s.root(st)}
	m.current, err = s.inspect(ctx, st, edits, scratch)
	if err != nil {
		return err
	}
	steps := make([]fileAction, len(edits))
	for i, e := range edits {
		steps[i], err = m.plan(ctx, e)
		if err != nil {
			return err
		}
	}
	holdObstructed(st.Origin, steps)

	var taken, held []fileAction
	for _, step := range steps {
		if step.marked || step.unmarkable {
			result.Conflicts = append(result.Conflicts, step.Path)
		}
		if step.unmarkable {
			result.Unmarked = append(result.Unmarked, step.Path)
			held = append(held, step)
		} else {
			taken = append(taken, step)
		}
	}
	if len(result.Conflicts) > 0 && !markers {
		return nil
	}
	for _, step := range taken {
		result.Changes = append(result.Changes, step.Change)
	}
	st.Applied, err = treeWithout(ctx, m.git.withIndex(filepath.Join(scratch, "applied")), st.Last, held)
	if err != nil {
		return err
	}
	return write(st, taken, m.current, func() error { return s.save(st) })
}

// callerFile is one of the caller's files before the merge.
type callerFile struct {
	blob
	info fs.FileInfo
}

// inspect hashes the caller's version of each edited file, ignored or not. It
// starts from the baseline's entries, since git reads line ends and modes in the
// light of what the index holds.
func (s Space) inspect(ctx context.Context, st *state, edits []edit, scratch string) (map[string]callerFile, error) {
	files := newFolder(st.Origin)
	current := map[string]callerFile{}
	before := map[string]blob{}
	for _, e := range edits {
		for _, name := range []string{e.source(), e.Path} {
			info, err := files.stat(name)
			if err != nil {
				return nil, err
			}
			if isFile(info) {
				current[name] = callerFile{info: info}
			}
		}
		if _, ok := current[e.source()]; ok && !e.before.absent() {
			before[e.source()] = e.before
		}
	}
	dropOtherCase(current, edits)
	if len(current) == 0 {
		return current, nil
	}

	g := s.gitAt(st.Origin).with("GIT_OBJECT_DIRECTORY=" + s.path(objectsDir)).withIndex(filepath.Join(scratch, "current"))
	if err := g.setEntries(ctx, before); err != nil {
		return nil, err
	}
	if _, err := g.feed(ctx, slices.Sorted(maps.Keys(current)), "update-index", "--add", "--info-only", "-z", "--stdin"); err != nil {
		return nil, err
	}
	records, err := g.list(ctx, "--stage")
	for _, record := range records {
		name, b := parseStaged(record)
		current[name] = callerFile{b, current[name].info}
	}
	return current, err
}

// dropOtherCase forgets a new name that only seems to exist, because the disk
// ignores case and the old name is about to go.
func dropOtherCase(current map[string]callerFile, edits []edit) {
	leaving := map[string]fs.FileInfo{}
	for _, e := range edits {
		if e.From != "" || e.after.absent() {
			leaving[strings.ToLower(e.source())] = current[e.source()].info
		}
	}
	for _, e := range edits {
		isNew := e.From != "" || e.before.absent()
		if isNew && os.SameFile(leaving[strings.ToLower(e.Path)], current[e.Path].info) {
			delete(current, e.Path)
		}
	}
}

// holdObstructed holds the steps that would have to destroy something of the
// caller's to make room: a file where they need a folder, or the reverse.
func holdObstructed(origin string, steps []fileAction) {
	files := newFolder(origin)
	// A held rename keeps its old file, which may obstruct another step.
	for again := true; again; {
		again = false
		leaving := map[string]bool{}
		for _, step := range steps {
			if step.remove && !step.unmarkable {
				leaving[step.source()] = true
			}
		}
		for i := range steps {
			if step := &steps[i]; step.put != nil && !step.unmarkable && obstructed(files, step.Path, leaving) {
				step.unmarkable = true
				again = true
			}
		}
	}
}

func obstructed(files folder, name string, leaving map[string]bool) bool {
	if obstacle := files.obstacle(name); obstacle != "" {
		return !leaving[obstacle]
	}
	info, err := files.stat(name)
	if info == nil || isFile(info) {
		return err != nil
	}
	return filepath.WalkDir(under(files.root, name), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if rel, err := filepath.Rel(files.root, path); err != nil || !leaving[filepath.ToSlash(rel)] {
			return fs.ErrExist
		}
		return nil
	}) != nil
}

// treeWithout is a tree with the held steps undone, so that they stay unapplied.
func treeWithout(ctx context.Context, g git, tree string, held []fileAction) (string, error) {
	if len(held) == 0 {
		return tree, nil
	}
	var drop []string
	restore := map[string]blob{}
	for _, step := range held {
		drop = append(drop, step.Path)
		if !step.before.absent() {
			restore[step.source()] = step.before
		}
	}
	if _, err := g.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := g.dropEntries(ctx, drop); err != nil {
		return "", err
	}
	if err := g.setEntries(ctx, restore); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}
