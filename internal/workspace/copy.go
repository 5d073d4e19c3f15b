package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"de-run/internal/panics"
)

// copyBytes makes a new file with the same bytes and permissions, and returns the
// original's modification time.
func copyBytes(from, to string) (time.Time, error) {
	in, err := openRegular(from, os.O_RDONLY, 0)
	if err != nil {
		return time.Time{}, err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return time.Time{}, err
	}
	out, err := openRegular(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return time.Time{}, err
	}
	_, err = io.Copy(out, in)
	return info.ModTime(), cmp.Or(err, out.Close())
}

// copyFile keeps the modification time too. In an index, that time tells git which
// entries are too recent to trust.
func copyFile(from, to string) error {
	modified, err := copyBytes(from, to)
	if err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, modified)
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// copyIfPresent replaces the file at to, unless there is none at from.
func copyIfPresent(from, to string) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return copyFile(from, to)
}

// copyFiles copies the named files that exist; the caller may have deleted some.
func copyFiles(ctx context.Context, from, to string, names []string) error {
	const workers = 4
	group, ctx := errgroup.WithContext(ctx)
	for share := range slices.Chunk(names, len(names)/workers+1) {
		group.Go(panics.Catching(func() error { return copyShare(ctx, from, to, share) }))
	}
	return group.Wait()
}

func copyShare(ctx context.Context, from, to string, names []string) error {
	files := newFolder(from)
	made := "."
	for _, name := range names {
		info, err := files.stat(name)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !isFile(info) {
			continue
		}
		if dir := path.Dir(name); dir != made {
			if err := os.MkdirAll(under(to, dir), 0o777); err != nil {
				return err
			}
			made = dir
		}
		duplicate := copyFile
		if isLink(info) {
			duplicate = copyLink
		}
		// Two tracked names are one file where the disk ignores case.
		err = duplicate(under(from, name), under(to, name))
		if err != nil && !errors.Is(err, fs.ErrExist) && exists(under(from, name)) {
			return err
		}
	}
	return nil
}
