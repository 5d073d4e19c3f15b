package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// under joins a root and a path as git spells it.
func under(root, name string) string { return filepath.Join(root, filepath.FromSlash(name)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isFolder is false for a link to one.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

// isFile reports whether git could track it: a regular file or a symbolic link.
func isFile(info fs.FileInfo) bool {
	return info != nil && (info.Mode().IsRegular() || isLink(info))
}

// parents yields the folders above a git path, outermost first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// folder looks at the files under a root as git does: never through a link. It
// remembers what it saw, so it serves for one pass only.
type folder struct {
	root string
	dirs map[string]fs.FileInfo
}

func newFolder(root string) folder { return folder{root: root, dirs: map[string]fs.FileInfo{}} }

// obstacle returns the file or link that stands where name needs a folder, if any.
func (f folder) obstacle(name string) string {
	for dir := range parents(name) {
		info, seen := f.dirs[dir]
		if !seen {
			// A folder that cannot be examined fails the operation on the file itself.
			info, _ = os.Lstat(under(f.root, dir))
			f.dirs[dir] = info
		}
		if info != nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

// stat returns nil for a name that is absent.
func (f folder) stat(name string) (fs.FileInfo, error) {
	if f.obstacle(name) != "" {
		return nil, nil
	}
	info, err := os.Lstat(under(f.root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// filesAmong returns the names that are files or links.
func (f folder) filesAmong(names []string) ([]string, error) {
	var files []string
	for _, name := range names {
		info, err := f.stat(name)
		if err != nil {
			return nil, err
		}
		if isFile(info) {
			files = append(files, name)
		}
	}
	return files, nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// firstFew names some paths in a message.
func firstFew(names []string) string {
	const few = 4
	names = sortedSet(names)
	if len(names) > few {
		names = append(names[:few], fmt.Sprintf("... (+%d)", len(names)-few))
	}
	return strings.Join(names, ", ")
}

// removeAll also removes read-only folders, which some package managers make.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	// Whatever cannot be opened up here is reported by the second attempt.
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}

// makeHiddenDir makes a folder that git does not list, as it may lie inside a repository.
func makeHiddenDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}
