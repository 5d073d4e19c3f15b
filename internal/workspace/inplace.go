package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
)

// Periods returns the times in which a task in place had the caller's files. Undo takes back every change made
// in them, whoever made it, so two tasks with one Root and overlapping periods cannot be undone apart.
// There are none for a task with a copy, or for one that was stored in format 1.
func (s Space) Periods() []Period {
	st, err := s.load()
	if err != nil {
		return nil
	}
	return st.Periods
}

// Overlaps reports whether the two periods share a moment.
func (p Period) Overlaps(other Period) bool {
	endsBefore := func(a, b Period) bool { return !a.To.IsZero() && !a.To.After(b.From) }
	return !endsBefore(p, other) && !endsBefore(other, p)
}

// awaitsSnapshot reports whether a round has begun whose end was not recorded.
func (st *state) awaitsSnapshot() bool {
	return len(st.Periods) > 0 && st.Periods[len(st.Periods)-1].To.IsZero()
}

// CheckEndRecorded fails if Diff would lack the work of the last round in place, as it does while that round runs.
func (s Space) CheckEndRecorded() error {
	st, err := s.load()
	if err != nil || st.Base == "" || !st.awaitsSnapshot() {
		return nil // Diff names the other faults
	}
	return failure("workspace.no_end_snapshot", "limit", s.Timing.InPlaceSnapshot)
}

// WarningsInPlace follows Changes. It says so if that was nil in a git repository, since a report with no files reads as no changes.
func (s Space) WarningsInPlace() []api.Message {
	st, err := s.load()
	isInRepository := err == nil && st.Common != ""
	if !isInRepository || st.Base != "" && !st.awaitsSnapshot() {
		return nil
	}
	return []api.Message{api.NewMessage("workspace.snapshot_missed", "limit", s.Timing.InPlaceSnapshot)}
}

func (s Space) noBaseline(st *state) error {
	if st.Failure != nil {
		return st.Failure
	}
	return failure("workspace.no_baseline", "limit", s.Timing.InPlaceSnapshot)
}

// beginRoundInPlace stores the worst outcome before it runs git, so that a kill or a time-out leaves that.
func (s Space) beginRoundInPlace(ctx context.Context) error {
	if err := makeHiddenDir(s.Store); err != nil {
		return err
	}
	if err := s.recordSandbox(); err != nil {
		return err
	}
	if err := s.signInAsGuest(); err != nil {
		return err
	}
	var before state
	err := s.withStore(ctx, func(st *state) error {
		before = *st
		if st.Begun {
			st.SnapshotMissed = true
			st.Discarded = false // only the undone work of earlier rounds was discarded
		} else {
			st = s.newStateInPlace()
		}
		if !st.awaitsSnapshot() {
			st.Periods = append(st.Periods, Period{From: time.Now()})
		}
		return s.save(st)
	})
	if err != nil || before.Begun && before.Base == "" {
		return err
	}
	return s.locked(ctx, reading, func(st *state) error {
		limited, cancel := context.WithTimeout(ctx, s.Timing.InPlaceSnapshot)
		defer cancel()
		if !before.Begun {
			return s.firstSnapshotInPlace(limited, st)
		}
		if err := s.skipCallersEdits(limited, st, &before); limited.Err() == nil {
			return err
		}
		return nil
	})
}

func (s Space) newStateInPlace() *state {
	st := s.newLayout()
	st.Begun = true
	if r, ok := findRepo(st.Origin); ok {
		st.Common = r.common
	} else {
		st.Failure = api.Fail(api.KindWorkspace, "workspace.untracked", "dir", s.Dir)
	}
	return st
}

// firstSnapshotInPlace records a failure in place of returning it, since the task can do without a diff.
func (s Space) firstSnapshotInPlace(ctx context.Context, st *state) error {
	r, ok := findRepo(st.Origin)
	if !ok {
		return nil
	}
	err := s.snapshotFromCallersIndex(ctx, st, r)
	if err == nil {
		err = s.keepUncommitted(ctx, st)
	}
	if err == nil {
		st.Base = st.Last
		st.Applied = st.Last
		return s.save(st)
	}
	if ctx.Err() == nil {
		st.Failure = api.AsFault(asFault(err), api.KindWorkspace, "workspace.git")
	}
	return errors.Join(s.save(st), os.RemoveAll(s.path(objectsDir)), os.RemoveAll(s.path(indexFile)))
}

func (s Space) snapshotFromCallersIndex(ctx context.Context, st *state, r repo) (err error) {
	if err := borrowObjects(s.path(objectsDir), filepath.Join(st.Common, "objects")); err != nil {
		return err
	}
	// The caller's index knows which files are unchanged without reading them.
	if err := copyIfPresent(filepath.Join(r.own, "index"), s.path(indexFile)); err != nil {
		return err
	}
	if err := unhideFiles(ctx, s.snapshotGit(st)); err != nil {
		return err
	}
	st.SubIgnored, err = s.dirIgnored(ctx, st)
	if err != nil {
		return err
	}
	st.IndexDirty = true
	err = s.snapshot(ctx, st)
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
	return s.snapshot(ctx, st)
}

// keepUncommitted secures the part of the newest snapshot that the caller's HEAD does not hold.
func (s Space) keepUncommitted(ctx context.Context, st *state) error {
	g := s.snapshotGit(st)
	committed, err := g.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{tree}")
	if exitCode(err) == 1 {
		committed = emptyTree(st.Last)
	} else if err != nil {
		return err
	}
	return s.keepObjects(ctx, g, committed, st.Last)
}

// skipCallersEdits makes in Base too what the caller has changed since the last round, so that it is no part of the work.
func (s Space) skipCallersEdits(ctx context.Context, st, before *state) error {
	if err := s.snapshot(ctx, st); err != nil {
		return err
	}
	if st.Last != before.Last {
		if before.awaitsSnapshot() {
			return nil // the changes may be those of the last round, so SnapshotMissed stays
		}
		if err := s.keepUncommitted(ctx, st); err != nil {
			return err
		}
		base, conflicts, err := s.mergeTrees(ctx, s.snapshotGit(st), treeMerge{base: before.Last, ours: st.Base, theirs: st.Last, oursWins: true})
		if err != nil {
			return err
		}
		st.Base = base
		st.Entangled = sortedSet(append(st.Entangled, conflicts...))
	}
	st.SnapshotMissed = before.SnapshotMissed
	st.Applies = nil // work that was undone and applied again is a part of what the task changed
	return s.save(st)
}

func (s Space) endRoundInPlace(ctx context.Context) (changes []api.Change, err error) {
	err = s.locked(ctx, reading, func(st *state) error {
		limited, cancel := context.WithTimeout(ctx, s.Timing.InPlaceSnapshot)
		defer cancel()
		edits, err := s.lastSnapshotInPlace(limited, st)
		if err == nil {
			changes = changesOf(edits)
		}
		if tookTooLong := limited.Err() != nil && ctx.Err() == nil; tookTooLong {
			return nil
		}
		return err
	})
	return changes, err
}

func (s Space) lastSnapshotInPlace(ctx context.Context, st *state) ([]edit, error) {
	if len(st.Periods) > 0 {
		// A snapshot that is cut short must leave the period open.
		st.Periods[len(st.Periods)-1].To = time.Time{}
	}
	if err := s.snapshot(ctx, st); err != nil {
		return nil, err
	}
	g := s.snapshotGit(st)
	if err := s.keepObjects(ctx, g, st.Base, st.Last); err != nil {
		return nil, err
	}
	if len(st.Periods) > 0 {
		st.Periods[len(st.Periods)-1].To = time.Now()
	}
	if err := s.save(st); err != nil {
		return nil, err
	}
	return g.edits(ctx, st.Base, st.Last)
}

// withoutOldNestedRepos leaves out the repositories that were nested here at the baseline. They are
// not this one's work, and reading them in full would not fit the limit.
func (st *state) withoutOldNestedRepos(names []string) []string {
	if st.Base == "" {
		for _, name := range names {
			if strings.HasSuffix(name, "/") {
				st.NestedRepos = append(st.NestedRepos, name)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(st.NestedRepos, name) })
}
