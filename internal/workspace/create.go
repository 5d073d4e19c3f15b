package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// The holder has a file named .git that git cannot read. If the task deletes its own .git, git stops there
// with an error, and does not go on to a repository further up, which may be the caller's.
const (
	fenceFile   = ".git"
	fencePrefix = "de-run copy of the task at "
)

// Create makes the copies of the spaces that want one, from the caller's
// current files: all of them or none. The notes name what they lack.
func Create(ctx context.Context, spaces []Space) (notes []api.Message, err error) {
	spaces = slices.DeleteFunc(slices.Clone(spaces), func(s Space) bool { return !s.Worktree })
	for _, s := range spaces {
		if exists(s.path(stateFile)) || exists(s.holder(s.newLayout())) {
			return nil, asFault(&fs.PathError{Op: "create", Path: s.Root(), Err: fs.ErrExist})
		}
	}
	var lacking absences
	originals := map[string]*original{}
	for i, s := range spaces {
		key := fmt.Sprintf("%q", [][]string{{s.Dir}, s.Include, s.EngineFiles})
		if first := originals[key]; first != nil {
			err = s.duplicate(ctx, first)
		} else {
			originals[key], err = s.copyCaller(ctx, &lacking)
		}
		if err != nil {
			removeCreated(ctx, spaces[:i+1])
			return nil, asFault(err)
		}
	}
	return lacking.notes(), nil
}

func removeCreated(ctx context.Context, spaces []Space) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), spaces[0].Timing.Cleanup)
	defer cancel()
	for _, s := range spaces {
		_ = s.Remove(ctx) // Create's own error is the one to act on, and clean takes what is left
	}
}

// original is the first copy of a directory. The others are made from it, so that all start
// from the same files although the caller goes on editing, and git reads those files once.
type original struct {
	space  Space
	state  *state
	source *source
	config string
	// included has the ignored files that match a pattern.
	included []string
	// includeMatched is false if no file matches the caller's own patterns.
	includeMatched bool
	ignored        ignoredPaths
}

// copyCaller copies the files instead of checking them out, so the task gets the caller's exact bytes.
func (s Space) copyCaller(ctx context.Context, lacking *absences) (*original, error) {
	st, r, unlock, err := s.lockForCopying(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return s.copyLockedCaller(ctx, st, r, lacking)
}

// lockForCopying returns the new copy's first state.
func (s Space) lockForCopying(ctx context.Context) (st *state, r repo, unlock func(), err error) {
	st = s.newLayout()
	r, ok := findRepo(st.Origin)
	if !ok {
		return nil, r, nil, failure("workspace.not_a_repo", "dir", s.Dir)
	}
	st.Common = r.common
	unlock, err = s.lockCaller(ctx, st, reading)
	return st, r, unlock, err
}

func (s Space) copyLockedCaller(ctx context.Context, st *state, r repo, lacking *absences) (*original, error) {
	o, err := s.scanCaller(ctx, st, r)
	if err != nil {
		return nil, err
	}
	if err := s.makeFolders(st); err != nil {
		return nil, err
	}
	if err := linkObjects(ctx, filepath.Join(st.Common, "objects"), s.path(objectsDir)); err != nil {
		return nil, err
	}
	if err := copyFiles(ctx, st.Origin, s.root(st), o.source.files); err != nil {
		return nil, err
	}
	if err := s.recordFirstCopy(ctx, o); err != nil {
		return nil, err
	}
	if err := s.finishCopy(ctx, st, o); err != nil {
		return nil, err
	}
	lacking.add(o)
	return o, nil
}

func (s Space) scanCaller(ctx context.Context, st *state, r repo) (o *original, err error) {
	o = &original{space: s, state: st}
	st.SubIgnored, err = s.dirIgnored(ctx, st)
	if err != nil {
		return nil, err
	}
	o.source, err = s.scanSource(ctx, st, r)
	if err != nil {
		return nil, err
	}
	o.ignored, err = listIgnored(ctx, s.gitAt(st.Origin))
	if err != nil {
		return nil, err
	}
	o.included, o.includeMatched, err = s.listIncluded(ctx, o)
	if err != nil {
		return nil, err
	}
	o.config, err = s.configForCopy(ctx, st, o.source.head)
	return o, err
}

func (s Space) makeFolders(st *state) error {
	if err := makeHiddenDir(s.Store); err != nil {
		return err
	}
	// The state comes first, so that Remove finds the holder whatever happens next.
	if err := s.save(st); err != nil {
		return err
	}
	if err := s.recordSandbox(); err != nil {
		return err
	}
	if err := s.signInAsGuest(); err != nil {
		return err
	}
	holder := s.holder(st)
	if err := makeHiddenDir(holder); err != nil {
		return err
	}
	if err := s.writeFence(st); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(s.root(st), ".git"), 0o777)
}

func (s Space) writeFence(st *state) error {
	return os.WriteFile(filepath.Join(s.holder(st), fenceFile), []byte(fencePrefix+s.Store+"\n"), 0o600)
}

// recordFirstCopy commits the copy's files, and leaves both the copy's index and the Store's filled.
func (s Space) recordFirstCopy(ctx context.Context, o *original) error {
	st := o.state
	g := s.snapshotGit(st)
	present, withoutFile, err := enterStaged(ctx, g, o.source)
	if err != nil {
		return err
	}
	if err := s.stampKnownFiles(ctx, st, o.source); err != nil {
		return err
	}
	begin, err := commitPresent(ctx, g, o.source, present)
	if err != nil {
		return err
	}
	st.Starts = []start{begin}
	if err := copyIfPresent(s.path(indexFile), s.copyIndex(st)); err != nil {
		return err
	}
	// A snapshot holds files only: what is checked out in a submodule counts as files too.
	if err := g.dropEntries(ctx, withoutFile); err != nil {
		return err
	}
	st.Copied, err = g.writeTree(ctx)
	return err
}

func (s Space) copyIndex(st *state) string { return filepath.Join(s.root(st), ".git", "index") }

func (s Space) duplicate(ctx context.Context, o *original) error {
	st := new(*o.state)
	st.Holder = s.newLayout().Holder
	if err := s.makeFolders(st); err != nil {
		return err
	}
	if err := linkObjects(ctx, o.space.path(objectsDir), s.path(objectsDir)); err != nil {
		return err
	}
	if err := copyFiles(ctx, o.space.root(o.state), s.root(st), o.source.files); err != nil {
		return err
	}
	if err := copyIfPresent(o.space.path(indexFile), s.path(indexFile)); err != nil {
		return err
	}
	if err := copyIfPresent(o.space.copyIndex(o.state), s.copyIndex(st)); err != nil {
		return err
	}
	if err := s.stampDuplicate(ctx, st); err != nil {
		return err
	}
	return s.finishCopy(ctx, st, o)
}

// finishCopy adds the repository and the ignored files.
func (s Space) finishCopy(ctx context.Context, st *state, o *original) error {
	root := s.root(st)
	if err := s.initRepository(st, o.source, o.config); err != nil {
		return err
	}
	files := newFolder(root)
	for _, dir := range append(slices.Clone(o.source.submodules), st.Sub) {
		if files.obstacle(dir) != "" || exists(under(root, dir)) {
			continue
		}
		if err := os.MkdirAll(under(root, dir), 0o777); err != nil {
			return err
		}
	}
	if err := copyFiles(ctx, st.Origin, root, o.included); err != nil {
		return err
	}
	given, err := s.copyEngineFiles(st)
	if err != nil {
		return err
	}
	given = sortedSet(append(given, o.included...))
	if err := writeGob(s.path(includedFile), given); err != nil {
		return err
	}
	return s.save(st)
}

// absences is what the caller has and the copies lack.
type absences struct {
	submodules, nested, dependencies, localFiles []string
	// includeUnused has the patterns of a space that brought no file at all.
	includeUnused []string
}

func (a *absences) add(o *original) {
	st := o.state
	a.submodules = append(a.submodules, o.source.submodules...)
	a.nested = append(a.nested, o.source.nested...)
	if !o.includeMatched {
		a.includeUnused = append(a.includeUnused, o.space.Include...)
	}
	ignored := o.ignored
	if st.SubIgnored {
		for _, dir := range dependencyDirs {
			ignored.output = append(ignored.output, st.Sub+"/"+dir)
		}
	}
	isAbsent := func(name string) bool {
		return exists(under(st.Origin, name)) && !exists(under(o.space.root(st), name))
	}
	for _, name := range ignored.output {
		name = strings.TrimSuffix(name, "/")
		if slices.Contains(dependencyDirs, filepath.Base(name)) && isAbsent(name) {
			a.dependencies = append(a.dependencies, name)
		}
	}
	for name := range ignored.files {
		if isLocalConfig(name) && isAbsent(name) {
			a.localFiles = append(a.localFiles, name)
		}
	}
}

func (a *absences) notes() []api.Message {
	var notes []api.Message
	notes = appendNaming(notes, "workspace.submodules_absent", a.submodules)
	notes = appendNaming(notes, "workspace.nested_absent", a.nested)
	notes = appendNaming(notes, "workspace.dependencies_absent", a.dependencies)
	notes = appendNaming(notes, "workspace.local_files_absent", a.localFiles)
	return appendNaming(notes, "workspace.include_unused", a.includeUnused)
}

// appendNaming adds a message about some paths, if there are any.
func appendNaming(messages []api.Message, code string, paths []string, pairs ...any) []api.Message {
	if len(paths) == 0 {
		return messages
	}
	return append(messages, api.NewMessage(code, append(pairs, "paths", firstFew(paths))...))
}
