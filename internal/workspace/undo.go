package workspace

import (
	"context"
	"os"
	"path"
	"slices"
	"time"

	"de-run/internal/api"
)

// Undo takes back the last Apply, all or nothing, and may be repeated for the one before. For a task in place it
// takes back what changed in its Periods. The caller's later edits stay, and a conflict with one changes nothing.
// What was undone is unapplied work.
func (s Space) Undo(ctx context.Context) (Outcome, error) {
	if !s.Worktree && !s.Begun() {
		return nothingToDo(), nil
	}
	return s.mergeLocked(ctx, func(st *state) (Outcome, error) {
		switch {
		case len(st.Applies) > 0:
			return s.undoApply(ctx, st)
		case !s.Worktree:
			return s.undoInPlace(ctx, st)
		case st.HasLayers:
			return nothingToDo(), s.refuseUndoOfAnother()
		case st.hasCopy() && st.Applied == st.Base:
			return nothingToDo(), nil
		case st.Discarded || !st.hasCopy():
			return Outcome{}, s.copyGone(s.storedLayout())
		}
		return s.undoUnrecorded(ctx, st)
	})
}

// UndoTakesPeriods reports whether Undo would take back all that changed in the Periods, and not one Apply.
func (s Space) UndoTakesPeriods() bool {
	st, err := s.load()
	return err == nil && !s.Worktree && len(st.Applies) == 0 && st.Last != st.Base
}

// HoldsUndoneWork reports whether the Store is the only place that has work which Undo took back.
func (s Space) HoldsUndoneWork() bool {
	st, err := s.load()
	return err == nil && len(st.Undos) > 0
}

// callersWork is the snapshot with the part of the work that the caller has.
func (st *state) callersWork() string {
	if st.hasCopy() {
		return st.Applied
	}
	return st.Last
}

func (st *state) setCallersWork(tree string) {
	if st.hasCopy() {
		st.Applied = tree
		return
	}
	st.Last = tree
	st.IndexDirty = true
}

// planReversal plans the merge that reverses an earlier one, and returns what callersWork is after it.
func (s Space) planReversal(ctx context.Context, st *state, earlier merged) (p *plan, tree string, err error) {
	if !exists(st.Origin) {
		return nil, "", s.originGone(st)
	}
	m, err := s.readManifest(earlier.Record)
	if err != nil {
		return nil, "", err
	}
	p, err = s.plan(ctx, st, merge{edits: m.reversedWithRenames(st.Origin), versions: recordVersions{dir: s.recordDir(earlier.Record)}})
	if err != nil {
		return nil, "", err
	}
	p.oldDirs = m.OldDirs
	switch {
	case earlier.First:
		return p, st.Base, nil
	case st.hasCopy() && s.reachable(st) != nil:
		return p, earlier.Before, nil // the snapshots went with the copy
	}
	tree, _, err = s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: earlier.After, ours: st.callersWork(), theirs: earlier.Before})
	return p, tree, err
}

func (s Space) undoApply(ctx context.Context, st *state) (Outcome, error) {
	last := len(st.Applies) - 1
	p, tree, err := s.planReversal(ctx, st, st.Applies[last])
	if err != nil {
		return Outcome{}, err
	}
	return s.carryOutUndo(ctx, st, p, tree, st.Applies[:last])
}

// carryOutUndo keeps the undo's record if nothing else holds the work.
func (s Space) carryOutUndo(ctx context.Context, st *state, p *plan, tree string, appliesLeft []merged) (Outcome, error) {
	if outcome := p.outcome(); len(outcome.Conflicts) > 0 {
		return outcome, nil
	}
	copyHoldsWork := st.hasCopy() && !st.Discarded && exists(s.root(st))
	return p.doneOutcome(), s.carryOut(ctx, st, p, func(record string) {
		var undone merged
		if len(st.Applies) > 0 {
			undone = st.Applies[len(st.Applies)-1]
		}
		if !copyHoldsWork {
			st.Undos = append(st.Undos, merged{Record: record, Before: st.callersWork(), After: tree, Token: undone.Token})
		}
		st.Applies = appliesLeft
		st.forgetLayersOf(undone)
		st.setCallersWork(tree)
	})
}

// undoUnrecorded takes back all that was applied before merges had records, as in format 1.
func (s Space) undoUnrecorded(ctx context.Context, st *state) (Outcome, error) {
	if err := s.reachable(st); err != nil {
		return Outcome{}, err
	}
	edits, err := s.snapshotGit(st).edits(ctx, st.Applied, st.Base)
	if err != nil {
		return Outcome{}, err
	}
	return s.undoToBase(ctx, st, edits)
}

func (s Space) undoInPlace(ctx context.Context, st *state) (Outcome, error) {
	switch {
	case st.Base == "", st.SnapshotMissed, st.awaitsSnapshot():
		return Outcome{}, failure("workspace.snapshot_missing")
	case st.Last == st.Base:
		return nothingToDo(), nil
	}
	if err := s.reachable(st); err != nil {
		return Outcome{}, err
	}
	edits, err := s.snapshotGit(st).edits(ctx, st.Last, st.Base)
	if err != nil {
		return Outcome{}, err
	}
	changedIgnoreRules := slices.ContainsFunc(edits, func(e edit) bool { return path.Base(e.Path) == ".gitignore" })
	var wasIgnored map[string]bool
	if changedIgnoreRules {
		wasIgnored, err = s.ignoredAtBase(ctx, st, edits)
		if err != nil {
			return Outcome{}, err
		}
	}
	var kept []string
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		isSubmodule := e.before.mode == modeSubmodule || e.after.mode == modeSubmodule
		// A file of the caller's seems new when the task deletes the rule that ignored it.
		seemsNew := !isSubmodule && e.after.absent()
		cameToLight := seemsNew && (wasIgnored[e.Path] || st.predatesTask(e.Path, changedIgnoreRules))
		if cameToLight {
			kept = append(kept, e.Path)
		}
		return isSubmodule || cameToLight
	})
	outcome, err := s.undoToBase(ctx, st, edits)
	if len(kept) > 0 {
		outcome.Warnings = append(outcome.Warnings, api.NewMessage("workspace.older_files_kept", "count", len(kept), "path", kept[0]))
	}
	return outcome, err
}

// fileClockLag is how far a new file's times can lie in the past, since the kernel takes them from a clock that moves in steps.
const fileClockLag = 20 * time.Millisecond

// predatesTask goes by the time of the file's last status change, which no program can set. A copy or an archive
// can give a new file an old time of writing, so that time counts only where an ignore rule is known to have changed.
func (st *state) predatesTask(name string, changedIgnoreRules bool) bool {
	info, err := os.Lstat(under(st.Origin, name))
	if err != nil || len(st.Periods) == 0 {
		return false
	}
	began := st.Periods[0].From
	statusChanged, isKnown := statusChangeTime(info)
	isUntouched := isKnown && statusChanged.Before(began.Add(-fileClockLag))
	return isUntouched || changedIgnoreRules && info.ModTime().Before(began)
}

func (s Space) undoToBase(ctx context.Context, st *state, edits []edit) (Outcome, error) {
	if err := s.checkOrigin(st); err != nil {
		return Outcome{}, err
	}
	m, err := s.mergeFromSnapshot(ctx, st, edits, false)
	if err != nil {
		return Outcome{}, err
	}
	p, err := s.plan(ctx, st, m)
	if err != nil {
		return Outcome{}, err
	}
	for i, a := range p.actions {
		holdsCallersEdit := slices.Contains(st.Entangled, a.Path) || slices.Contains(st.Entangled, a.source())
		p.actions[i].unmarkable = a.unmarkable || a.writes() && holdsCallersEdit
	}
	return s.carryOutUndo(ctx, st, p, st.Base, nil)
}

// redo applies the work that the last Undo took back. Its record is the only copy
// of that work, so a conflict that markers cannot express stops all of it.
func (s Space) redo(ctx context.Context, st *state, options ApplyOptions) (Outcome, error) {
	last := len(st.Undos) - 1
	p, tree, err := s.planReversal(ctx, st, st.Undos[last])
	if err != nil {
		return Outcome{}, err
	}
	if outcome := p.outcome(); len(outcome.Unmarked) > 0 || len(outcome.Conflicts) > 0 && !options.Markers {
		return outcome, nil
	}
	outcome := p.doneOutcome()
	if last > 0 {
		outcome.Warnings = []api.Message{api.NewMessage("workspace.more_undone")}
	}
	return outcome, s.carryOut(ctx, st, p, func(record string) {
		st.Applies = append(st.Applies, merged{
			Record: record, Before: st.callersWork(), After: tree, Unchecked: options.stampedCheck(), Token: st.Undos[last].Token,
		})
		st.Undos = st.Undos[:last]
		st.setCallersWork(tree)
	})
}
