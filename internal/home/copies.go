package home

import (
	"path/filepath"

	"de-run/internal/api"
)

// OtherCopiesDirs lists, best first, where copies can go when the state folder's path does not suit a build tool.
// Each lasts through a restart. The last does not depend on the user's name, and lies where other users can write too.
func OtherCopiesDirs(env api.Env) (dirs []string) {
	if filepath.IsAbs(env.Home()) {
		dirs = append(dirs, filepath.Join(Canonical(env.Home()), ".local", "share", "de-run-copies"))
	}
	parent, name := machineCopiesDir(env)
	if filepath.IsAbs(parent) {
		// The folder's own name is not resolved, so that MakePrivateDir sees a link in its place.
		dirs = append(dirs, filepath.Join(Canonical(parent), name))
	}
	return dirs
}
