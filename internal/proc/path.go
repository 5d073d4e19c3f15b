package proc

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// IsOnPath reports whether a shell in dir, with the given PATH, would find a program by its bare name.
// With no PATH a shell searches folders of its own choice, so the answer is yes.
func IsOnPath(name, path, dir string) bool {
	folders := filepath.SplitList(path)
	if runtime.GOOS == "windows" {
		folders = append(folders, dir)
	}
	return path == "" || slices.ContainsFunc(folders, func(folder string) bool {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		_, err := exec.LookPath(filepath.Join(folder, name))
		return err == nil
	})
}
