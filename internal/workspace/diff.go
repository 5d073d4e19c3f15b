package workspace

import (
	"bytes"
	"context"
	"os"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// edit is a change with the file's two versions.
type edit struct {
	api.Change
	before, after blob
}

// source is where the file was before the edit.
func (e edit) source() string {
	if e.From != "" {
		return e.From
	}
	return e.Path
}

func changesOf(edits []edit) []api.Change {
	changes := make([]api.Change, len(edits))
	for i, e := range edits {
		changes[i] = e.Change
	}
	return changes
}

// Diff is, for a worktree, the work not yet applied, as it is now; in place, or
// when the Store cannot be written, it ends at the last recorded snapshot. The
// patch is for a reader: binary files are named, not included.
func (s Space) Diff(ctx context.Context) (patch []byte, changes []api.Change, err error) {
	st, err := s.load()
	switch {
	case err != nil:
		return nil, nil, asFault(err)
	case !st.Begun:
		return nil, []api.Change{}, nil
	case st.Failure != nil:
		return nil, nil, st.Failure
	case st.Base == "":
		return nil, nil, api.Fail(api.KindWorkspace, "workspace.no_baseline", "limit", s.Timing.InPlaceSnapshot)
	}
	if st.hasCopy() && writable(s.Store) {
		err = s.locked(ctx, func(current *state) error {
			st = current
			return s.snapshot(ctx, st)
		})
	} else {
		err = s.reachable(st)
	}
	if err != nil {
		return nil, nil, asFault(err)
	}
	edits, patch, err := s.compare(ctx, st, st.Applied, true)
	if err != nil {
		return nil, nil, asFault(err)
	}
	return patch, changesOf(edits), nil
}

// writable tries a write, since a sandbox does not show in the permission bits.
func writable(dir string) bool {
	probe, err := os.MkdirTemp(dir, "probe")
	return err == nil && os.Remove(probe) == nil
}

// compare lists the edits from a tree to the last snapshot. It writes nothing.
func (s Space) compare(ctx context.Context, st *state, from string, withPatch bool) ([]edit, []byte, error) {
	if from == st.Last {
		return nil, nil, nil
	}
	// As plumbing, diff-tree ignores the user's prefixes, colours and diff programs.
	args := []string{"diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", "--ignore-submodules=none"}
	if withPatch {
		args = append(args, "--patch")
	}
	// Git would load the whole index, and two trees need none.
	out, err := s.snapshotGit(st).withIndex(s.path("no-index")).run(ctx, append(args, from, st.Last, "--")...)
	if err != nil {
		return nil, nil, err
	}
	return parseDiff(out)
}

// parseDiff reads the raw records, as many numstat records, then the patch.
func parseDiff(out []byte) ([]edit, []byte, error) {
	next := func() string {
		var field []byte
		field, out, _ = bytes.Cut(out, []byte{0})
		return string(field)
	}
	var edits []edit
	for bytes.HasPrefix(out, []byte(":")) {
		f := strings.Fields(next()[1:]) // two modes, two IDs and a status
		if len(f) != 5 {
			return nil, nil, &gitError{-1, "diff-tree: unexpected output"}
		}
		e := edit{before: blob{f[0], f[2]}, after: blob{f[1], f[3]}}
		e.Path = next()
		e.Status = "modified"
		switch f[4][0] {
		case 'A':
			e.Status = "added"
			e.before = blob{}
		case 'D':
			e.Status = "deleted"
			e.after = blob{}
		case 'R':
			e.Status = "renamed"
			e.From = e.Path
			e.Path = next()
		}
		edits = append(edits, e)
	}
	for i := range edits {
		e := &edits[i]
		added, rest, _ := strings.Cut(next(), "\t")
		deleted, _, _ := strings.Cut(rest, "\t")
		// A binary file has dashes here, which count as 0.
		e.Additions, _ = strconv.Atoi(added)
		e.Deletions, _ = strconv.Atoi(deleted)
		if e.From != "" {
			next()
			next()
		}
	}
	return edits, bytes.TrimPrefix(out, []byte{0}), nil
}
