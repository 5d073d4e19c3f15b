package acp

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// StateFolders implements engine.Confinable. It is empty for an unknown agent, whose caller must name them with --allow-write.
func (d driver) StateFolders(launch engine.Launch) []string {
	env := launch.Env
	if d.agentNameFor(launch) == openCode2Name {
		return []string{
			openCodeFolder(env, "XDG_DATA_HOME", ".local/share"), openCodeFolder(env, "XDG_STATE_HOME", ".local/state"),
			filepath.Join(openCodeFolder(env, "XDG_CACHE_HOME", ".cache"), "bin"),
		}
	}
	s := d.surroundingsFor(launch)
	places := s.paths(env, s.state...)
	if s.writesBesideConfig {
		places = append(places, s.secondFolder(env))
	}
	// A login that is renewed and cannot be stored may be lost. One that is missing is left out, or a folder would be made in its place.
	for _, file := range s.paths(env, s.loginFiles...) {
		if _, err := os.Stat(file); err == nil {
			places = append(places, file)
		}
	}
	return places
}

func openCodeFolder(env api.Env, variable, belowHome string) string {
	return filepath.Join(cmp.Or(env.Get(variable), filepath.Join(env.Home(), belowHome)), "opencode")
}

// GlobalConfigPlaces implements engine.Confinable. OpenCode's are closed to every task by the driver of its first version.
func (d driver) GlobalConfigPlaces(launch engine.Launch) []string {
	s := surroundingsByAgent[d.profile.name]
	return s.paths(launch.Env, s.config...)
}

// ProjectConfigPlaces implements engine.Confinable.
func (d driver) ProjectConfigPlaces(_ engine.Launch, dir string) (places []string) {
	for _, name := range d.profile.projectFiles {
		places = append(places, filepath.Join(dir, name))
	}
	return places
}

// readyForSandbox makes what a confined agent must have in order to start, and may not make.
func (d driver) readyForSandbox(launch engine.Launch) error {
	s := d.surroundingsFor(launch)
	switch {
	case launch.Confinement == nil:
		return nil
	case s.writesBesideConfig:
		return s.fillSecondFolder(launch.Env)
	case d.agentNameFor(launch) == openCode2Name:
		return os.MkdirAll(openCodeFolder(launch.Env, "XDG_CONFIG_HOME", ".config"), 0o755)
	}
	return nil
}

// secondFolder takes the place of the agent's own folder in a sandbox. It has the sessions of confined tasks, and links to the user's config and login.
// The system judges a write by where a link leads, so the config stays closed.
func (s surroundings) secondFolder(env api.Env) string { return s.paths(env, "de-run-sandbox")[0] }

// fillSecondFolder goes before each start, since a task can replace a link.
func (s surroundings) fillSecondFolder(env api.Env) error {
	// Confined tasks write here, so no link of theirs may lead these writes outside.
	root, err := os.OpenRoot(s.secondFolder(env))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing is written through it that a close could lose
	folder := "."
	if s.variableNamesHome {
		folder = s.folderName
	}
	if !isFolder(root, folder) {
		_ = root.Remove(folder) // it is missing, unless a task has put something else there
	}
	if err := root.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for _, name := range slices.Concat(s.config, s.loginFiles) {
		link := filepath.Join(folder, name)
		original := s.paths(env, name)[0]
		// An agent that renews its login may put a file in the link's place. The original may then no longer be valid.
		if slices.Contains(s.loginFiles, name) && isNewerFile(root, link, original) {
			continue
		}
		if err := linkIfPresent(root, link, original); err != nil {
			return err
		}
	}
	return nil
}

func isNewerFile(root *os.Root, name, original string) bool {
	own, ownErr := root.Lstat(name)
	other, otherErr := os.Stat(original)
	return ownErr == nil && otherErr == nil && own.Mode().IsRegular() && own.ModTime().After(other.ModTime())
}

// linkIfPresent leaves nothing under the name if the original is missing, so that a task's own config, or a login that the user has ended, does not last.
func linkIfPresent(root *os.Root, name, original string) error {
	_, err := os.Stat(original)
	isPresent := err == nil
	target, _ := root.Readlink(name) // what is no link has no target
	if isPresent && target == original {
		return nil
	}
	if !isPresent && isFolder(root, name) {
		// The agent makes some of these for itself, and another process of it may be using this one.
		return nil
	}
	err = root.RemoveAll(name)
	if err == nil && isPresent {
		err = root.Symlink(original, name)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil // another start has just made it
	}
	return err
}

func isFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}

// usualMode is the session mode that a task gets without --agent.
func (p *process) usualMode() string {
	if p.launch.Confinement == nil {
		return p.profile.mode
	}
	return cmp.Or(surroundingsByAgent[p.profile.name].sandboxMode, p.profile.mode)
}
