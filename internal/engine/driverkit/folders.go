package driverkit

import (
	"os"
	"path/filepath"
)

// ProjectFolders lists dir and the folders above it, in which an engine looks for a project's config.
// The list ends at the repository's root if there is one, and otherwise at the file system's.
func ProjectFolders(dir string) (folders []string, isInRepository bool) {
	for ; ; dir = filepath.Dir(dir) {
		folders = append(folders, dir)
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		isInRepository = err == nil
		if isInRepository || dir == filepath.Dir(dir) {
			return folders, isInRepository
		}
	}
}
