// Package driverkit has what every driver does alike: it finds an engine's program, chooses
// its variables, and makes a tool call fit to store.
package driverkit

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/proc"
)

// FindProgram searches PATH, then the folders that installers use: a harness's PATH is often bare. It returns "" if there is none.
func FindProgram(name string, env api.Env) string {
	home := env.Home()
	dirs := append(filepath.SplitList(env.Get("PATH")),
		filepath.Join(home, ".local", "bin"),
		filepath.Join(home, "."+name, "bin"),
		filepath.Join(env.Get("APPDATA"), "npm"),
		filepath.Join(home, ".npm-global", "bin"),
		filepath.Join(home, ".bun", "bin"),
		"/opt/homebrew/bin",
		"/usr/local/bin",
	)
	for _, nodeManager := range []string{".nvm/versions/node/*/bin", ".local/share/fnm/aliases/default/bin"} {
		versions, _ := filepath.Glob(filepath.Join(home, nodeManager))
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

// Inherited is a caller's environment without what belongs to its own shell, or to a git hook or an engine that it runs in.
func Inherited(env api.Env) api.Env {
	return env.WithoutGitRepository().Without("PWD", "OLDPWD", "SHLVL", "_", proc.TagVar)
}

// WithoutPerson keeps a task's commands from waiting for an editor or a password. GIT_EDITOR outranks git's config too.
func WithoutPerson(env api.Env) api.Env {
	for _, editor := range []string{"GIT_EDITOR", "VISUAL", "EDITOR"} {
		env = env.With(editor, "true")
	}
	// Programs such as tput fail where no terminal is named.
	env = env.With("TERM", cmp.Or(env.Get("TERM"), "dumb"))
	return env.Without("GIT_SEQUENCE_EDITOR").With("GIT_TERMINAL_PROMPT", "0").With("GCM_INTERACTIVE", "never")
}

// SharedVariables is the part of a caller's environment in which callers must agree to share an engine.
func SharedVariables(env api.Env) api.Env {
	return slices.DeleteFunc(WithoutPerson(Inherited(env)), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// de-run's other settings count, since a sub-agent that calls de-run must see those of its own caller.
		// All callers of one supervisor have one home, however they spell it.
		isAlikeForAll := name == "DE_RUN_HOME"
		// cmd.exe keeps each drive's directory in an entry that starts with "=".
		return isAlikeForAll || name == ""
	})
}

// ProcessEnv is the environment of the engine at path, for a caller with env.
func ProcessEnv(env api.Env, path string) api.Env {
	env = WithoutPerson(Inherited(env).WithChildDepth())
	// An engine may call a server of its own on loopback.
	hosts := hostsWithoutProxy(env)
	env = env.With("no_proxy", hosts).With("NO_PROXY", hosts)

	// npm's launcher needs the node beside it, even when it was found off PATH.
	launcherDir := filepath.Dir(path)
	searchPath := env.Get("PATH")
	if !slices.Contains(filepath.SplitList(searchPath), launcherDir) {
		env = env.With("PATH", searchPath+string(filepath.ListSeparator)+launcherDir)
	}
	return env
}

// hostsWithoutProxy adds loopback to the hosts that the user reaches directly.
func hostsWithoutProxy(env api.Env) string {
	var hosts []string
	for entry := range strings.SplitSeq(env.Get("no_proxy")+","+env.Get("NO_PROXY")+",127.0.0.1,localhost,::1", ",") {
		host := strings.TrimSpace(entry)
		if host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if slices.Contains(hosts, "*") {
		return "*" // many clients honour a star only when it stands alone
	}
	return strings.Join(hosts, ",")
}
