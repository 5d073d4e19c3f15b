package supervisor

import (
	"path/filepath"
	"slices"

	"de-run/internal/api"
	"de-run/internal/harmony"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

// placeForHvigor moves a copy that is yet to be made to a path that hvigor accepts, on the given system. It tries
// otherDirs only if the caller has chosen no folder. The warning is nil unless no such path was found.
func placeForHvigor(space workspace.Space, otherDirs []string, system string) (workspace.Space, *api.Message) {
	suits := func(candidate workspace.Space) bool {
		return harmony.IsASCII(candidate.Root()) && harmony.IsShortEnough(candidate.Root(), candidate.Origin(), system)
	}
	name := filepath.Base(space.Origin())
	// The name depends on the project alone, since the copies of one directory are made from the first.
	if !harmony.IsASCII(name) || system == "windows" {
		space.CopyName = harmony.CopyName(name)
	}
	if space.CopiesDir == "" && !suits(space) {
		for _, dir := range otherDirs {
			moved := space
			moved.CopiesDir = dir
			if suits(moved) && home.MakePrivateDir(dir) == nil {
				space = moved
				break
			}
		}
	}
	switch {
	case !harmony.IsASCII(space.Root()):
		return space, new(api.NewMessage("harmony.path_not_ascii"))
	case !suits(space):
		return space, new(api.NewMessage("harmony.path_too_long"))
	case !harmony.IsASCII(space.WorkDir()):
		return space, new(api.NewMessage("harmony.folder_not_ascii", "dir", space.Dir))
	}
	return space, nil
}

// appendIfNew keeps one warning of each kind, however many copies a run has.
func appendIfNew(warnings []api.Message, warning *api.Message) []api.Message {
	if warning == nil || slices.ContainsFunc(warnings, func(known api.Message) bool { return known.Code == warning.Code }) {
		return warnings
	}
	return append(warnings, *warning)
}
