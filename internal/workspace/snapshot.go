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

// TakeBaseline takes the baseline, once. In a worktree a failure is an error, and it
// may be called again. In place it only leaves Changes nil for good, since a later
// baseline would hide earlier changes.
func (s Space) TakeBaseline(ctx context.Context) error {
	if s.Begun() {
		return nil
	}
	if !s.Worktree {
		return asFault(s.beginInPlace(ctx))
	}
	if st, err := s.load(); err == nil && !st.hasCopy() {
		return api.Fail(api.KindWorkspace, "workspace.worktree_gone", "path", s.Root())
	}
	return asFault(s.locked(ctx, func(st *state) error {
		if st.Begun {
			return nil
		}
		// A worktree's index starts empty, so it inherits no flag that hides a
		// change and no submodule: what is checked out in one counts as files.
		if err := os.RemoveAll(s.path(indexFile)); err != nil {
			return err
		}
		return s.baseline(ctx, st)
	}))
}

func (s Space) beginInPlace(ctx context.Context) error {
	if err := os.MkdirAll(s.Store, 0o700); err != nil {
		return err
	}
	return s.locked(ctx, func(st *state) error {
		if st.Begun {
			return nil
		}
		st = s.newLayout()
		st.Begun = true
		r, ok := findRepo(st.Origin)
		if !ok {
			st.Failure = api.Fail(api.KindWorkspace, "workspace.untracked", "dir", s.Dir)
			return s.save(st)
		}
		st.Common = r.common
		if err := s.save(st); err != nil {
			return err
		}

		limited, cancel := context.WithTimeout(ctx, s.Timing.InPlaceSnapshot)
		defer cancel()
		err := s.baselineInPlace(limited, st, r)
		if err == nil {
			return nil
		}
		if limited.Err() == nil {
			st.Failure = api.AsFault(asFault(err), api.KindWorkspace, "workspace.git")
		}
		st.Base = ""
		return errors.Join(s.save(st), os.RemoveAll(s.path(objectsDir)), os.RemoveAll(s.path(indexFile)))
	})
}

func (s Space) baselineInPlace(ctx context.Context, st *state, r repo) (err error) {
	if err := s.prepare(st); err != nil {
		return err
	}
	// The caller's index knows which files are unchanged without reading them.
	if err := copyFile(filepath.Join(r.own, "index"), s.path(indexFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	st.SubIgnored, err = s.dirIgnored(ctx, st)
	if err != nil {
		return err
	}
	err = s.baseline(ctx, st)
	if exitCode(err) < 0 {
		return err
	}
	// A conflicted file that equals one of its sides is not listed as modified, yet
	// no tree can hold its entries. That is too rare to look for every time.
	g := s.snapshotGit(st)
	unmerged, listErr := g.list(ctx, "--unmerged")
	if listErr != nil || len(unmerged) == 0 {
		return err
	}
	for i, record := range unmerged {
		unmerged[i], _ = parseStaged(record)
	}
	if err := g.updateEntries(ctx, slices.Compact(unmerged)); err != nil {
		return err
	}
	return s.baseline(ctx, st)
}

func (s Space) baseline(ctx context.Context, st *state) error {
	st.IndexDirty = true
	if err := s.snapshot(ctx, st); err != nil {
		return err
	}
	st.Begun = true
	st.Base = st.Last
	st.Applied = st.Last
	return s.save(st)
}

// dirIgnored reports whether git ignores Dir and tracks nothing in it.
func (s Space) dirIgnored(ctx context.Context, st *state) (bool, error) {
	if st.Sub == "." {
		return false, nil
	}
	g := s.gitAt(st.Origin).with("GIT_LITERAL_PATHSPECS=0") // check-ignore refuses them
	g.dir = s.Dir
	_, err := g.run(ctx, "check-ignore", "--quiet", ".")
	if exitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// Changes records a snapshot and lists what differs since the baseline, applied or not.
// It is nil when that is unknown, and empty when nothing has changed.
func (s Space) Changes(ctx context.Context) ([]api.Change, error) {
	st, err := s.load()
	if err != nil || st.Base == "" {
		return nil, asFault(err)
	}
	limited := ctx
	if !st.hasCopy() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, s.Timing.InPlaceSnapshot)
		defer cancel()
	}
	var edits []edit
	err = s.locked(limited, func(st *state) (err error) {
		if err := s.snapshot(limited, st); err != nil {
			return err
		}
		edits, _, err = s.compare(limited, st, st.Base, false)
		return err
	})
	switch {
	case err == nil:
		return changesOf(edits), nil
	case limited.Err() != nil && ctx.Err() == nil:
		return nil, nil
	}
	return nil, asFault(err)
}

// snapshot records the task's files as st.Last. It needs the Store's lock. In
// place it is one process when nothing has changed, and three otherwise.
func (s Space) snapshot(ctx context.Context, st *state) error {
	if err := s.reachable(st); err != nil {
		return err
	}
	// A killed git leaves its lock, whether it was ours or a dead process's.
	unlockIndex := func() { _ = os.Remove(s.path(indexFile + ".lock")) }
	unlockIndex()
	defer unlockIndex()

	g := s.snapshotGit(st)
	names, err := s.differing(ctx, g, st)
	if err != nil || len(names) == 0 && !st.IndexDirty {
		return err
	}
	if !st.IndexDirty {
		st.IndexDirty = true
		if err := s.save(st); err != nil {
			return err
		}
	}
	names, err = s.fixTypeChanges(ctx, g, st, names)
	if err != nil {
		return err
	}
	if err := g.updateEntries(ctx, names); err != nil {
		return err
	}
	tree, err := g.writeTree(ctx)
	if err != nil {
		return err
	}
	st.Last = tree
	st.IndexDirty = false
	return s.save(st)
}

// differing lists, sorted, the paths that may differ from the Store's index.
func (s Space) differing(ctx context.Context, g git, st *state) ([]string, error) {
	names, err := g.list(ctx, "--modified", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	if st.SubIgnored {
		inside, err := s.listIgnoredDir(ctx, g, st, s.root(st))
		if err != nil {
			return nil, err
		}
		names = append(names, inside...)
	}
	if entry := s.entry(st); entry != "" {
		// An ignored file counts once the caller or the task has added it to git.
		own := g.with("GIT_DIR=" + entry).withIndex(filepath.Join(entry, "index"))
		forced, err := own.list(ctx, "--cached", "--ignored", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		names = append(names, forced...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		if !strings.HasSuffix(name, "/") || st.hasCopy() {
			return false
		}
		// Repositories that were nested here already are not this one's work, and
		// reading them in full would not fit the limit.
		if st.Base == "" {
			st.NestedRepos = append(st.NestedRepos, name)
			return true
		}
		return slices.Contains(st.NestedRepos, name)
	}), nil
}

// listIgnoredDir lists the untracked files of an ignored Dir. No ignore rule can
// tell work from clutter there, so only dependencies and the Store are left out.
func (s Space) listIgnoredDir(ctx context.Context, g git, st *state, root string) ([]string, error) {
	args := []string{"--others"}
	for _, name := range dependencyDirs {
		args = append(args, "--exclude="+name+"/")
	}
	names, err := g.list(ctx, append(args, "--", st.Sub)...)
	if store, relErr := filepath.Rel(root, s.Store); relErr == nil {
		prefix := filepath.ToSlash(store) + "/"
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	return names, err
}

// fixTypeChanges deals with the names that update-index would refuse or misread, and
// returns those that it can take.
func (s Space) fixTypeChanges(ctx context.Context, g git, st *state, names []string) ([]string, error) {
	handled := map[string]bool{}
	for {
		files := newFolder(s.root(st))
		var plain, gone, nested []string
		for _, name := range names {
			if handled[name] {
				continue
			}
			info, err := files.stat(name)
			switch {
			case err != nil:
				return nil, err
			case strings.HasSuffix(name, "/"):
				nested = append(nested, name)
			case isFile(info), info == nil && files.obstacle(name) == "":
				plain = append(plain, name)
			case info != nil && info.IsDir() && !st.hasCopy():
				plain = append(plain, name) // perhaps a submodule that has moved on
			default:
				gone = append(gone, name)
			}
		}
		if len(gone)+len(nested) == 0 {
			return plain, nil
		}
		for _, name := range slices.Concat(gone, nested) {
			handled[name] = true
		}
		if err := g.dropEntries(ctx, gone); err != nil {
			return nil, err
		}
		err := openNested(ctx, g, nested)
		if err != nil {
			return nil, err
		}
		names, err = s.differing(ctx, g, st)
		if err != nil {
			return nil, err
		}
	}
}

// openNested makes git list the files of nested repositories, whose work would
// otherwise be invisible. Git enters any folder that has an index entry, and the
// one planted here leaves again as a deleted file.
func openNested(ctx context.Context, g git, dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	empty, err := g.line(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	entries := map[string]blob{}
	for _, dir := range dirs {
		entries[dir+".de-run-placeholder"] = blob{"100644", empty}
	}
	return g.setEntries(ctx, entries)
}
