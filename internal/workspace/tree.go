package workspace

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// blob is a file as git records it. The zero blob is a file that is absent.
type blob struct{ mode, id string }

const (
	modePlain      = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

func (b blob) absent() bool  { return b == blob{} }
func (b blob) regular() bool { return strings.HasPrefix(b.mode, "100") }

// objectID is the ID that git gives an object, in the hash that made the sample ID.
func objectID(kind string, data []byte, sample string) string {
	h := newHash(sample)
	h.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

func emptyTree(sample string) string { return objectID("tree", nil, sample) }

// read returns a blob as git stores it, before any filter.
func (g git) read(ctx context.Context, b blob) ([]byte, error) {
	if b.absent() {
		return nil, nil
	}
	return g.run(ctx, "cat-file", "blob", b.id)
}

// parseStaged reads a record of ls-files --stage.
func parseStaged(record string) (name string, b blob) {
	head, name, _ := strings.Cut(record, "\t")
	b.mode, head, _ = strings.Cut(head, " ")
	b.id, _, _ = strings.Cut(head, " ")
	return name, b
}

// setEntries writes index entries without looking at any file. An absent blob drops its entry.
func (g git) setEntries(ctx context.Context, entries map[string]blob) error {
	var absent, records []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if b := entries[name]; b.absent() {
			absent = append(absent, name)
		} else {
			records = append(records, b.mode+" "+b.id+"\t"+name)
		}
	}
	if err := g.dropEntries(ctx, absent); err != nil {
		return err
	}
	return g.feed(ctx, records, "update-index", "-z", "--index-info")
}

// updateEntries makes the index agree with the named files, present or not.
func (g git) updateEntries(ctx context.Context, names []string) error {
	return g.feed(ctx, names, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

func (g git) dropEntries(ctx context.Context, names []string) error {
	return g.feed(ctx, names, "update-index", "--force-remove", "-z", "--stdin")
}

// writeTree allows missing objects, as a partial clone has them.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.line(ctx, "write-tree", "--missing-ok")
}

// editTree returns the tree with some files replaced, added or dropped.
func (s Space) editTree(ctx context.Context, g git, tree string, entries map[string]blob) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	g = g.withIndex(s.scratch("edited-index"))
	if _, err := g.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := g.setEntries(ctx, entries); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}

// treeMerge is a three-way merge of trees, or of the trees of commits.
type treeMerge struct {
	base, ours, theirs string
	// oursWins picks the side whose whole file is taken where the two conflict.
	oursWins bool
}

// mergeTrees makes the changes from base to theirs in ours. It touches no file, and serves to keep
// snapshots in step with what a merge of files did. The result is a commit only if a side was one.
func (s Space) mergeTrees(ctx context.Context, g git, m treeMerge) (tree string, conflicts []string, err error) {
	if m.base == m.ours || m.ours == m.theirs {
		return m.theirs, nil, nil
	}
	theirEdits, err := g.editsByPath(ctx, m.base, m.theirs)
	if err != nil || len(theirEdits) == 0 {
		return m.ours, nil, err
	}
	ourEdits, err := g.editsByPath(ctx, m.base, m.ours)
	if err != nil {
		return "", nil, err
	}
	entries := map[string]blob{}
	for name, theirs := range theirEdits {
		ours, bothChanged := ourEdits[name]
		if !bothChanged || ours.after == theirs.after {
			entries[name] = theirs.after
			continue
		}
		result, clean, err := s.mergeBlobs(ctx, g, ours.before, ours.after, theirs.after)
		if err != nil {
			return "", nil, err
		}
		if clean {
			entries[name] = result
			continue
		}
		conflicts = append(conflicts, name)
		if !m.oursWins {
			entries[name] = theirs.after
		}
	}
	slices.Sort(conflicts)
	tree, err = s.editTree(ctx, g, m.ours, entries)
	return tree, conflicts, err
}

func (s Space) mergeBlobs(ctx context.Context, g git, base, ours, theirs blob) (result blob, clean bool, err error) {
	if !base.regular() || !ours.regular() || !theirs.regular() {
		return blob{}, false, nil
	}
	result.mode = ours.mode
	if theirs.mode != base.mode {
		result.mode = theirs.mode
	}
	switch base.id {
	case ours.id:
		result.id = theirs.id
		return result, true, nil
	case theirs.id:
		result.id = ours.id
		return result, true, nil
	}
	var sides [3][]byte
	for i, b := range []blob{ours, base, theirs} {
		sides[i], err = g.read(ctx, b)
		if err != nil || isBinary(sides[i]) {
			return blob{}, false, err
		}
	}
	text, conflict, err := s.mergeText(ctx, sides, labels{ours: "ours", theirs: "theirs"})
	if err != nil || conflict {
		return blob{}, false, err
	}
	id, err := g.pipe(ctx, string(text), "hash-object", "-w", "--stdin")
	result.id = string(bytes.TrimSpace(id))
	return result, err == nil, err
}

// labels name the two sides in conflict markers.
type labels struct{ ours, theirs string }

// mergeText merges three texts: ours, the base and theirs.
func (s Space) mergeText(ctx context.Context, sides [3][]byte, names labels) (text []byte, conflict bool, err error) {
	args := []string{"merge-file", "--stdout", "-L", names.ours, "-L", "base", "-L", names.theirs, "--"}
	for i, data := range sides {
		file := s.scratch(fmt.Sprint("side", i))
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, file)
	}
	text, err = s.gitAt(s.path(scratchDir)).run(ctx, args...)
	if code := exitCode(err); code > 0 && code < 128 { // the number of conflicts
		return text, true, nil
	}
	return text, false, err
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }
