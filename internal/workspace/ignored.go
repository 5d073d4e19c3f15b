package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// dependencyDirs are folders that a package manager fills.
var dependencyDirs = []string{"node_modules", "oh_modules", ".venv", "venv", "vendor", "Pods", "bower_components"}

// cacheNames are files and folders that only tools write.
var cacheNames = []string{
	"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".cache", ".gradle", ".hvigor", ".preview", ".cxx",
	".idea", ".next", ".nuxt", ".turbo", ".dart_tool", ".nyc_output", ".coverage", ".eslintcache", ".DS_Store", "DerivedData",
}

// buildDirs are folders that builds write. Below a folder named src, such a name is more likely a part of the source.
var buildDirs = []string{"build", "dist", "out", "target", "bin", "obj", "coverage", ".test"}

var outputExtensions = []string{
	".o", ".a", ".so", ".dll", ".exe", ".class", ".pyc", ".log", ".tmp", ".swp", ".hap", ".har", ".hsp", ".tsbuildinfo", ".egg-info",
}

// installedNames are what an engine writes in its own dot folder, whatever the task does, when it installs plugins there.
var installedNames = []string{"node_modules", ".gitignore", "package.json", "package-lock.json", "bun.lock"}

// isOutput guesses, from its name, whether an ignored file or folder can be made again.
func isOutput(name string) bool {
	base := path.Base(name)
	inSource := strings.Contains("/"+name, "/src/")
	return slices.Contains(dependencyDirs, base) || slices.Contains(cacheNames, base) ||
		slices.Contains(outputExtensions, path.Ext(base)) || slices.Contains(buildDirs, base) && !inSource
}

func isInstalled(name string) bool {
	dir := path.Base(path.Dir(name))
	return dir != "." && strings.HasPrefix(dir, ".") && slices.Contains(installedNames, path.Base(name))
}

// ignoredPaths is what git ignores in a checkout.
type ignoredPaths struct {
	// files maps each file that may be somebody's work to its size and time.
	files map[string]string
	// output has what a build or a package manager made. A folder ends in a slash, and is not entered.
	output []string
}

func listIgnored(ctx context.Context, g git) (ignoredPaths, error) {
	names, err := g.list(ctx, "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return ignoredPaths{}, err
	}
	found := ignoredPaths{files: map[string]string{}}
	for _, name := range names {
		if err := found.walk(g.dir, strings.TrimSuffix(name, "/")); err != nil {
			return ignoredPaths{}, err
		}
	}
	return found, nil
}

// walk adds a file, or the files in a folder. A folder with more files than a task writes one by one is output.
func (found *ignoredPaths) walk(root, top string) error {
	const mostFiles = 2000
	var added []string
	errTooMany := errors.New("too many files")
	err := filepath.WalkDir(under(root, top), func(file string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // what cannot be read cannot be named either
		}
		name := top + filepath.ToSlash(strings.TrimPrefix(file, under(root, top)))
		switch {
		case d.IsDir() && (isOutput(name) || exists(filepath.Join(file, ".git"))):
			found.output = append(found.output, name+"/")
			return fs.SkipDir
		case d.IsDir(), isInstalled(name):
			return nil
		case isOutput(name):
			found.output = append(found.output, name)
			return nil
		case len(added) == mostFiles:
			return errTooMany
		}
		if info, err := d.Info(); err == nil && isFile(info) {
			found.files[name] = sizeAndTime(info)
			added = append(added, name)
		}
		return nil
	})
	if !errors.Is(err, errTooMany) {
		return err
	}
	for _, name := range added {
		delete(found.files, name)
	}
	found.output = append(found.output, top+"/")
	return nil
}

func sizeAndTime(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}

// addIncluded adds the ignored files that the copy was given. No snapshot gains one, even if the task removes its rule.
func (s Space) addIncluded(st *state, found ignoredPaths, atBaseline map[string]string) error {
	var included []string
	if err := readGob(s.path(includedFile), &included); err != nil {
		return err
	}
	for _, name := range included {
		if atBaseline[name] == "" {
			continue // it is output, or lies in a folder of output
		}
		if info, err := os.Lstat(under(s.root(st), name)); err == nil && isFile(info) {
			found.files[name] = sizeAndTime(info)
		}
	}
	return nil
}

// recordIgnored notes what the copy ignores before the task begins.
func (s Space) recordIgnored(ctx context.Context, st *state) error {
	found, err := listIgnored(ctx, s.snapshotGit(st))
	if err != nil {
		return err
	}
	for _, name := range found.output {
		found.files[name] = ""
	}
	return writeGob(s.path(ignoredFile), found.files)
}

// ignoredWork lists what the task has written on ignored paths, which no snapshot holds.
// A file of which the caller has the same is left out, since nothing would be lost with it.
func (s Space) ignoredWork(ctx context.Context, st *state) (files, output []string, err error) {
	atBaseline := map[string]string{}
	if err := readGob(s.path(ignoredFile), &atBaseline); err != nil {
		return nil, nil, err
	}
	now, err := listIgnored(ctx, s.snapshotGit(st))
	if err != nil {
		return nil, nil, err
	}
	if err := s.addIncluded(st, now, atBaseline); err != nil {
		return nil, nil, err
	}
	for name, stamp := range now.files {
		if atBaseline[name] != stamp && !sameContent(under(s.root(st), name), under(st.Origin, name)) {
			files = append(files, name)
		}
	}
	for _, name := range now.output {
		if _, old := atBaseline[name]; !old && !isInstalled(strings.TrimSuffix(name, "/")) {
			output = append(output, name)
		}
	}
	return sortedSet(files), sortedSet(output), nil
}

func sameContent(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || !isFile(infoB) || infoA.Size() != infoB.Size() {
		return false
	}
	hashA, errA := hashVerbatim(a, infoA)
	hashB, errB := hashVerbatim(b, infoB)
	return errA == nil && errB == nil && hashA.id == hashB.id
}
