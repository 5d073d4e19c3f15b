package workspace

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const branchPrefix = "refs/heads/"

// branch is a branch that the task has made or moved.
type branch struct {
	// Tip is its commit in the copy.
	Tip string `json:"tip"`
	// Delivered is the commit that the caller's branch of that name was last given.
	Delivered string `json:"delivered,omitempty"`
	// Stranded says that Tip is only in the copy, as the name is the caller's.
	Stranded bool `json:"stranded,omitempty"`
	// Mixed lists the files that hold uncommitted lines of the caller's, as the task edited those.
	Mixed []string `json:"mixed,omitempty"`
}

// DeliverBranches goes after each round. It gives the caller's repository each branch that the task made, if the
// name is free, and later moves it for as long as the caller has neither moved it nor checked it out. The
// commits are rewritten to sit on the caller's HEAD, so that a push does not publish their uncommitted files.
// Warnings tells what became of each branch.
func (s Space) DeliverBranches(ctx context.Context) error {
	if !s.Worktree {
		return nil
	}
	return asFault(s.locked(ctx, noAccess, func(st *state) error {
		if err := s.reachable(st); err != nil {
			return err
		}
		own, ok := s.copyGit(st)
		if !ok || st.isLinkedWorktree() {
			return nil
		}
		// A repository that the task has broken, or made afresh, has nothing that fits the caller's history.
		if _, err := own.run(ctx, "cat-file", "-e", st.Starts[0].Commit); err != nil {
			return ctx.Err()
		}
		return s.deliverBranches(ctx, st, own)
	}))
}

func (s Space) deliverBranches(ctx context.Context, st *state, own git) error {
	given := map[string]string{}
	if err := readGob(s.path(refsFile), &given); err != nil {
		return err
	}
	inCopy, err := own.refs(ctx, branchPrefix)
	if err != nil {
		return err
	}
	maps.DeleteFunc(st.Branches, func(name string, b branch) bool {
		current, stillThere := inCopy[name]
		return b.Stranded && (!stillThere || current.id == given[name])
	})
	for _, name := range slices.Sorted(maps.Keys(inCopy)) {
		tip := inCopy[name].id
		b := st.Branches[name]
		if tip == given[name] || tip == b.Tip && !b.Stranded {
			continue
		}
		commit, mixed, err := s.withoutUncommitted(ctx, st, own, tip, given)
		if err != nil {
			return err
		}
		hasNoCommits := slices.ContainsFunc(st.Starts, func(begin start) bool { return begin.Head == commit })
		delivered, err := s.deliver(ctx, st, name, commit, b.Delivered, given[name] != "")
		if err != nil {
			return err
		}
		if !delivered && hasNoCommits {
			continue
		}
		b.Tip = tip
		b.Stranded = !delivered
		if delivered {
			b.Delivered = commit
			b.Mixed = mixed
		}
		if st.Branches == nil {
			st.Branches = map[string]branch{}
		}
		st.Branches[name] = b
		if err := s.save(st); err != nil {
			return err
		}
	}
	return s.save(st)
}

// deliver points the caller's branch at a commit from the copy, unless the branch is the caller's own.
func (s Space) deliver(ctx context.Context, st *state, name, commit, earlier string, wasCallers bool) (bool, error) {
	if err := s.checkOrigin(st); err != nil {
		return false, err
	}
	g := s.gitAt(st.Origin).unconfined()
	refs, err := g.refs(ctx)
	if err != nil {
		return false, err
	}
	current, taken := refs[name]
	if current.id == commit && !wasCallers {
		return true, nil
	}
	isStillOurs := current.id == earlier && !current.checkedOut
	if wasCallers || taken && !isStillOurs || clashes(name, refs) {
		return false, nil
	}
	revisions := commit + "\n"
	for _, r := range refs {
		revisions += "^" + r.id + "\n"
	}
	lender := quote(filepath.ToSlash(filepath.Join(s.root(st), ".git", "objects")))
	_, err = g.with("GIT_ALTERNATE_OBJECT_DIRECTORIES="+lender).pipe(ctx, revisions,
		"pack-objects", "--revs", "--non-empty", "--quiet", filepath.Join(st.Common, "objects", "pack", "pack"))
	if err != nil {
		return false, err
	}
	// Git compares the old value, so of two tasks that want one name only the first gets it.
	_, err = g.run(ctx, "update-ref", "-m", "de-run", name, commit, current.id)
	return err == nil, ctx.Err()
}

// withoutUncommitted replays the task's commits without the commits of the caller's uncommitted files. The
// same history always gives the same commits. Where the task edited an uncommitted line, its whole file is kept.
func (s Space) withoutUncommitted(ctx context.Context, st *state, own git, tip string, given map[string]string) (commit string, mixed []string, err error) {
	rewritten := map[string]string{}
	revisions := []string{tip}
	for _, begin := range st.Starts {
		revisions = append(revisions, "^"+begin.Commit)
		if begin.Commit != begin.Head {
			rewritten[begin.Commit] = begin.Head
		}
	}
	if len(rewritten) == 0 {
		return tip, nil, nil
	}
	for _, id := range given {
		revisions = append(revisions, "^"+id)
	}
	out, err := own.pipe(ctx, strings.Join(revisions, "\n")+"\n", "rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents", "--stdin")
	if err != nil {
		return "", nil, err
	}
	for line := range strings.Lines(string(out)) {
		ids := strings.Fields(line)
		replayed, conflicts, err := s.replay(ctx, st, own, ids[0], ids[1:], rewritten)
		if err != nil {
			return "", nil, err
		}
		rewritten[ids[0]] = replayed
		mixed = append(mixed, conflicts...)
	}
	return cmp.Or(rewritten[tip], tip), sortedSet(mixed), nil
}

// replay makes a commit's change on the rewritten form of its first parent.
func (s Space) replay(ctx context.Context, st *state, own git, commit string, parents []string, rewritten map[string]string) (string, []string, error) {
	newParents := make([]string, len(parents))
	for i, parent := range parents {
		newParents[i] = cmp.Or(rewritten[parent], parent)
	}
	// The uncommitted files are also in a commit that amends theirs, or begins a history of its own.
	m := treeMerge{base: st.Starts[0].Commit, ours: st.Starts[0].Head, theirs: commit}
	if len(parents) > 0 && parents[0] != st.Starts[0].Head {
		m.base = parents[0]
		m.ours = newParents[0]
	}
	for i := 1; i < len(st.Starts); i++ {
		// The merge that Sync made brings only what the caller committed.
		if len(parents) == 2 && parents[1] == st.Starts[i].Commit {
			m.base = st.Starts[i-1].Head
			m.theirs = st.Starts[i].Head
			if m.base == m.theirs {
				return newParents[0], nil, nil
			}
		}
	}
	tree, conflicts, err := s.mergeTrees(ctx, own, m)
	if err != nil || tree == commit && slices.Equal(parents, newParents) {
		return commit, nil, err
	}
	conflicts = slices.DeleteFunc(conflicts, func(name string) bool {
		_, deleted := own.run(ctx, "cat-file", "-e", commit+":"+name)
		return deleted != nil
	})
	tree, err = own.line(ctx, "rev-parse", tree+"^{tree}")
	if err != nil {
		return "", nil, err
	}
	text, err := own.run(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", nil, err
	}
	id, err := own.pipe(ctx, reparent(string(text), tree, newParents), "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(string(id)), conflicts, err
}

// reparent gives a commit object another tree and parents. A signature would no longer hold, and is dropped.
func reparent(object, tree string, parents []string) string {
	headers, message, _ := strings.Cut(object, "\n\n")
	lines := []string{"tree " + tree}
	for _, parent := range parents {
		lines = append(lines, "parent "+parent)
	}
	for line := range strings.SplitSeq(headers, "\n") {
		if key, _, _ := strings.Cut(line, " "); key == "author" || key == "committer" || key == "encoding" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n\n" + message
}
