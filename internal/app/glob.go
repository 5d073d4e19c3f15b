package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

// filesMatching returns the files that a glob or a path stands for, as a task in dir names them. It stands for folders
// if it ends in a slash. Otherwise, if it matches nothing but folders, those are returned as passedOver.
func (f *itemFinder) filesMatching(ctx context.Context, glob, dir string) (files, passedOver []string, err error) {
	if glob == "" {
		return nil, nil, api.Usage("input.text_blank", "key", "each")
	}
	paths, err := f.pathsMatching(ctx, glob, dir)
	if err == nil && len(paths) == 0 {
		// A shell expands a glob from its own directory, and not from --dir.
		paths, err = f.pathsMatching(ctx, glob, home.Canonical(f.Cwd))
		paths = slices.DeleteFunc(paths, func(path string) bool { return !isWithin(home.Canonical(path), dir) })
	}
	if err != nil {
		return nil, nil, err
	}
	wantsFolders := os.IsPathSeparator(glob[len(glob)-1])
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil: // a broken link is no file
		case info.IsDir() == wantsFolders:
			files = append(files, pathForTask(path, dir))
		case info.IsDir():
			passedOver = append(passedOver, pathForTask(path, dir))
		}
	}
	switch {
	case len(files)+len(passedOver) == 0:
		return nil, nil, api.Usage("each.no_match", "glob", api.Clip(glob, 200), "dir", dir)
	case len(files) == 0:
		return nil, passedOver, nil
	case strings.Contains(glob, "**"):
		return f.withoutIgnored(ctx, files, dir), nil, nil
	}
	return files, nil, nil
}

// pathsMatching returns absolute paths, in order. A name such as app/[id]/page.tsx means itself before it means a pattern.
func (f *itemFinder) pathsMatching(ctx context.Context, glob, dir string) ([]string, error) {
	literal := home.Absolute(f.Env, dir, glob)
	if _, err := os.Lstat(literal); err == nil {
		return []string{literal}, nil
	}
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(glob)))
	base = home.Absolute(f.Env, dir, filepath.FromSlash(base))
	withLiteralBrackets := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern)
	if withLiteralBrackets != pattern {
		paths, err := globUnder(ctx, base, withLiteralBrackets)
		if err == nil && len(paths) > 0 {
			return paths, nil
		}
	}
	paths, err := globUnder(ctx, base, pattern)
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, api.Usage("each.bad_glob", "glob", api.Clip(glob, 200))
	}
	return paths, err
}

// globUnder leaves out hidden names and does not follow links into folders, as a shell's ** does.
func globUnder(ctx context.Context, base, pattern string) ([]string, error) {
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow())
	}
	names, err := doublestar.Glob(interruptibleFS{ctx: ctx, base: base}, pattern, options...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	slices.Sort(names)
	var paths []string
	for _, name := range slices.Compact(names) {
		paths = append(paths, filepath.Join(base, filepath.FromSlash(name)))
	}
	return paths, err
}

// interruptibleFS is a folder that opens nothing more after Ctrl-C, since ** may lead through a whole disk.
type interruptibleFS struct {
	ctx  context.Context
	base string
}

func (i interruptibleFS) Open(name string) (fs.File, error) {
	if _, err := i.Stat(name); err != nil {
		return nil, err
	}
	return os.Open(filepath.Join(i.base, filepath.FromSlash(name)))
}

// Stat saves opening a file to look at it, which on a named pipe would block.
func (i interruptibleFS) Stat(name string) (fs.FileInfo, error) {
	if i.ctx.Err() != nil {
		return nil, i.ctx.Err()
	}
	return os.Stat(filepath.Join(i.base, filepath.FromSlash(name)))
}

// withoutIgnored keeps ** out of node_modules and build output, unless the glob matches nothing else.
func (f *itemFinder) withoutIgnored(ctx context.Context, files []string, dir string) []string {
	space := workspace.Space{Dir: dir, Env: f.Env, Timing: f.Timing.Workspace}
	isIgnored := space.IgnoredAmong(ctx, files)
	kept := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return isIgnored[file] })
	if len(kept) == 0 {
		return files
	}
	if len(kept) < len(files) {
		f.warn("each.ignored", "count", len(files)-len(kept))
	}
	return kept
}
