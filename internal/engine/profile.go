// Package engine drives DevEco Code and OpenCode. It alone knows their JSON:
// it starts a server, opens sessions, and turns a transcript into a round's report.
package engine

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
)

// The two profiles. DevEco is a fork of OpenCode that puts its own name in variables and paths.
const (
	DevEco   = "deveco"
	OpenCode = "opencode"
)

// Find resolves a name or a path. With neither it looks for DevEco, then falls back to OpenCode.
func Find(choice string, env api.Env, cwd string) (found api.Engine, fellBack bool, err error) {
	switch choice {
	case "":
		for _, name := range []string{DevEco, OpenCode} {
			if path := locate(name, env); path != "" {
				return api.Engine{Name: name, Path: path}, name == OpenCode, nil
			}
		}
		return found, false, api.Fail(api.KindEngine, "engine.none")
	case DevEco, OpenCode:
		if path := locate(choice, env); path != "" {
			return api.Engine{Name: choice, Path: path}, false, nil
		}
	default:
		if path, err := exec.LookPath(home.Absolute(env, cwd, choice)); err == nil {
			return api.Engine{Name: profileOf(path), Path: path}, false, nil
		}
	}
	return found, false, api.Fail(api.KindEngine, "engine.missing", "name", choice)
}

// locate searches PATH, then the folders that installers use: a harness's PATH is often bare.
func locate(name string, env api.Env) string {
	home := env.Home()
	dirs := append(filepath.SplitList(env.Get("PATH")),
		filepath.Join(home, ".local", "bin"), filepath.Join(home, "."+name, "bin"), filepath.Join(env.Get("APPDATA"), "npm"),
		filepath.Join(home, ".npm-global", "bin"), filepath.Join(home, ".bun", "bin"), "/opt/homebrew/bin", "/usr/local/bin")
	for _, manager := range []string{".nvm/versions/node/*/bin", ".local/share/fnm/aliases/default/bin"} {
		versions, _ := filepath.Glob(filepath.Join(home, manager))
		slices.Reverse(versions)
		dirs = append(dirs, versions...)
	}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

func profileOf(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	if strings.Contains(strings.ToLower(filepath.Base(path)+" "+filepath.Base(target)), DevEco) {
		return DevEco
	}
	return OpenCode
}

// Launch is an engine and the environment of the caller that it runs for.
type Launch struct {
	api.Engine
	Env api.Env
}

func (l Launch) variable(name string) string {
	return l.Env.Get(strings.ToUpper(l.Name) + "_" + name)
}

// Both products use XDG paths on every system.
func (l Launch) configDir() string {
	return filepath.Join(cmp.Or(l.Env.Get("XDG_CONFIG_HOME"), filepath.Join(l.Env.Home(), ".config")), l.Name)
}

func (l Launch) dataDir() string {
	return filepath.Join(cmp.Or(l.Env.Get("XDG_DATA_HOME"), filepath.Join(l.Env.Home(), ".local", "share")), l.Name)
}

// inherited is the caller's environment without what belongs to its own shell, or to an engine that it runs in.
func (l Launch) inherited() api.Env {
	return l.Env.Without("PWD", "OLDPWD", "SHLVL", "_", proc.TagVar, "DEVECO_PID", "OPENCODE_PID",
		"DEVECO_SERVER_USERNAME", "DEVECO_SERVER_PASSWORD", "OPENCODE_SERVER_USERNAME", "OPENCODE_SERVER_PASSWORD")
}

func (l Launch) environment(password string) api.Env {
	env := l.inherited().WithChildDepth()
	// Under both prefixes, so that an engine under a misleading name is never left open.
	for _, prefix := range []string{"DEVECO_", "OPENCODE_"} {
		env = env.With(prefix+"SERVER_USERNAME", l.Name).With(prefix+"SERVER_PASSWORD", password).
			With(prefix+"EXPERIMENTAL_BACKGROUND_SUBAGENTS", "false")
	}
	var direct []string
	for host := range strings.SplitSeq(env.Get("no_proxy")+","+env.Get("NO_PROXY")+",127.0.0.1,localhost,::1", ",") {
		if host = strings.TrimSpace(host); host != "" && !slices.Contains(direct, host) {
			direct = append(direct, host)
		}
	}
	if slices.Contains(direct, "*") {
		direct = []string{"*"} // many clients honour it only when it stands alone
	}
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		env = env.With(name, strings.Join(direct, ","))
	}
	// npm's launcher needs the node beside it, even when it was found off PATH.
	if dir, path := filepath.Dir(l.Path), env.Get("PATH"); !slices.Contains(filepath.SplitList(path), dir) {
		env = env.With("PATH", path+string(filepath.ListSeparator)+dir)
	}
	return env
}

// ProjectFiles names what an engine reads in each folder from its own up to the root.
func ProjectFiles() []string {
	return []string{"opencode.json", "opencode.jsonc", ".opencode", "deveco.json", "deveco.jsonc", ".deveco", "AGENTS.md"}
}
