package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// dependencyDirs are folders that a package manager fills.
var dependencyDirs = []string{"node_modules", "oh_modules", ".venv", "venv", "vendor", "Pods", "bower_components"}

// source is the caller's checkout, as a worktree for one Dir copies it.
type source struct {
	state state
	repo  repo
	head  string
	files []string
	// What a worktree will lack.
	submodules, nested, dependencies []string
}

// Create makes the worktrees of the spaces that want one, from the caller's
// current files: all of them or none. The notes name what they lack.
func Create(ctx context.Context, spaces []Space) (notes []api.Message, err error) {
	spaces = slices.DeleteFunc(slices.Clone(spaces), func(s Space) bool { return !s.Worktree })
	sources := map[string]*source{}
	for _, s := range spaces {
		if exists(s.path(worktreeDir)) {
			return nil, asFault(&fs.PathError{Op: "create", Path: s.Root(), Err: fs.ErrExist})
		}
		if sources[s.Dir] == nil {
			sources[s.Dir], err = s.scanSource(ctx)
			if err != nil {
				return nil, asFault(err)
			}
		}
	}
	for i, s := range spaces {
		if err := s.create(ctx, sources[s.Dir]); err != nil {
			undo, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timing.Cleanup)
			defer cancel()
			for _, made := range spaces[:i+1] {
				_ = made.Remove(undo) // the first error is the one to act on, and clean takes what is left
			}
			return nil, asFault(err)
		}
	}
	return notesOn(sources), nil
}

func (s Space) scanSource(ctx context.Context) (*source, error) {
	st := s.newLayout()
	r, ok := findRepo(st.Origin)
	if !ok {
		return nil, api.Fail(api.KindWorkspace, "workspace.not_a_repo", "dir", s.Dir)
	}
	st.Common = r.common
	g := s.gitAt(st.Origin)
	head, err := g.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if exitCode(err) == 1 {
		return nil, api.Fail(api.KindWorkspace, "workspace.no_commit", "dir", st.Origin)
	}
	if err != nil {
		return nil, err
	}
	st.SubIgnored, err = s.dirIgnored(ctx, st)
	if err != nil {
		return nil, err
	}
	src := &source{state: *st, repo: r, head: head}
	if err := s.listFiles(ctx, g, src); err != nil {
		return nil, err
	}
	src.dependencies, err = listDependencies(ctx, g, st, s.EngineFiles)
	return src, err
}

func (s Space) listFiles(ctx context.Context, g git, src *source) error {
	tracked, err := g.list(ctx, "--stage")
	if err != nil {
		return err
	}
	for _, record := range tracked {
		if name, b := parseStaged(record); b.mode == "160000" {
			src.submodules = append(src.submodules, name)
		} else {
			src.files = append(src.files, name)
		}
	}
	others, err := g.list(ctx, "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	if st := &src.state; st.SubIgnored {
		inside, err := s.listIgnoredDir(ctx, g, st, st.Origin)
		if err != nil {
			return err
		}
		others = append(others, inside...)
	}
	for _, name := range others {
		if dir, ok := strings.CutSuffix(name, "/"); ok {
			src.nested = append(src.nested, dir)
		} else {
			src.files = append(src.files, name)
		}
	}
	slices.Sort(src.files)
	src.files = slices.Compact(src.files) // a conflicted file is listed once for each side
	return nil
}

func listDependencies(ctx context.Context, g git, st *state, engineFiles []string) ([]string, error) {
	ignored, err := g.list(ctx, "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var found []string
	for _, name := range ignored {
		parts := strings.Split(strings.TrimSuffix(name, "/"), "/")
		inConfig := slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(engineFiles, part) })
		if slices.Contains(dependencyDirs, parts[len(parts)-1]) && !inConfig {
			found = append(found, strings.Join(parts, "/"))
		}
	}
	if st.SubIgnored {
		for _, dir := range dependencyDirs {
			if name := st.Sub + "/" + dir; exists(under(st.Origin, name)) {
				found = append(found, name)
			}
		}
	}
	return found, nil
}

// create copies the files instead of checking them out, so the task gets the
// caller's exact bytes and no filter or hook runs. With the caller's HEAD and
// index too, git status reads the same on both sides.
func (s Space) create(ctx context.Context, src *source) error {
	st := &src.state
	if err := s.prepare(st); err != nil {
		return err
	}
	// Stored first, so that Remove finds the entry whatever happens next.
	if err := s.save(st); err != nil {
		return err
	}
	root := s.root(st)
	if err := s.addEntry(ctx, st, src.head); err != nil {
		return err
	}
	entry, ok := findRepo(root)
	if !ok {
		return api.Fail(api.KindWorkspace, "workspace.worktree_gone", "path", root)
	}
	if err := copyIndex(src.repo.own, entry.own); err != nil {
		return err
	}
	if err := copyFiles(ctx, st.Origin, root, src.files); err != nil {
		return err
	}
	files := newFolder(root)
	for _, dir := range append(slices.Clone(src.submodules), st.Sub) {
		if files.obstacle(dir) != "" || exists(under(root, dir)) {
			continue
		}
		if err := os.MkdirAll(under(root, dir), 0o777); err != nil {
			return err
		}
	}
	return copyEngineConfig(st.Origin, root, st.Sub, s.EngineFiles)
}

func (s Space) addEntry(ctx context.Context, st *state, head string) error {
	// Git fails on reading an entry that another git has half written.
	unlock, err := s.lockRepo(ctx, st.Common)
	if err != nil {
		return err
	}
	defer unlock()
	// It is quick, and if killed could leave an entry that names no worktree.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timing.Cleanup)
	defer cancel()
	_, err = s.gitAt(st.Origin).run(ctx, "worktree", "add", "--detach", "--no-checkout", "--", s.root(st), head)
	return err
}

// copyIndex takes along the shared files that a split index refers to.
func copyIndex(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if name := e.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			if err := copyFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func notesOn(sources map[string]*source) []api.Message {
	var submodules, nested, dependencies []string
	for _, src := range sources {
		submodules = append(submodules, src.submodules...)
		nested = append(nested, src.nested...)
		dependencies = append(dependencies, src.dependencies...)
	}
	var notes []api.Message
	if len(submodules) > 0 {
		notes = append(notes, api.NewMessage("workspace.submodules_absent", "paths", firstFew(submodules)))
	}
	if len(nested) > 0 {
		notes = append(notes, api.NewMessage("workspace.nested_absent", "paths", firstFew(nested)))
	}
	if len(dependencies) > 0 {
		notes = append(notes, api.NewMessage("workspace.dependencies_absent", "paths", firstFew(dependencies)))
	}
	return notes
}

func firstFew(names []string) string {
	const few = 4
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > few {
		names = append(names[:few], "...")
	}
	return strings.Join(names, ", ")
}
