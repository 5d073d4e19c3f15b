package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// strayCommits lists the commits that the task made on a detached HEAD and then left by a checkout, if nothing
// else holds their work. A copy begins detached, so an ordinary `git commit; git checkout main` does this.
func (s Space) strayCommits(ctx context.Context, st *state) (strays []string) {
	own, ok := s.copyGit(st)
	if !ok || st.isLinkedWorktree() {
		return nil
	}
	const shortID = 12
	for _, commit := range detachedHeadsLeft(filepath.Join(s.root(st), ".git", "logs", "HEAD")) {
		if holdsStrayWork(ctx, own, st, commit) {
			strays = append(strays, commit[:min(shortID, len(commit))])
		}
	}
	return strays
}

// detachedHeadsLeft reads a reflog. A checkout's entry names the branch that it left, or else the commit.
func detachedHeadsLeft(reflog string) (commits []string) {
	text, _ := os.ReadFile(reflog) // there is none until HEAD has moved
	for line := range strings.Lines(string(text)) {
		left, _, _ := strings.Cut(line, " ")
		if left != "" && strings.Contains(line, "\tcheckout: moving from "+left+" to ") {
			commits = append(commits, left)
		}
	}
	return sortedSet(commits)
}

// holdsStrayWork is false if git fails, since the task may have pruned the commit.
func holdsStrayWork(ctx context.Context, own git, st *state, commit string) bool {
	args := []string{"rev-list", "--no-merges", "--cherry-pick", "--right-only", "HEAD..." + commit, "--not", "--branches", "--tags", "--remotes"}
	for _, begin := range st.Starts {
		args = append(args, begin.Commit)
	}
	onlyThere, err := own.line(ctx, append(args, "--")...)
	if err != nil || onlyThere == "" {
		return false
	}
	// The task may have brought the files back with no trace in its history, as git merge --squash does.
	made, _ := own.editsByPath(ctx, st.Starts[len(st.Starts)-1].Commit, commit)
	changedSince, _ := own.editsByPath(ctx, commit, st.Last)
	for name := range made {
		if _, changed := changedSince[name]; changed {
			return true
		}
	}
	return false
}

// outsideWorktrees lists the folders that the task made with `git worktree add` outside its copy, where no snapshot looks.
func (s Space) outsideWorktrees(st *state) (dirs []string) {
	entriesDir := filepath.Join(s.root(st), ".git", "worktrees")
	entries, _ := os.ReadDir(entriesDir) // most copies have none
	for _, entry := range entries {
		dotGit, ok := readPointer(filepath.Join(entriesDir, entry.Name(), "gitdir"), "")
		if !ok || !exists(dotGit) {
			continue
		}
		isCopy := func(dir string) bool { return sameFile(dir, s.root(st)) }
		if !slices.ContainsFunc(slices.Collect(upFrom(dotGit)), isCopy) {
			dirs = append(dirs, filepath.Dir(dotGit))
		}
	}
	return dirs
}

// filesWithOwnMarkers names the unapplied files that hold conflict markers from a merge, a rebase or a stash of the task's own.
func (s Space) filesWithOwnMarkers(ctx context.Context, st *state) (names []string, err error) {
	edits, _, err := s.snapshotGit(st).diffTrees(ctx, st.Applied, st.Last, "--find-renames", "-G^<<<<<<< ")
	if err != nil {
		return nil, err
	}
	fromSync := s.unresolved(st)
	for _, e := range edits {
		if !e.after.regular() || slices.Contains(fromSync, e.Path) {
			continue
		}
		text, _ := os.ReadFile(under(s.root(st), e.Path)) // a file that has gone holds no markers
		if hasLineStarting(text, "<<<<<<< ") && hasLineStarting(text, ">>>>>>> ") {
			names = append(names, e.Path)
		}
	}
	return names, nil
}

func hasLineStarting(text []byte, prefix string) bool {
	return bytes.HasPrefix(text, []byte(prefix)) || bytes.Contains(text, []byte("\n"+prefix))
}
