package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// linkObjects gives one object directory all the objects of another, and of those that it borrows from.
// Git never changes an object file, so a hard link is as good as a copy, costs no space, and outlives a git gc.
func linkObjects(ctx context.Context, from, to string) error {
	dirs := []string{from}
	for i := 0; i < len(dirs); i++ {
		for _, lender := range readAlternates(dirs[i]) {
			if !slices.Contains(dirs, lender) {
				dirs = append(dirs, lender)
			}
		}
		// A git gc that runs meanwhile moves objects to a new pack, which the next pass finds.
		const passes = 5
		var err error
		for range passes {
			err = linkObjectDir(ctx, dirs[i], to)
			if !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkObjectDir takes the loose objects before the packs, as git packs an object before it deletes the loose one.
func linkObjectDir(ctx context.Context, from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, dir := range entries { // sorted, so two hex digits come before "pack"
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(dir.Name()) != 2 && dir.Name() != "pack" {
			continue
		}
		files, err := os.ReadDir(filepath.Join(from, dir.Name()))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(to, dir.Name()), 0o700); err != nil {
			return err
		}
		for _, file := range files {
			if !holdsObjects(file.Name()) {
				continue
			}
			name := filepath.Join(dir.Name(), file.Name())
			if err := linkOrCopy(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsObjects tells a loose object or a part of a pack from git's temporary files and caches.
func holdsObjects(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "tmp_") {
		return false
	}
	isLoose := strings.Trim(name, "0123456789abcdef") == ""
	return isLoose || slices.Contains([]string{".pack", ".idx", ".rev", ".promisor"}, filepath.Ext(name))
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil || exists(to) {
		return nil
	}
	// The two are on different disks, or the disk has no hard links.
	partial := filepath.Join(filepath.Dir(to), "tmp_copy")
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := copyFile(from, partial); err != nil {
		return err
	}
	return os.Rename(partial, to)
}

// readAlternates lists the object directories that dir borrows from and that exist.
func readAlternates(dir string) []string {
	data, _ := os.ReadFile(filepath.Join(dir, "info", "alternates")) // most borrow from none
	var lenders []string
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		if !filepath.IsAbs(line) {
			line = filepath.Join(dir, line)
		}
		if lender, err := filepath.EvalSymlinks(line); err == nil {
			lenders = append(lenders, lender)
		}
	}
	return lenders
}

// borrowObjects makes an object directory that reads from the lender's too.
func borrowObjects(dir, lender string) error {
	info := filepath.Join(dir, "info")
	if err := os.MkdirAll(info, 0o777); err != nil {
		return err
	}
	line := filepath.ToSlash(lender)
	// Only git itself reads the quoted form, and other tools read this file too.
	if strings.Contains(line, "\n") {
		line = quote(line)
	}
	return os.WriteFile(filepath.Join(info, "alternates"), []byte(line+"\n"), 0o666)
}

// quote writes text as git's config files and lists of alternates both read it.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// keepObjects copies into the Store the borrowed objects in which two trees differ. A task in place
// borrows the caller's objects, and a git gc deletes those that no commit holds.
func (s Space) keepObjects(ctx context.Context, g git, from, to string) error {
	edits, _, err := g.diffTrees(ctx, from, to, "-t")
	if err != nil || len(edits) == 0 {
		return err
	}
	var borrowed strings.Builder
	blobs := []blob{{id: from}, {id: to}}
	for _, e := range edits {
		blobs = append(blobs, e.before, e.after)
	}
	for _, b := range blobs {
		if !b.absent() && b.mode != modeSubmodule && !exists(filepath.Join(s.path(objectsDir), b.id[:2], b.id[2:])) {
			borrowed.WriteString(b.id + "\n")
		}
	}
	if borrowed.Len() == 0 {
		return nil
	}
	_, err = g.pipe(ctx, borrowed.String(), "pack-objects", "--quiet", "--window=0", filepath.Join(s.path(objectsDir), "pack", "pack"))
	return err
}
