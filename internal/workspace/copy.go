package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// copyBytes makes a new file with the same bytes and permissions, and returns the
// original's modification time.
func copyBytes(from, to string) (time.Time, error) {
	in, err := os.Open(from)
	if err != nil {
		return time.Time{}, err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return time.Time{}, err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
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

// copyFiles copies the named files that exist; the caller may have deleted some.
func copyFiles(ctx context.Context, from, to string, names []string) error {
	const workers = 4
	group, ctx := errgroup.WithContext(ctx)
	for share := range slices.Chunk(names, len(names)/workers+1) {
		group.Go(func() error { return copyShare(ctx, from, to, share) })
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

// copyEngineConfig adds the config that git ignores, so that the task keeps the
// project's models, agents and permission rules.
func copyEngineConfig(from, to, sub string, engineFiles []string) error {
	for dir := sub; ; dir = path.Dir(dir) {
		for _, name := range engineFiles {
			name = path.Join(dir, name)
			if err := copyMissing(under(from, name), under(to, name), nil); err != nil {
				return err
			}
		}
		if dir == "." {
			return nil
		}
	}
}

// copyMissing copies what is not there yet. It follows links, whose targets the
// worktree may lack; above holds the folders being copied, to stop a cycle.
func copyMissing(from, to string, above []fs.FileInfo) error {
	info, err := os.Stat(from)
	if err != nil {
		return nil // absent or a broken link, for the engine too
	}
	if have, err := os.Lstat(to); err == nil && !have.IsDir() {
		if _, err := os.Stat(to); err == nil {
			return nil
		}
		// A tracked link that leads nowhere from the worktree. The baseline comes
		// later, so replacing it is no change.
		if err := os.Remove(to); err != nil {
			return err
		}
	}
	switch {
	case info.Mode().IsRegular():
		return copyFile(from, to)
	case !info.IsDir(), filepath.Base(from) == ".git",
		slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil
	case filepath.Base(from) == "node_modules":
		_ = os.Symlink(from, to) // where links are not allowed, the engine installs its own
		return nil
	}
	entries, err := os.ReadDir(from)
	if err := cmp.Or(err, os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, e := range entries {
		if err := copyMissing(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()), append(above, info)); err != nil {
			return err
		}
	}
	return nil
}
