package acp

import (
	"cmp"
	"os"
	"path/filepath"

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

// readyForSandbox makes the one folder that a confined OpenCode must have in order to start, and may not make.
func (d driver) readyForSandbox(launch engine.Launch) error {
	if launch.Confinement == nil || d.agentNameFor(launch) != openCode2Name {
		return nil
	}
	return os.MkdirAll(openCodeFolder(launch.Env, "XDG_CONFIG_HOME", ".config"), 0o755)
}

// usualMode is the session mode that a task gets without --agent.
func (p *process) usualMode() string {
	if p.launch.Confinement == nil {
		return p.profile.mode
	}
	return cmp.Or(surroundingsByAgent[p.profile.name].sandboxMode, p.profile.mode)
}
