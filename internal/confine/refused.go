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
	"de-run/internal/workspace"
)

// maxShown keeps a warning short.
const maxShown = 3

// Warnings tells which of the paths that the system denied a task were refused by its sandbox, and how to allow them.
func (p Policy) Warnings(ctx context.Context, spec *api.Spec, denied []string) (warnings []api.Message) {
	refused := slices.DeleteFunc(canonical(home.Resolver{}, denied), func(path string) bool {
		// What the user may not write without a sandbox either is none of the sandbox's doing.
		return spec.Confinement.Allows(path) || !proc.MayWrite(nearestExisting(path))
	})
	if len(refused) == 0 {
		return nil
	}
	widened := *spec
	widened.AllowWrite = refused
	closed := p.closedPlaces(ctx, &widened)
	callersFiles := p.callersFilesAmong(ctx, spec, refused)
	gitFolders := canonical(home.Resolver{}, workspace.GitFolders(spec.Dir))
	var allowable, flags, kept []string
	for _, path := range refused {
		if slices.Contains(callersFiles, path) {
			continue
		}
		place, found := placeToAllow(path, gitFolders, closed)
		// A new task would get another copy.
		isInOwnCopies := spec.Worktree && api.Holds(spec.CopiesDir, path)
		if !found || isInOwnCopies {
			kept = appendNew(kept, path)
			continue
		}
		allowable = appendNew(allowable, path)
		flags = appendNew(flags, "--allow-write "+shellWord(place))
	}
	if len(callersFiles) > 0 {
		warnings = append(warnings, api.NewMessage("confine.refused_original", "paths", firstFew(callersFiles)))
	}
	if len(allowable) > 0 {
		warnings = append(warnings, api.NewMessage("confine.refused", "paths", firstFew(allowable), "flags", strings.Join(flags[:min(len(flags), maxShown)], " ")))
	}
	if len(kept) > 0 {
		warnings = append(warnings, api.NewMessage("confine.refused_closed", "paths", firstFew(kept)))
	}
	return warnings
}

// callersFilesAmong picks the paths at which a task with a copy tried to write the originals. That is the very mistake
// which the sandbox is for, so no warning offers to allow it. What git ignores, such as linked dependencies, may well be wanted.
func (p Policy) callersFilesAmong(ctx context.Context, spec *api.Spec, paths []string) (originals []string) {
	if !spec.Worktree {
		return nil
	}
	root := workspace.CheckoutRoot(spec.Dir)
	var names []string
	for _, path := range paths {
		name, err := filepath.Rel(root, path)
		// The copy itself may lie below the caller's root, in DE_RUN_HOME or DE_RUN_WORKTREES.
		if err == nil && filepath.IsLocal(name) && !api.Holds(spec.CopiesDir, path) {
			names = appendNew(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	space := workspace.Space{Dir: root, Env: p.Env, Timing: p.Timing.Workspace}
	isIgnored := space.IgnoredAmong(ctx, names)
	for _, name := range names {
		if !isIgnored[name] {
			originals = append(originals, filepath.Join(root, name))
		}
	}
	return originals
}

// placeToAllow prefers the folder to the file, since most programs replace a file by making a new one beside it.
// Where that folder must stay closed, as the user's home must, it is what the task tried to write or make in it.
func placeToAllow(path string, gitFolders []string, closed closedPlaces) (place string, found bool) {
	folder := nearestExisting(filepath.Dir(path))
	entry := path
	for entry != folder && filepath.Dir(entry) != folder {
		entry = filepath.Dir(entry)
	}
	candidates := []string{folder, entry}
	if isPassingFile(entry) {
		candidates = []string{folder}
	}
	// Git stops at its first refusal, but a commit writes all over the outermost of its folders.
	for _, gitFolder := range gitFolders {
		if api.Holds(gitFolder, candidates[0]) {
			candidates = []string{gitFolder}
		}
	}
	for _, candidate := range candidates {
		if closed.check(home.Canonical(candidate)) == nil {
			return candidate, true
		}
	}
	return "", false
}

// isPassingFile knows the names under which programs write a file that they then rename. To allow such a name is no help.
func isPassingFile(path string) bool {
	_, err := os.Lstat(path)
	return isDraftOfSed(path) || err != nil && slices.Contains([]string{".lock", ".tmp"}, filepath.Ext(path))
}

// isDraftOfSed knows the file that sed -i makes beside the one that it edits.
func isDraftOfSed(path string) bool {
	name := filepath.Base(path)
	_, err := os.Lstat(path)
	return err != nil && strings.HasPrefix(name, "sed") && len(name) == len("sedXXXXXX") && filepath.Ext(name) == ""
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

// firstFew names the folder in place of a draft of sed's, whose random name would tell the caller nothing.
func firstFew(paths []string) string {
	var shown []string
	for _, path := range paths {
		if isDraftOfSed(path) {
			path = filepath.Join(filepath.Dir(path), "*") + " (sed -i)"
		}
		shown = appendNew(shown, path)
	}
	if len(shown) > maxShown {
		shown = append(shown[:maxShown], "...")
	}
	return api.Clip(strings.Join(shown, ", "), 600)
}
