package workspace

import (
	"context"
	"slices"
)

// editsBySetup is empty for a task that had no setup.
func (s Space) editsBySetup(ctx context.Context, st *state) (map[string]edit, error) {
	if st.Copied == "" || st.Prepared == "" || st.Copied == st.Prepared {
		return nil, nil
	}
	return s.snapshotGit(st).editsByPath(ctx, st.Copied, st.Prepared)
}

// changedBySetup returns those of the files that the setup changed.
func (s Space) changedBySetup(ctx context.Context, st *state, names []string) ([]string, error) {
	bySetup, err := s.editsBySetup(ctx, st)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, isChanged := bySetup[name]
		return !isChanged
	}), err
}

// forgetTidiedSetup treats a change of the setup's as never made once the task has tidied it away, as git clean does.
// The caller never got that change, so its removal is no work, and must not delete a like file that the caller has made since.
// It goes after a round and not with every snapshot, since a stash in the middle of one may be popped again.
func (s Space) forgetTidiedSetup(ctx context.Context, st *state) error {
	bySetup, err := s.editsBySetup(ctx, st)
	if err != nil || len(bySetup) == 0 {
		return err
	}
	g := s.snapshotGit(st)
	work, err := g.editsByPath(ctx, st.Base, st.Last)
	if err != nil {
		return err
	}
	applied, err := g.editsByPath(ctx, st.Base, st.Applied)
	if err != nil {
		return err
	}
	tidied := map[string]blob{}
	for name, made := range bySetup {
		e, isWork := work[name]
		_, callerHasIt := applied[name]
		reversesSetup := isWork && e.before == made.after && e.after == made.before
		if reversesSetup && !callerHasIt {
			tidied[name] = made.before
		}
	}
	if len(tidied) == 0 {
		return nil
	}
	for _, snapshot := range []*string{&st.Prepared, &st.Base, &st.Applied, &st.Inherited, &st.Covered} {
		if *snapshot == "" {
			continue
		}
		*snapshot, err = s.editTree(ctx, g, *snapshot, tidied)
		if err != nil {
			return err
		}
	}
	return s.save(st)
}
