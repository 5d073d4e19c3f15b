package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// edit is a change with the file's two versions.
type edit struct {
	api.Change
	before, after blob
	// The permissions are known only in a merge's record. A snapshot has just the executable bit.
	permBefore, permAfter fs.FileMode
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

// Diff is the work that Apply would bring, or with all the whole of the task's work, as a patch
// that git apply takes. In place it is what the task changed, or what Undo took back. A copy is
// read as it is now, unless the Store cannot be written: then the last snapshot stands in.
func (s Space) Diff(ctx context.Context, all bool) (patch []byte, changes []api.Change, err error) {
	return s.DiffAfter(ctx, all, nil)
}

// DiffAfter is Diff without the work that the task shares with those whose patches were shown before.
func (s Space) DiffAfter(ctx context.Context, all bool, shown *Shown) (patch []byte, changes []api.Change, err error) {
	return s.diff(ctx, all, shown, "--binary")
}

// PatchForReading is the unapplied work of some copies, each piece once. It only names a binary file.
func PatchForReading(ctx context.Context, spaces []Space) (patch string, files []string, err error) {
	var patches strings.Builder
	var shown Shown
	for _, s := range spaces {
		st, err := s.load()
		if err != nil {
			return "", nil, asFault(err)
		}
		if s.reachable(st) != nil {
			if err := s.checkNothingLost(st); err != nil {
				return "", nil, err
			}
			continue
		}
		own, changes, err := s.diff(ctx, false, &shown)
		if err != nil {
			return "", nil, err
		}
		if len(changes) > 0 {
			fmt.Fprintf(&patches, "# The work of %s, in %s\n%s", s.TaskID, st.Origin, own)
		}
		for _, change := range changes {
			files = append(files, change.Path)
		}
	}
	return patches.String(), sortedSet(files), nil
}

func (s Space) diff(ctx context.Context, all bool, shown *Shown, options ...string) (patch []byte, changes []api.Change, err error) {
	st, err := s.load()
	switch {
	case err != nil:
		return nil, nil, asFault(err)
	case st.Discarded && st.hasCopy():
		return nil, nil, s.copyGone(st)
	case !st.Begun:
		return nil, []api.Change{}, nil
	case st.Base == "":
		return nil, nil, s.noBaseline(st)
	}
	var from, to string
	if st.hasCopy() && writable(s.Store) {
		err = s.locked(ctx, reading, func(current *state) (err error) {
			st = current
			if _, err := s.findUnapplied(ctx, st); err != nil {
				return err
			}
			from, to = st.diffEnds(all)
			from, err = s.skipShown(ctx, st, from, shown)
			return err
		})
	} else {
		s.guessApplied(st)
		from, to = st.diffEnds(all)
		err = s.reachable(st)
	}
	if err != nil {
		return nil, nil, asFault(err)
	}
	edits, patch, err := s.snapshotGit(st).diffTrees(ctx, from, to, append(options, "--numstat", "--find-renames", "--patch")...)
	if err != nil {
		return nil, nil, asFault(err)
	}
	return patch, changesOf(edits), nil
}

func (st *state) diffEnds(all bool) (from, to string) {
	showsUndone := len(st.Undos) > 0 && (!all || st.Base == st.Last)
	switch {
	case st.hasCopy() && !all:
		return st.Applied, st.Last
	case !st.hasCopy() && showsUndone:
		undo := st.Undos[len(st.Undos)-1]
		return undo.After, undo.Before
	}
	return st.Base, st.Last
}

// writable tries a write, since a sandbox does not show in the permission bits.
func writable(dir string) bool {
	probe, err := os.MkdirTemp(dir, "probe")
	return err == nil && os.Remove(probe) == nil
}

// edits lists what differs between two trees, with renames and counts of lines.
func (g git) edits(ctx context.Context, from, to string) ([]edit, error) {
	edits, _, err := g.diffTrees(ctx, from, to, "--numstat", "--find-renames")
	return edits, err
}

// editsByPath reads no file's content, so it finds no renames and counts no lines.
func (g git) editsByPath(ctx context.Context, from, to string) (map[string]edit, error) {
	edits, _, err := g.diffTrees(ctx, from, to)
	byPath := make(map[string]edit, len(edits))
	for _, e := range edits {
		byPath[e.Path] = e
	}
	return byPath, err
}

// diffTrees writes nothing. As plumbing, diff-tree ignores the user's prefixes, colours and diff programs.
func (g git) diffTrees(ctx context.Context, from, to string, options ...string) ([]edit, []byte, error) {
	if from == to {
		return nil, nil, nil
	}
	args := slices.Concat([]string{"diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"}, options, []string{from, to, "--"})
	// Git would load the whole index, and two trees need none. It takes an empty name for a missing file.
	out, err := g.withIndex("").run(ctx, args...)
	if err != nil {
		return nil, nil, err
	}
	return parseDiff(out, slices.Contains(options, "--numstat"))
}

// parseDiff reads the raw records, then as many numstat records if there are any, then the patch.
func parseDiff(out []byte, counted bool) ([]edit, []byte, error) {
	next := func() string {
		var field []byte
		field, out, _ = bytes.Cut(out, []byte{0})
		return string(field)
	}
	var edits []edit
	for bytes.HasPrefix(out, []byte(":")) {
		f := strings.Fields(next()[1:]) // two modes, two IDs and a status
		if len(f) != 5 {
			return nil, nil, &gitError{code: -1, text: "diff-tree: unexpected output"}
		}
		e := edit{before: blob{mode: f[0], id: f[2]}, after: blob{mode: f[1], id: f[3]}}
		e.Path = next()
		switch f[4][0] {
		case 'A':
			e.before = blob{}
		case 'D':
			e.after = blob{}
		case 'R':
			e.From = e.Path
			e.Path = next()
		}
		if e.Path == "" {
			return nil, nil, &gitError{code: -1, text: "diff-tree: unexpected output"}
		}
		e.Status = e.status()
		edits = append(edits, e)
	}
	if !counted {
		return edits, nil, nil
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

func (e edit) status() string {
	switch {
	case e.From != "":
		return "renamed"
	case e.before.absent():
		return "added"
	case e.after.absent():
		return "deleted"
	}
	return "modified"
}
