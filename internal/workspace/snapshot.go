package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/panics"
)

// TakeBaseline goes before each round, and waits for any merge of the task's files that is under way.
//
// In a copy, the first call records the files as the setup left them. A failure is an error, and the
// call may be repeated. In place, each call records the files, so that what the caller changed between
// two rounds is not taken for the task's work. A failure of the first leaves Changes nil for good,
// since a later baseline would hide earlier changes.
func (s Space) TakeBaseline(ctx context.Context) error {
	if !s.Worktree {
		return asFault(s.beginRoundInPlace(ctx))
	}
	return asFault(s.locked(ctx, noAccess, func(st *state) error {
		if err := s.reachable(st); err != nil || st.Begun {
			return err
		}
		// The setup may have touched files, and not all could be stamped. With their own times in the index, no later snapshot reads them again.
		s.unlockIndex()
		if _, err := s.snapshotGit(st).run(ctx, "update-index", "-q", "--refresh"); err != nil {
			return err
		}
		st.IndexDirty = true
		if err := s.snapshot(ctx, st); err != nil {
			return err
		}
		if err := s.recordIgnored(ctx, st); err != nil {
			return err
		}
		st.Begun = true
		st.Base = st.Last
		st.Applied = st.Last
		st.Prepared = st.Last
		if err := s.baselineInherited(ctx, st); err != nil {
			return err
		}
		return s.save(st)
	}))
}

// Changes goes after each round, however that ended. It records a snapshot and lists the task's work, applied
// or not: nil when that is unknown, and empty when there is none. A copy that is gone is an error.
func (s Space) Changes(ctx context.Context) ([]api.Change, error) {
	st, err := s.load()
	switch {
	case err != nil:
		return nil, asFault(err)
	case s.Worktree && !st.hasCopy():
		return nil, s.copyGone(s.newLayout())
	case st.Base == "":
		return nil, nil
	case !st.hasCopy():
		changes, err := s.endRoundInPlace(ctx)
		return changes, asFault(err)
	}
	var edits []edit
	err = s.locked(ctx, noAccess, func(st *state) (err error) {
		if err := s.snapshot(ctx, st); err != nil {
			return err
		}
		if err := s.forgetTidiedSetup(ctx, st); err != nil {
			return err
		}
		edits, err = s.snapshotGit(st).edits(ctx, st.ownBase(), st.Last)
		return err
	})
	if err != nil {
		return nil, asFault(err)
	}
	return changesOf(edits), nil
}

// unlockIndex removes the lock that a killed git leaves, whether it was ours or a dead process's.
func (s Space) unlockIndex() { _ = os.Remove(s.path(indexFile + ".lock")) }

// snapshot records the task's files as st.Last. It needs the Store's lock. In
// place it is one search when nothing has changed, and two more processes otherwise.
func (s Space) snapshot(ctx context.Context, st *state) error {
	if err := s.reachable(st); err != nil {
		return err
	}
	s.unlockIndex()
	defer s.unlockIndex()

	g := s.snapshotGit(st)
	if err := s.checkNotWiped(ctx, g, st); err != nil {
		return err
	}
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

// checkNotWiped fails for a copy that was emptied, or deleted and then made again by the task's next
// write. Such a copy has lost its .git and most of its files, and must not pass for work that deletes them.
func (s Space) checkNotWiped(ctx context.Context, g git, st *state) error {
	if !st.hasCopy() || exists(filepath.Join(s.root(st), ".git")) {
		return nil
	}
	all, err := g.list(ctx)
	if err != nil {
		return err
	}
	left, err := newFolder(s.root(st)).filesAmong(all)
	if err != nil {
		return err
	}
	const fewestLost = 3
	lost := len(all) - len(left)
	lostAll := lost > 0 && len(left) == 0
	lostMost := lost > len(left) && lost >= fewestLost
	if lostAll || lostMost {
		return s.copyGone(st)
	}
	return nil
}

// differing lists, sorted, the paths that may differ from the Store's index.
func (s Space) differing(ctx context.Context, g git, st *state) ([]string, error) {
	names, err := s.listModifiedAndUntracked(ctx, g)
	if err != nil {
		return nil, err
	}
	inIgnoredDir, err := s.listIgnoredSub(ctx, g, st)
	if err != nil {
		return nil, err
	}
	names = append(names, inIgnoredDir...)
	if !st.hasCopy() {
		return st.withoutOldNestedRepos(sortedSet(names)), nil
	}
	if own, ok := s.copyGit(st); ok {
		// An ignored file counts once the task has added it to git. The task may also have broken its index.
		forced, _ := own.list(ctx, "--cached", "--ignored", "--exclude-standard")
		names = withoutSparse(ctx, own, append(names, forced...))
	}
	return s.withoutIncluded(sortedSet(names))
}

// largeIndexBytes is the index of about 2,500 files. From there on a second process costs less than it saves.
const largeIndexBytes = 256 << 10

// listModifiedAndUntracked gives the two searches of a large tree a process each, since one git does them in turn and they take about as long.
func (s Space) listModifiedAndUntracked(ctx context.Context, g git) ([]string, error) {
	index, err := os.Stat(s.path(indexFile))
	if err != nil || index.Size() < largeIndexBytes {
		return g.list(ctx, "--modified", "--others", "--exclude-standard")
	}
	var untracked []string
	var search errgroup.Group
	search.Go(panics.Catching(func() (err error) {
		untracked, err = g.list(ctx, "--others", "--exclude-standard")
		return err
	}))
	modified, err := g.list(ctx, "--modified", "--exclude-standard")
	if err := cmp.Or(err, search.Wait()); err != nil {
		return nil, err
	}
	return append(modified, untracked...), nil
}

// withoutIncluded leaves out the ignored files that the copy was given. They are never work, even if the
// task adds them to git or deletes the rule that ignores them.
func (s Space) withoutIncluded(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var included []string
	if err := readGob(s.path(includedFile), &included); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(included, name)
		return found
	}), nil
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

// listIgnoredSub lists the untracked files of Dir if that is ignored. No ignore rule can
// tell work from clutter there, so only dependencies and the Store are left out.
func (s Space) listIgnoredSub(ctx context.Context, g git, st *state) ([]string, error) {
	if !st.SubIgnored {
		return nil, nil
	}
	args := []string{"--others"}
	for _, name := range dependencyDirs {
		args = append(args, "--exclude="+name+"/")
	}
	names, err := g.list(ctx, append(args, "--", st.Sub)...)
	if store, relErr := filepath.Rel(g.dir, s.Store); relErr == nil {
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
		var plain, gone, nested, repos []string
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
			case info == nil || !info.IsDir() || st.hasCopy():
				gone = append(gone, name)
			case exists(under(g.dir, name+"/.git")):
				repos = append(repos, name)
			default:
				plain = append(plain, name)
			}
		}
		// Git does not list a nested repository while the index has a file of its name.
		submodules, formerFiles, err := g.splitSubmodules(ctx, repos)
		if err != nil {
			return nil, err
		}
		plain = append(plain, submodules...)
		gone = append(gone, formerFiles...)
		if len(gone)+len(nested) == 0 {
			return plain, nil
		}
		for _, name := range slices.Concat(gone, nested) {
			handled[name] = true
		}
		if err := g.dropEntries(ctx, gone); err != nil {
			return nil, err
		}
		if err := openNested(ctx, g, nested); err != nil {
			return nil, err
		}
		names, err = s.differing(ctx, g, st)
		if err != nil {
			return nil, err
		}
	}
}

// splitSubmodules parts the names that the index has as submodules from the others.
func (g git) splitSubmodules(ctx context.Context, names []string) (submodules, others []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	records, err := g.list(ctx, slices.Concat([]string{"--stage", "--"}, names)...)
	isSubmodule := map[string]bool{}
	for _, record := range records {
		if name, b := parseStaged(record); b.mode == modeSubmodule {
			isSubmodule[name] = true
		}
	}
	for _, name := range names {
		if isSubmodule[name] {
			submodules = append(submodules, name)
		} else {
			others = append(others, name)
		}
	}
	return submodules, others, err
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
		entries[dir+".de-run-placeholder"] = blob{mode: modePlain, id: empty}
	}
	return g.setEntries(ctx, entries)
}
