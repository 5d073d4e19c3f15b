package app

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unicode"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

func (a *App) absolutePath(path string) string { return home.Absolute(a.Env, a.Cwd, path) }

// workDirectory resolves a directory for an engine to work in: absolute, and without links, as the engine names it.
func (a *App) workDirectory(path string) (string, error) {
	dir := home.Canonical(a.absolutePath(path))
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", api.Usage("input.dir_forbidden", "dir", a.absolutePath(path))
	case err != nil && strings.ContainsFunc(path, unicode.IsControl):
		return "", api.Usage("input.dir_escapes", "dir", strconv.Quote(api.Clip(path, 300)))
	case err != nil || !info.IsDir():
		return "", api.Usage("usage.dir", "dir", a.absolutePath(path))
	}
	return dir, nil
}

// projectOf returns the project that holds a path. The path need not exist any more.
func (a *App) projectOf(path string) string {
	return workspace.Project(home.Canonical(a.absolutePath(path)))
}
