package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// versions gives a merge the two sides of its edits. They come from snapshots, or from an earlier merge's record.
type versions interface {
	// identify fills in the blob of each of the target's files, so that it compares with those of the edits.
	identify(ctx context.Context, target string, files map[string]targetFile, edits []edit) error
	// texts returns both sides as they would be on the disk.
	texts(ctx context.Context, e edit) (before, after []byte, err error)
	// afterFile is a file that holds the later side.
	afterFile(e edit) string
}

// snapshotVersions reads blobs, through git's filters.
type snapshotVersions struct {
	// snapshots sees the task's files, and target those of the merge's target.
	snapshots, target git
	index             string
	// afterRoot is a folder that has the later side of every edit.
	afterRoot string
}

// mergeFromCopy is the merge of edits that end in the newest snapshot into the caller's files.
// It takes the copy's own files, so the caller gets the task's exact bytes.
func (s Space) mergeFromCopy(st *state, edits []edit) merge {
	return merge{edits: edits, versions: snapshotVersions{
		snapshots: s.snapshotGit(st), target: s.callerGit(st), index: s.scratch("target-index"), afterRoot: s.root(st),
	}}
}

// mergeFromSnapshot is the merge of edits between any two snapshots. It checks out their later sides.
func (s Space) mergeFromSnapshot(ctx context.Context, st *state, edits []edit, intoCopy bool) (merge, error) {
	dir, err := os.MkdirTemp(s.path(scratchDir), "checkout")
	if err != nil {
		return merge{}, err
	}
	v := snapshotVersions{snapshots: s.snapshotGit(st), target: s.callerGit(st), index: s.scratch("target-index"), afterRoot: dir}
	if intoCopy {
		v.target = v.snapshots
	}
	entries := map[string]blob{}
	for _, e := range edits {
		if !e.after.absent() {
			entries[e.Path] = e.after
		}
	}
	g := v.snapshots.withIndex(dir + ".index")
	if err := g.setEntries(ctx, entries); err != nil {
		return merge{}, err
	}
	err = g.feed(ctx, slices.Sorted(maps.Keys(entries)), "checkout-index", "--prefix="+filepath.ToSlash(dir)+"/", "-z", "--stdin")
	return merge{edits: edits, versions: v, intoCopy: intoCopy}, err
}

// identify starts from the earlier side's entries, since git reads line ends and modes in the light of what the index holds.
func (v snapshotVersions) identify(ctx context.Context, _ string, files map[string]targetFile, edits []edit) error {
	if len(files) == 0 {
		return nil
	}
	before := map[string]blob{}
	for _, e := range edits {
		if _, ok := files[e.source()]; ok && !e.before.absent() {
			before[e.source()] = e.before
		}
	}
	if err := os.RemoveAll(v.index); err != nil {
		return err
	}
	g := v.target.withIndex(v.index)
	if err := g.setEntries(ctx, before); err != nil {
		return err
	}
	if err := g.feed(ctx, slices.Sorted(maps.Keys(files)), "update-index", "--add", "--info-only", "-z", "--stdin"); err != nil {
		return err
	}
	records, err := g.list(ctx, "--stage")
	for _, record := range records {
		name, b := parseStaged(record)
		files[name] = targetFile{blob: b, info: files[name].info}
	}
	return err
}

func (v snapshotVersions) texts(ctx context.Context, e edit) (before, after []byte, err error) {
	if !e.before.absent() {
		before, err = v.snapshots.run(ctx, "cat-file", "--filters", "--path="+e.source(), e.before.id)
		if err != nil {
			return nil, nil, err
		}
	}
	after, err = v.snapshots.run(ctx, "cat-file", "--filters", "--path="+e.Path, e.after.id)
	return before, after, err
}

func (v snapshotVersions) afterFile(e edit) string { return under(v.afterRoot, e.Path) }

// recordVersions reads the files that a merge saved, for the merge that reverses it. No filter is involved.
type recordVersions struct{ dir string }

func (v recordVersions) identify(_ context.Context, target string, files map[string]targetFile, _ []edit) error {
	for name, file := range files {
		b, err := hashVerbatim(under(target, name), file.info)
		if err != nil {
			return err
		}
		files[name] = targetFile{blob: b, info: file.info}
	}
	return nil
}

func (v recordVersions) texts(_ context.Context, e edit) (before, after []byte, err error) {
	if !e.before.absent() {
		before, err = os.ReadFile(under(filepath.Join(v.dir, newFilesDir), e.source()))
		if err != nil {
			return nil, nil, err
		}
	}
	after, err = os.ReadFile(v.afterFile(e))
	return before, after, err
}

func (v recordVersions) afterFile(e edit) string {
	return under(filepath.Join(v.dir, oldFilesDir), e.Path)
}
