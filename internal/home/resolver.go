package home

import (
	"os"
	"path/filepath"
)

// Resolver does what Canonical does, for many clean, absolute paths that share their folders and of which few exist.
// It remembers what it has seen on the disk, so it must not be kept. It serves the sandbox, and so does not correct a name's case on Windows.
type Resolver map[string]string

// Canonical looks once at each folder.
func (r Resolver) Canonical(path string) string {
	if resolved, isKnown := r[path]; isKnown {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return Canonical(path)
	}
	resolved := filepath.Join(r.Canonical(parent), filepath.Base(path))
	info, err := os.Lstat(resolved)
	switch {
	case err != nil:
	case info.IsDir() || info.Mode().IsRegular():
		resolved = caseOnDisk(resolved)
	default:
		resolved = Canonical(resolved)
	}
	r[path] = resolved
	return resolved
}
