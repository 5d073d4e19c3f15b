package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// refuseTakingBack fails if the unapplied work would take back what the caller had.
func (s Space) refuseTakingBack(ctx context.Context, st *state) ([]string, error) {
	names, err := s.filesTakenBack(ctx, st)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return names, failure("workspace.takes_back", "paths", firstFew(names))
}

// fork is where the task's history parts from the caller's.
type fork struct {
	// commit is empty if the task has all of the caller's history.
	commit string
	// guessed says that the task may well have stayed where it began.
	guessed bool
}

// filesTakenBack names the files in which the unapplied work loses something that the caller had, because the
// task left its starting commit. While its HEAD descends from that commit, every change is work that it meant.
func (s Space) filesTakenBack(ctx context.Context, st *state) ([]string, error) {
	lacksInherited := st.Inherited != "" && s.lacksLayers(st)
	if st.Applied == st.Last && !lacksInherited {
		return nil, nil
	}
	f := s.findFork(ctx, st)
	if f.commit == "" {
		return nil, ctx.Err()
	}
	begin := st.Base
	if !st.isLinkedWorktree() {
		begin = st.Starts[len(st.Starts)-1].Commit
	}
	g := s.snapshotGit(st)
	leftBehind, err := g.editsByPath(ctx, f.commit, begin)
	if err != nil {
		return nil, err
	}
	work, err := g.editsByPath(ctx, st.Applied, st.Last)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(work, func(name string, e edit) bool { return e.after.absent() && !exists(under(st.Origin, name)) })
	// The starting commit also held the work of earlier tasks, which would count as applied although it is gone.
	if lacksInherited {
		own, err := g.editsByPath(ctx, st.Inherited, st.Last)
		if err != nil {
			return nil, err
		}
		maps.Copy(work, own)
	}
	var names []string
	for name, e := range work {
		callers, ok := leftBehind[name]
		if !ok {
			continue
		}
		lost := e.after == callers.before
		if !lost && !f.guessed {
			lost, err = g.losesEdit(ctx, callers, e.after)
			if err != nil {
				return nil, err
			}
		}
		if lost {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// filesReverted names the files in which the unapplied work drops all that the caller had not committed, although
// the task stayed on its starting commit: `git checkout main -- .` does that. It may be what the caller asked for.
func (s Space) filesReverted(ctx context.Context, st *state) (names []string, err error) {
	if st.isLinkedWorktree() {
		return nil, nil
	}
	begin := st.Starts[len(st.Starts)-1]
	g := s.snapshotGit(st)
	uncommitted, err := g.editsByPath(ctx, begin.Head, begin.Commit)
	if err != nil || len(uncommitted) == 0 {
		return nil, err
	}
	work, err := g.edits(ctx, st.Applied, st.Last)
	if err != nil {
		return nil, err
	}
	names = pathsReversing(work, uncommitted)
	if needsForce := len(names) > 0 && s.findFork(ctx, st).commit != ""; needsForce {
		return nil, nil
	}
	return names, nil
}

// filesLosingAppliedWork names the files in which a later round has dropped all that an earlier Apply brought.
// The task never had to commit that work, so a mere `git checkout -- .` does it.
func (s Space) filesLosingAppliedWork(ctx context.Context, st *state) (names []string, err error) {
	if st.Applied == st.Base {
		return nil, nil
	}
	g := s.snapshotGit(st)
	work, err := g.edits(ctx, st.Applied, st.Last)
	if err != nil || len(work) == 0 {
		return nil, err
	}
	applied, err := g.editsByPath(ctx, st.Base, st.Applied)
	return pathsReversing(work, applied), err
}

// pathsReversing names the files that the work puts back as they were before the earlier edits.
// A file that was renamed is listed under its new name, and so does not count.
func pathsReversing(work []edit, earlier map[string]edit) (names []string) {
	for _, e := range work {
		first, ok := earlier[e.Path]
		if ok && e.after == first.before {
			names = append(names, e.Path)
		}
	}
	return names
}

// findFork asks the copy's repository, which the task may have broken in any way.
func (s Space) findFork(ctx context.Context, st *state) fork {
	own, hasRepository := s.copyGit(st)
	if st.isLinkedWorktree() {
		// Such a copy has no commit of the caller's uncommitted files, so a mere tidy-up takes them back.
		if !hasRepository {
			return fork{}
		}
		head, _ := own.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
		common, _ := s.gitAt(st.Origin).line(ctx, "merge-base", "HEAD", head)
		return fork{commit: common, guessed: true}
	}
	begin := st.Starts[len(st.Starts)-1]
	unknown := fork{commit: begin.Head, guessed: true}
	if !hasRepository {
		return unknown
	}
	common, err := own.line(ctx, "merge-base", "HEAD", begin.Commit)
	if common == begin.Commit {
		return fork{}
	}
	if err == nil {
		return fork{commit: common}
	}
	if _, err := own.run(ctx, "cat-file", "-e", begin.Commit); err != nil {
		return unknown // the task has made a new repository
	}
	return fork{commit: emptyTree(begin.Commit)} // the task is on an orphan branch
}

// losesEdit reports whether a file lacks a line that the edit added, or has one that it removed.
// After git commit --amend or git reset --soft the task has left its commit, and lost nothing.
func (g git) losesEdit(ctx context.Context, e edit, now blob) (bool, error) {
	if now.absent() || e.before.mode == modeSubmodule || e.after.mode == modeSubmodule {
		return true, nil
	}
	var lines [3]map[string]bool
	for i, b := range []blob{e.before, e.after, now} {
		text, err := g.read(ctx, b)
		if err != nil {
			return false, err
		}
		lines[i] = map[string]bool{}
		for line := range strings.Lines(string(text)) {
			lines[i][strings.TrimRight(line, "\r\n")] = true
		}
	}
	before, after, has := lines[0], lines[1], lines[2]
	for line := range after {
		if !before[line] && !has[line] {
			return true, nil
		}
	}
	for line := range before {
		if !after[line] && has[line] {
			return true, nil
		}
	}
	return false, nil
}
