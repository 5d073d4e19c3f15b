package workspace

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Sync merges the caller's current files into the copy, with markers where they conflict with the task's work, so
// that a later Apply brings only that work. The copy's HEAD gains a commit of those files. No round may be running.
// Like Apply without Force, it refuses work that takes back what the caller had.
func (s Space) Sync(ctx context.Context) (Outcome, error) {
	if !s.Worktree {
		return newOutcome(), failure("workspace.in_place")
	}
	var outcome Outcome
	err := s.locked(ctx, s.accessToEntry(), func(st *state) (err error) {
		outcome, err = s.sync(ctx, st)
		return err
	})
	if err != nil {
		return Outcome{Changes: []api.Change{}, TakesBack: outcome.TakesBack}, asFault(err)
	}
	return outcome, nil
}

func (s Space) sync(ctx context.Context, st *state) (Outcome, error) {
	if err := cmp.Or(s.reachable(st), s.checkOrigin(st)); err != nil {
		return Outcome{}, err
	}
	if st.Begun {
		if _, err := s.findUnapplied(ctx, st); err != nil {
			return Outcome{}, err
		}
		if names, err := s.refuseTakingBack(ctx, st); err != nil {
			return Outcome{TakesBack: names}, err
		}
	} else if st.isLinkedWorktree() {
		return nothingToDo(), nil // no snapshot says what it was given
	}
	st.Copied = cmp.Or(st.Copied, st.Base)
	st.Prepared = cmp.Or(st.Prepared, st.Copied)
	shared := cmp.Or(st.Applied, st.Copied)

	caller, err := s.snapshotCaller(ctx, st, shared)
	if err != nil {
		return Outcome{}, err
	}
	p, synced, err := s.planSync(ctx, st, shared, caller.tree)
	if err != nil {
		return Outcome{}, err
	}
	base, _, err := s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: shared, ours: cmp.Or(st.Base, shared), theirs: synced})
	if err != nil {
		return Outcome{}, err
	}
	inherited := st.Inherited
	if inherited != "" {
		inherited, _, err = s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: shared, ours: inherited, theirs: synced})
		if err != nil {
			return Outcome{}, err
		}
	}
	staysCovered := st.Covered != "" && st.Covered == st.Last && len(p.outcome().Conflicts) == 0
	if err := s.expectNewFiles(ctx, st, p); err != nil {
		return Outcome{}, err
	}
	previous := st.Starts
	err = s.carryOut(ctx, st, p, func(string) {
		st.Starts = append(st.Starts, caller.start)
		st.Marked = sortedSet(append(s.unresolved(st), p.outcome().Conflicts...))
		st.Inherited = inherited
		if st.Begun {
			st.Base = base
			st.Applied = synced
		} else {
			st.Copied = synced
			st.Prepared = ""
		}
	})
	if err != nil {
		return Outcome{}, err
	}
	if err := s.updateRepository(ctx, st, caller, previous); err != nil {
		return Outcome{}, err
	}
	if err := s.snapshot(ctx, st); err != nil || !staysCovered {
		return p.doneOutcome(), err
	}
	st.Covered = st.Last
	return p.doneOutcome(), s.save(st)
}

// callerNow is the caller's checkout at a Sync.
type callerNow struct {
	source *source
	start  start
	// tree is the snapshot of its files, and withoutFile has the entries of the commit that are not among them.
	tree        string
	withoutFile []string
}

// snapshotCaller takes the snapshot that the copy and the caller last shared.
func (s Space) snapshotCaller(ctx context.Context, st *state, shared string) (now callerNow, err error) {
	r, _ := findRepo(st.Origin) // checkOrigin has found it
	now.source, err = s.scanSource(ctx, st, r)
	if err != nil {
		return now, err
	}
	if err := linkObjects(ctx, filepath.Join(st.Common, "objects"), s.path(objectsDir)); err != nil {
		return now, err
	}
	g := s.callerGit(st).withIndex(s.scratch("caller-index"))
	now.start, now.withoutFile, err = commitSource(ctx, g, now.source)
	if err != nil {
		return now, err
	}
	if err := g.dropEntries(ctx, now.withoutFile); err != nil {
		return now, err
	}
	// The caller's git does not list applied work that lies on an ignored path or in a submodule.
	grown, err := g.editsByPath(ctx, st.Copied, shared)
	if err != nil {
		return now, err
	}
	present, err := newFolder(st.Origin).filesAmong(slices.Sorted(maps.Keys(grown)))
	if err != nil {
		return now, err
	}
	if err := g.updateEntries(ctx, present); err != nil {
		return now, err
	}
	now.tree, err = g.writeTree(ctx)
	return now, err
}

// planSync also returns the snapshot that the copy and the caller share once the plan is carried out.
func (s Space) planSync(ctx context.Context, st *state, shared, callerTree string) (p *plan, synced string, err error) {
	g := s.snapshotGit(st)
	// The caller never had what the setup made, which must not look as if they had deleted it.
	wanted, _, err := s.mergeTrees(ctx, g, treeMerge{base: st.Copied, ours: st.Prepared, theirs: callerTree})
	if err != nil {
		return nil, "", err
	}
	wanted, err = s.keepIncluded(ctx, g, shared, wanted)
	if err != nil {
		return nil, "", err
	}
	edits, err := g.edits(ctx, shared, wanted)
	if err != nil {
		return nil, "", err
	}
	m, err := s.mergeFromSnapshot(ctx, st, edits, true)
	if err != nil {
		return nil, "", err
	}
	p, err = s.plan(ctx, st, m)
	if err != nil {
		return nil, "", err
	}
	synced, err = s.editTree(ctx, g, wanted, p.unmade())
	return p, synced, err
}

// keepIncluded returns the tree to, with the ignored files that the copy was given as they are in from.
// No snapshot of the copy gains such a file, so Apply would delete it if the caller has since added it to git.
func (s Space) keepIncluded(ctx context.Context, g git, from, to string) (string, error) {
	var included []string
	if err := readGob(s.path(includedFile), &included); err != nil || len(included) == 0 {
		return to, err
	}
	edits, err := g.editsByPath(ctx, from, to)
	if err != nil {
		return "", err
	}
	entries := map[string]blob{}
	for _, name := range included {
		if e, ok := edits[name]; ok {
			entries[name] = e.before
		}
	}
	return s.editTree(ctx, g, to, entries)
}

// expectNewFiles enters the files that the plan brings in the Store's index. The copy's rules may ignore one,
// and if no snapshot saw it, Apply would delete the caller's.
func (s Space) expectNewFiles(ctx context.Context, st *state, p *plan) error {
	entries := map[string]blob{}
	for _, a := range p.actions {
		if !a.unmarkable && !a.after.absent() {
			entries[a.Path] = a.after
		}
	}
	st.IndexDirty = true
	if err := s.save(st); err != nil {
		return err
	}
	s.unlockIndex()
	return s.snapshotGit(st).setEntries(ctx, entries)
}

// updateRepository brings the copy's HEAD, index and refs up to the caller's, so that
// what came from the caller does not look like a mess to tidy.
func (s Space) updateRepository(ctx context.Context, st *state, caller callerNow, previous []start) error {
	dotGit := filepath.Join(s.root(st), ".git")
	own, hasRepository := s.copyGit(st)
	if hasRepository && len(previous) > 0 {
		if err := removeLinksInRepository(dotGit); err != nil {
			return err
		}
		// A repository that the task made afresh borrows nothing.
		if err := borrowObjects(filepath.Join(dotGit, "objects"), s.path(objectsDir)); err != nil {
			return err
		}
		if err := copyRepositoryFiles(caller.source.repo, dotGit); err != nil {
			return err
		}
		if err := s.refreshRefs(ctx, own, caller.source); err != nil {
			return err
		}
		if err := s.moveHead(ctx, own, previous[len(previous)-1].Commit, caller.start.Commit); err != nil {
			return err
		}
	} else {
		if err := s.replaceRepository(ctx, st, caller.source); err != nil {
			return err
		}
		own, _ = s.copyGit(st)
	}
	if err := os.RemoveAll(filepath.Join(dotGit, "index.lock")); err != nil {
		return err
	}
	if _, err := own.run(ctx, "read-tree", "HEAD"); err != nil {
		return err
	}
	notCheckedOut := slices.DeleteFunc(caller.withoutFile, func(name string) bool { return !caller.source.sparse[name] })
	return own.feed(ctx, notCheckedOut, "update-index", "--skip-worktree", "-z", "--stdin")
}

// replaceRepository gives a repository of its own to a copy that is a linked worktree, or has lost its .git.
func (s Space) replaceRepository(ctx context.Context, st *state, src *source) error {
	config, err := s.configForCopy(ctx, st, src.head)
	if err != nil {
		return err
	}
	if err := s.removeEntry(st.Common); err != nil {
		return err
	}
	if err := removeAll(filepath.Join(s.root(st), ".git")); err != nil {
		return err
	}
	if err := s.writeFence(st); err != nil {
		return err
	}
	return s.initRepository(st, src, config)
}

// moveHead goes to the new start, by a merge if the task has made commits on the old one.
func (s Space) moveHead(ctx context.Context, own git, oldStart, newStart string) error {
	head, _ := own.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD") // an orphan branch has none
	if _, err := own.run(ctx, "merge-base", "--is-ancestor", oldStart, head); err != nil {
		_, err := own.run(ctx, "update-ref", "--no-deref", "HEAD", newStart)
		return err
	}
	if oldStart == newStart {
		return nil
	}
	next := newStart
	if head != oldStart {
		tree, _, err := s.mergeTrees(ctx, own, treeMerge{base: oldStart, ours: head, theirs: newStart})
		if err != nil {
			return err
		}
		next, err = own.commit(ctx, tree+"^{tree}", "Merge the project's current files", head, newStart)
		if err != nil {
			return err
		}
	}
	_, err := own.run(ctx, "update-ref", "HEAD", next)
	return err
}

// refreshRefs follows the caller in the refs that the task has neither moved nor checked out.
func (s Space) refreshRefs(ctx context.Context, own git, src *source) error {
	given := map[string]string{}
	if err := readGob(s.path(refsFile), &given); err != nil {
		return err
	}
	inCopy, err := own.refs(ctx)
	if err != nil {
		return err
	}
	var updates strings.Builder
	for name, callers := range src.refs {
		untouched := inCopy[name].id == given[name] && !inCopy[name].checkedOut
		if untouched && callers.target == "" && callers.id != given[name] && !clashes(name, inCopy) {
			updates.WriteString("update " + name + " " + callers.id + "\n")
			given[name] = callers.id
		}
	}
	if updates.Len() == 0 {
		return nil
	}
	if _, err := own.pipe(ctx, updates.String(), "update-ref", "--stdin"); err != nil {
		return err
	}
	return writeGob(s.path(refsFile), given)
}

// clashes reports whether a new ref's name is a folder of another's, or the reverse.
func clashes(name string, refs map[string]ref) bool {
	if _, isOld := refs[name]; isOld {
		return false
	}
	for other := range refs {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return true
		}
	}
	return false
}

// Unresolved names the files in which a Sync left markers that are still there.
func (s Space) Unresolved() ([]string, error) {
	st, err := s.load()
	if err != nil {
		return nil, asFault(err)
	}
	return s.unresolved(st), nil
}

func (s Space) unresolved(st *state) []string {
	names := merge{intoCopy: true}.labels()
	return slices.DeleteFunc(sortedSet(st.Marked), func(name string) bool {
		text, _ := os.ReadFile(under(s.root(st), name)) // deleting the file resolves it too
		for line := range bytes.Lines(text) {
			marker := string(bytes.TrimSpace(line))
			if marker == "<<<<<<< "+names.ours || marker == ">>>>>>> "+names.theirs {
				return false
			}
		}
		return true
	})
}
