package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

// Warnings goes after Changes and DeliverBranches. It tells what the list of changes does not: files on ignored
// paths, what became of branches, and work that Apply will refuse. The result replaces any earlier one.
func (s Space) Warnings(ctx context.Context) (warnings []api.Message, err error) {
	st, err := s.load()
	if err != nil {
		return nil, asFault(err)
	}
	if !st.hasCopy() || !st.Begun {
		return s.rescueWarnings(st), nil
	}
	err = s.locked(ctx, noAccess, func(st *state) (err error) {
		if err := s.reachable(st); err != nil {
			return err
		}
		if err := s.alignApplied(ctx, st); err != nil {
			return err
		}
		warnings, _, err = s.leftInCopy(ctx, st)
		if err != nil {
			return err
		}
		surprises, err := s.surprisesInWork(ctx, st)
		if err != nil {
			return err
		}
		warnings = append(warnings, surprises...)
		takenBack, err := s.filesTakenBack(ctx, st)
		warnings = appendNaming(warnings, "workspace.left_start", takenBack)
		warnings = append(warnings, branchWarnings(st)...)
		return err
	})
	return warnings, asFault(err)
}

// leftInCopy tells of what Apply does not bring, and whether any of it would be missed if the Store were removed.
func (s Space) leftInCopy(ctx context.Context, st *state) (warnings []api.Message, matters bool, err error) {
	files, output, err := s.ignoredWork(ctx, st)
	if err != nil {
		return nil, false, err
	}
	var stranded []string
	for name, b := range st.Branches {
		if b.Stranded {
			stranded = append(stranded, strings.TrimPrefix(name, branchPrefix))
		}
	}
	root := s.root(st)
	warnings = appendNaming(warnings, "workspace.ignored_files", files, "dir", root)
	warnings = appendNaming(warnings, "workspace.ignored_output", output)
	warnings = appendNaming(warnings, "workspace.branch_stranded", stranded, "dir", root)
	stashed := s.hasStash(ctx, st)
	if stashed {
		warnings = append(warnings, api.NewMessage("workspace.stash_left", "dir", root))
	}
	strays := s.strayCommits(ctx, st)
	warnings = appendNaming(warnings, "workspace.stray_commits", strays, "dir", root)
	outside := s.outsideWorktrees(st)
	warnings = appendNaming(warnings, "workspace.outside_worktrees", outside)
	matters = stashed || len(files)+len(stranded)+len(strays)+len(outside)+len(st.Rescued) > 0
	return append(warnings, s.rescueWarnings(st)...), matters, nil
}

// surprisesInWork tells of what Apply does bring, although the task seldom means it.
func (s Space) surprisesInWork(ctx context.Context, st *state) (warnings []api.Message, err error) {
	marked, err := s.filesWithOwnMarkers(ctx, st)
	if err != nil {
		return nil, err
	}
	warnings = appendNaming(warnings, "workspace.own_markers", marked)
	reverted, err := s.filesReverted(ctx, st)
	if err != nil {
		return nil, err
	}
	warnings = appendNaming(warnings, "workspace.reverts_uncommitted", s.withoutInherited(st, reverted))
	disowned, err := s.filesLosingInheritedWork(ctx, st)
	if err != nil {
		return nil, err
	}
	warnings = appendNaming(warnings, "planwork.reverts_inherited", disowned)
	dropped, err := s.filesLosingAppliedWork(ctx, st)
	return appendNaming(warnings, "workspace.reverts_applied", s.withoutInherited(st, dropped)), err
}

// MergeWarnings tells of an Apply or an Undo that is under way, or was killed. It starts no process.
func (s Space) MergeWarnings() (warnings []api.Message) {
	st, err := s.load()
	if err != nil {
		return nil
	}
	if st.isWritingToCaller() {
		warnings = append(warnings, api.NewMessage("workspace.half_merged"))
	}
	if st.unchecked() != nil && !s.isPlainlyBackedOut(st) {
		warnings = append(warnings, api.NewMessage("workspace.unchecked"))
	}
	return warnings
}

func (s Space) hasStash(ctx context.Context, st *state) bool {
	own, ok := s.copyGit(st)
	if !ok || st.isLinkedWorktree() {
		return false
	}
	_, err := own.run(ctx, "rev-parse", "--quiet", "--verify", "refs/stash")
	return err == nil
}

func branchWarnings(st *state) []api.Message {
	var delivered, mixed []string
	for name, b := range st.Branches {
		if b.Delivered != "" {
			delivered = append(delivered, strings.TrimPrefix(name, branchPrefix))
			mixed = append(mixed, b.Mixed...)
		}
	}
	return appendNaming(appendNaming(nil, "workspace.branch_delivered", delivered), "workspace.branch_mixed", mixed)
}

func (s Space) rescueWarnings(st *state) (warnings []api.Message) {
	for _, r := range st.Rescued {
		warnings = appendNaming(warnings, "workspace.rescued", r.Paths, "dir", filepath.Join(s.recordDir(r.Record), oldFilesDir))
	}
	return warnings
}
