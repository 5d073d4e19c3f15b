package workspace

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"de-run/internal/panics"
)

// This file spares git the reading of a new copy's files, where their blobs are known. Nothing else may write in the copy meanwhile.

// stampKnownFiles stamps each file that has the very bytes of its entry's blob, and that git would store as it is.
// Git would find the same, but it reads one file at a time and its SHA-1 is several times slower.
func (s Space) stampKnownFiles(ctx context.Context, st *state, src *source) error {
	if s.mayLackBlobs() {
		return nil
	}
	g := s.snapshotGit(st)
	return editIndex(s.path(indexFile), src.head, func(entries []indexEntry) error {
		converted, err := g.convertedFiles(ctx, src.files)
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e indexEntry) bool { return converted[e.name] })
		return stampWhere(ctx, g.dir, entries, func(e indexEntry, info fs.FileInfo) bool {
			return holdsBlobWithoutCR(under(g.dir, e.name), info.Size(), e.blobID())
		})
	})
}

// mayLackBlobs is true of a partial clone. Git stores a missing blob only by reading its file.
func (s Space) mayLackBlobs() bool {
	packs, _ := os.ReadDir(filepath.Join(s.path(objectsDir), "pack")) // a young repository has none
	return slices.ContainsFunc(packs, func(pack fs.DirEntry) bool { return filepath.Ext(pack.Name()) == ".promisor" })
}

// stampDuplicate is for a copy that has just got the files and both indexes of another.
func (s Space) stampDuplicate(ctx context.Context, st *state) error {
	for _, index := range []string{s.path(indexFile), s.copyIndex(st)} {
		err := editIndex(index, st.Copied, func(entries []indexEntry) error {
			return stampWhere(ctx, s.root(st), entries, indexEntry.hasTimeAndSizeOf)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stampWhere gives a new stamp to each entry whose regular file is known to hold its blob.
func stampWhere(ctx context.Context, root string, entries []indexEntry, isKnown func(indexEntry, fs.FileInfo) bool) error {
	var workers errgroup.Group
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(panics.Catching(func() error {
			files := newFolder(root)
			for ctx.Err() == nil {
				next := int(taken.Add(1)) - 1
				if next >= len(entries) {
					break
				}
				entry := entries[next]
				info, _ := files.stat(entry.name) // git reports a file that cannot be examined
				if info != nil && info.Mode().IsRegular() && isKnown(entry, info) {
					entry.restamp(info)
				}
			}
			return ctx.Err()
		}))
	}
	return workers.Wait()
}

// convertedFiles names the files that git may change on their way into a blob, in more than their line ends.
func (g git) convertedFiles(ctx context.Context, names []string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := g.pipe(ctx, strings.Join(names, "\x00")+"\x00", "check-attr", "--all", "-z", "--stdin")
	converted := map[string]bool{}
	// Each record is a name, an attribute and a value, which may be empty.
	for record := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		if len(record) == 3 && slices.Contains([]string{"filter", "ident", "working-tree-encoding"}, record[1]) {
			converted[record[0]] = true
		}
	}
	return converted, err
}

const largestRead = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([largestRead]byte) }}

// holdsBlobWithoutCR leaves a file with a carriage return to git, which may convert its line ends. So it does one that cannot be read.
func holdsBlobWithoutCR(file string, size int64, id string) bool {
	in, err := openRegular(file, os.O_RDONLY, 0)
	if err != nil {
		return false
	}
	defer func() { _ = in.Close() }()
	sum := newHash(id)
	sum.Write(fmt.Appendf(nil, "blob %d\x00", size))
	buffer := readBuffers.Get().(*[largestRead]byte)
	defer readBuffers.Put(buffer)
	for left := size; left > 0; left -= largestRead {
		part := buffer[:min(left, largestRead)]
		if _, err := io.ReadFull(in, part); err != nil || bytes.IndexByte(part, '\r') >= 0 {
			return false
		}
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil)) == id
}
