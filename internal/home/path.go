package home

import (
	"os"
	"path/filepath"

	"de-run/internal/api"
)

// Absolute resolves a path from cwd, with ~ for the home: no shell expands one in a file.
func Absolute(env api.Env, cwd, path string) string {
	volume := filepath.VolumeName(path)
	switch {
	case path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]):
		return filepath.Join(env.Home(), path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	// Windows has two more forms: \dir is on the current drive, and D:dir is from that drive's own directory.
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.Join(filepath.VolumeName(cwd), path)
	case volume != "":
		if full, err := filepath.Abs(path); err == nil {
			return full
		}
	}
	return filepath.Join(cwd, path)
}

// Canonical is the one spelling of a clean, absolute path, by which paths can be
// compared: without links, and in the case that is on disk. Its last parts need not exist.
func Canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return caseOnDisk(resolved)
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Canonical(parent), filepath.Base(path))
}
