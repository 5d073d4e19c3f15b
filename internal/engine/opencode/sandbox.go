package opencode

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/denial"
	"de-run/internal/engine"
	"de-run/internal/home"
)

func cacheDir(launch engine.Launch) string {
	base := cmp.Or(launch.Env.Get("XDG_CACHE_HOME"), filepath.Join(launch.Env.Home(), ".cache"))
	return filepath.Join(base, launch.Name)
}

// StateFolders has only the downloaded tools of the engine's cache, since the rest of it holds the installed plugins.
func (driver) StateFolders(launch engine.Launch) []string {
	return []string{dataDir(launch), stateDir(launch), filepath.Join(cacheDir(launch), "bin")}
}

// GlobalConfigPlaces also has what the config folders link to, and the files that a config draws in.
// The catalogue of models counts as config, since it names each provider's address and package.
func (driver) GlobalConfigPlaces(launch engine.Launch) []string {
	places := joinAll(cacheDir(launch), "packages", "node_modules", "models.json")
	places = append(places, variable(launch, "MODELS_PATH"))
	for _, dir := range slices.DeleteFunc(globalConfigDirs(launch), isEmpty) {
		places = append(places, dir)
		for _, folder := range []string{".", "plugin", "plugins", "tool", "tools"} {
			places = append(places, linksIn(filepath.Join(dir, folder))...)
		}
	}
	for _, path := range globalConfigPaths(launch) {
		text, _, found := readConfig(path)
		if !found {
			continue
		}
		places = append(places, path)
		for _, match := range fileReference().FindAllSubmatch(text, -1) {
			places = append(places, home.Absolute(launch.Env, filepath.Dir(path), string(match[1])+string(match[2])))
		}
	}
	return places
}

func linksIn(dir string) (links []string) {
	entries, _ := os.ReadDir(dir) // most of these folders do not exist
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			links = append(links, filepath.Join(dir, entry.Name()))
		}
	}
	return links
}

// ProjectConfigPlaces has the whole of each config folder, in which the project's plugins lie too.
func (d driver) ProjectConfigPlaces(_ engine.Launch, dir string) (places []string) {
	for _, path := range projectConfigs(dir) {
		if folder := filepath.Dir(path); filepath.Base(folder) == "."+d.name {
			path = folder
		}
		places = append(places, path)
	}
	return slices.Compact(places)
}

// makeConfigDir spares a confined engine the one folder that it must have in order to start, and may not make.
func makeConfigDir(launch engine.Launch) error {
	if launch.Confinement == nil {
		return nil
	}
	return os.MkdirAll(configDir(launch), 0o755)
}

// deniedPaths lists the absolute paths for which the system refused a tool call that has ended.
func (t *transcript) deniedPaths(p *part, input toolInput) (paths []string) {
	if !t.isConfined {
		return nil
	}
	dir := home.Absolute(nil, t.original.dirs.Dir, input.Workdir)
	named := denial.Paths(p.State.Error)
	isEdit := slices.Contains(editTools, p.Tool)
	switch {
	case isEdit && input.FilePath != "" && denial.IsMentioned(p.State.Error):
		named = []string{input.FilePath}
	case p.Tool == toolShell:
		named = denial.PathsOfCommand(input.Command, p.State.Output)
	}
	// A command that changes its directory leaves no telling what a relative path is from.
	changesDir := slices.Contains(strings.Fields(strings.NewReplacer("(", " ", ";", " ", "&", " ").Replace(input.Command)), "cd")
	for _, path := range named {
		if filepath.IsAbs(path) || !changesDir {
			paths = append(paths, home.Absolute(nil, dir, t.redact(path)))
		}
	}
	return paths
}
