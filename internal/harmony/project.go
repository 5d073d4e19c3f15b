// Package harmony knows HarmonyOS projects and their build tool, hvigor. What it knows holds on every engine.
package harmony

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsProject reports whether a task in dir works on a HarmonyOS project: dir is one, or lies in one. In a
// repository the project may also be a folder of dir, as the ohos folder of a cross-platform app is.
// The search upwards ends at the repository's root, and below userHome, where a marker can only be a stray one.
func IsProject(dir, userHome string) bool {
	for folder := dir; folder != userHome && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if hasMarker(folder) {
			return true
		}
		if isRepository(folder) {
			return holdsProject(dir)
		}
	}
	return false
}

func hasMarker(folder string) bool {
	return slices.ContainsFunc([]string{"build-profile.json5", "oh-package.json5"}, func(name string) bool {
		info, err := os.Stat(filepath.Join(folder, name))
		return err == nil && !info.IsDir()
	})
}

func isRepository(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

func holdsProject(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds nothing to build
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		folder := filepath.Join(dir, entry.Name())
		isHidden := strings.HasPrefix(entry.Name(), ".")
		return entry.IsDir() && !isHidden && hasMarker(folder) && !isRepository(folder)
	})
}

// LocalFiles names the files that teams keep out of git, and without which a copy does not build.
// The entries are as in workspace.Space.EngineFiles.
func LocalFiles() []string {
	return []string{
		"**/build-profile.json5", "**/local.properties", "**/*.p12", "**/*.p7b", "**/*.cer",
		// These lie beside a key store, and unlock the passwords in build-profile.json5.
		"**/material/ac/*", "**/material/ce/*", "**/material/fd/*/*",
	}
}
