package confine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
)

// maxShown keeps a warning short.
const maxShown = 3

// Warnings tells which of the paths that the system denied a task were refused by its sandbox, and how to allow them.
func (p Policy) Warnings(ctx context.Context, spec *api.Spec, denied []string) (warnings []api.Message) {
	refused := slices.DeleteFunc(canonical(denied), func(path string) bool {
		// What the user may not write without a sandbox either is none of the sandbox's doing.
		return spec.Confinement.Allows(path) || !proc.MayWrite(nearestExisting(path))
	})
	if len(refused) == 0 {
		return nil
	}
	widened := *spec
	widened.AllowWrite = refused
	closed := p.closedPlaces(ctx, &widened)
	var allowable, flags, kept []string
	for _, path := range refused {
		place, found := placeToAllow(path, closed)
		if !found {
			kept = appendNew(kept, path)
			continue
		}
		allowable = appendNew(allowable, path)
		flags = appendNew(flags, "--allow-write "+shellWord(place))
	}
	if len(allowable) > 0 {
		warnings = append(warnings, api.NewMessage("confine.refused", "paths", firstFew(allowable), "flags", strings.Join(flags[:min(len(flags), maxShown)], " ")))
	}
	if len(kept) > 0 {
		warnings = append(warnings, api.NewMessage("confine.refused_closed", "paths", firstFew(kept)))
	}
	return warnings
}

// placeToAllow prefers the folder to the file, since most programs replace a file by making a new one beside it.
// Where that folder must stay closed, as the user's home must, it is what the task tried to write or make in it.
func placeToAllow(path string, closed closedPlaces) (place string, found bool) {
	folder := nearestExisting(filepath.Dir(path))
	entry := path
	for entry != folder && filepath.Dir(entry) != folder {
		entry = filepath.Dir(entry)
	}
	for _, candidate := range []string{folder, entry} {
		if closed.check(home.Canonical(candidate)) == nil {
			return candidate, true
		}
	}
	return "", false
}

// shellWord lets the caller paste a path that a task's command has printed.
func shellWord(path string) string {
	word, err := syntax.Quote(path, syntax.LangBash)
	if err != nil {
		return "PATH" // only a path with a NUL has no spelling, and it names no file
	}
	return word
}

func nearestExisting(path string) string {
	for path != filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func firstFew(paths []string) string {
	if len(paths) > maxShown {
		paths = append(paths[:maxShown:maxShown], "...")
	}
	return api.Clip(strings.Join(paths, ", "), 600)
}
