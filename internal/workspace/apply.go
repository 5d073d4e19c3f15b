package workspace

import (
	"context"
	"slices"
	"time"

	"de-run/internal/api"
)

// Outcome is what Apply, Undo or Sync did. A conflict is no error.
type Outcome struct {
	// Done is false if conflicts kept the merge from writing anything.
	Done bool
	// Changes is what the merge brought. It is empty if there was nothing to bring, and never nil.
	Changes []api.Change
	// Conflicts names every file in conflict.
	Conflicts []string
	// Unmarked names the conflicts that markers cannot express, such as a binary file or an edit
	// against a deletion. Each side keeps its version of these, and they still conflict afterwards.
	Unmarked []string
	// SetupConflicts names the conflicts of an Apply in files that the setup changed. A Sync keeps that change, so it may not clear them.
	SetupConflicts []string
	// TakesBack names the files behind the error workspace.takes_back.
	TakesBack []string
	// Warnings is what the caller of Apply should know besides.
	Warnings []api.Message
}

func newOutcome() Outcome { return Outcome{Changes: []api.Change{}} }

func nothingToDo() Outcome { return Outcome{Done: true, Changes: []api.Change{}} }

// ApplyOptions are the choices that Apply leaves to its caller.
type ApplyOptions struct {
	// Markers writes conflict markers, where a conflict would otherwise stop the merge.
	Markers bool
	// Force applies work that takes back what the caller had.
	Force bool
	// Check, if set, is stored in the same step as the merge, and stays until Confirm or Undo.
	Check *Check
}

// Check marks work as applied but not yet checked, so that a killed apply --check can go on.
// This package only stores it.
type Check struct {
	Command string `json:"command"`
	// Deferred says that the command runs once after the last task, since it failed before the first.
	Deferred bool `json:"deferred,omitempty"`
	// AppliedAt is set by Apply. Several tasks are taken back in the reverse of this order.
	AppliedAt time.Time `json:"applied_at"`
}

// Apply merges the unapplied work into the caller's files, all or nothing, and touches nothing
// else of theirs. Work that the caller has wholly backed out by hand is applied again. For a task
// with no copy, the unapplied work is what the last Undo took back.
func (s Space) Apply(ctx context.Context, options ApplyOptions) (Outcome, error) {
	st, err := s.load()
	switch {
	case err != nil:
		return newOutcome(), asFault(err)
	case !s.Worktree && len(st.Undos)+len(st.Applies) == 0:
		return newOutcome(), failure("workspace.in_place")
	}
	return s.mergeLocked(ctx, func(st *state) (Outcome, error) {
		switch {
		case len(st.Undos) > 0:
			return s.redo(ctx, st, options)
		case !s.Worktree:
			return nothingToDo(), nil
		case !st.Begun:
			return nothingToDo(), s.reachable(st)
		}
		return s.apply(ctx, st, options)
	})
}

// mergeLocked runs a merge into the caller's files.
func (s Space) mergeLocked(ctx context.Context, do func(*state) (Outcome, error)) (Outcome, error) {
	outcome := newOutcome()
	err := s.locked(ctx, writing, func(st *state) (err error) {
		if s.CheckIdle != nil {
			if err := s.CheckIdle(); err != nil {
				return err
			}
		}
		outcome, err = do(st)
		return err
	})
	if err != nil {
		return Outcome{Changes: []api.Change{}, TakesBack: outcome.TakesBack}, asFault(err)
	}
	return outcome, nil
}

func (s Space) apply(ctx context.Context, st *state, options ApplyOptions) (Outcome, error) {
	removed, err := s.findUnapplied(ctx, st)
	if err != nil {
		return Outcome{}, err
	}
	warnings, _, err := s.leftInCopy(ctx, st)
	if err != nil {
		return Outcome{}, err
	}
	warnings = appendNaming(warnings, "workspace.stays_removed", removed)
	warnings = appendNaming(warnings, "planwork.brings_discarded", sortedSet(s.discardedAuthors(st)))
	surprises, err := s.surprisesInWork(ctx, st)
	if err != nil {
		return Outcome{}, err
	}
	warnings = append(warnings, surprises...)
	outcome, err := s.applyEdits(ctx, st, options)
	if err == nil && !outcome.Done {
		outcome.SetupConflicts, err = s.changedBySetup(ctx, st, outcome.Conflicts)
	}
	outcome.Warnings = appendNaming(warnings, "workspace.setup_conflicts", outcome.SetupConflicts)
	return outcome, err
}

func (s Space) applyEdits(ctx context.Context, st *state, options ApplyOptions) (Outcome, error) {
	g := s.snapshotGit(st)
	edits, err := g.edits(ctx, st.Applied, st.Last)
	if err != nil {
		return nothingToDo(), err
	}
	lacksLayers := s.lacksLayers(st)
	if len(edits) == 0 && !lacksLayers {
		return nothingToDo(), s.noteAllApplied(st)
	}
	if err := s.checkOrigin(st); err != nil {
		return Outcome{}, err
	}
	if !options.Force {
		if names, err := s.refuseTakingBack(ctx, st); err != nil {
			return Outcome{TakesBack: names}, err
		}
	}
	p, err := s.plan(ctx, st, s.mergeFromCopy(st, edits))
	if err != nil {
		return Outcome{}, err
	}
	// Markers that a Sync left in the copy would otherwise reach the caller unasked.
	unresolved := s.unresolved(st)
	for i, a := range p.actions {
		p.actions[i].marked = a.marked || slices.Contains(unresolved, a.Path)
	}
	if outcome := p.outcome(); len(outcome.Conflicts) > 0 && !options.Markers {
		return outcome, nil
	}
	applied, err := s.editTree(ctx, g, st.Last, p.unmade())
	if err != nil || applied == st.Applied && len(edits) > 0 {
		return p.doneOutcome(), err
	}
	announced, err := s.announce(ctx, st, p.unmade())
	if err != nil {
		return Outcome{}, err
	}
	return p.doneOutcome(), s.carryOut(ctx, st, p, func(record string) {
		st.Applies = append(st.Applies, merged{
			Record: record, Before: st.Applied, After: applied, First: st.Applied == st.Base, Unchecked: options.stampedCheck(),
			Token: announced.token, Brought: announced.brought,
		})
		st.Applied = applied
		st.InApplied = announced.inApplied
	})
}

// noteAllApplied saves what only git could tell, so that Work knows that other tasks have brought all of the work.
func (s Space) noteAllApplied(st *state) error {
	if !st.HasLayers {
		return nil
	}
	return s.save(st)
}

func (o ApplyOptions) stampedCheck() *Check {
	if o.Check == nil {
		return nil
	}
	check := *o.Check
	check.AppliedAt = time.Now()
	return &check
}

// Unchecked returns the Check of the last Apply, or nil if it had none or was confirmed.
func (s Space) Unchecked() *Check {
	st, err := s.load()
	if err != nil {
		return nil
	}
	return st.unchecked()
}

func (st *state) unchecked() *Check {
	if len(st.Applies) == 0 {
		return nil
	}
	return st.Applies[len(st.Applies)-1].Unchecked
}

// Confirm says that the applied work has passed its check. Undo is the other way out.
func (s Space) Confirm(ctx context.Context) error {
	if s.Unchecked() == nil {
		return nil
	}
	return asFault(s.withStore(ctx, func(st *state) error {
		for i := range st.Applies {
			st.Applies[i].Unchecked = nil
		}
		return s.save(st)
	}))
}
