package opencode

import (
	"cmp"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
)

// variable reads a variable under the product's prefix.
func variable(launch engine.Launch, name string) string {
	return launch.Env.Get(strings.ToUpper(launch.Name) + "_" + name)
}

// configDir and dataDir are XDG paths, which both products use on every system.
func configDir(launch engine.Launch) string {
	base := cmp.Or(launch.Env.Get("XDG_CONFIG_HOME"), filepath.Join(launch.Env.Home(), ".config"))
	return filepath.Join(base, launch.Name)
}

func dataDir(launch engine.Launch) string {
	base := cmp.Or(launch.Env.Get("XDG_DATA_HOME"), filepath.Join(launch.Env.Home(), ".local", "share"))
	return filepath.Join(base, launch.Name)
}

// inheritedEnv is the caller's environment without what belongs to its own shell, or to a git hook or an engine that it runs in.
func inheritedEnv(launch engine.Launch) api.Env {
	return driverkit.Inherited(launch.Env).Without("DEVECO_PID", "OPENCODE_PID",
		"DEVECO_SERVER_USERNAME", "DEVECO_SERVER_PASSWORD", "OPENCODE_SERVER_USERNAME", "OPENCODE_SERVER_PASSWORD")
}

func serverEnv(launch engine.Launch, password string) api.Env {
	env := driverkit.ProcessEnv(inheritedEnv(launch), launch.Path)
	// The password goes under both prefixes, so that an engine under a misleading name is never left open.
	for _, prefix := range []string{"DEVECO_", "OPENCODE_"} {
		env = env.With(prefix+"SERVER_USERNAME", launch.Name)
		env = env.With(prefix+"SERVER_PASSWORD", password)
		env = env.With(prefix+"EXPERIMENTAL_BACKGROUND_SUBAGENTS", "false")
	}
	return withSnapshotSetting(env, launch)
}

// PathVariables has the product's own, and those of its runtime and its providers' libraries.
func (d driver) PathVariables() []string {
	names := []string{
		"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
	}
	for _, name := range []string{"CONFIG", "CONFIG_DIR", "MODELS_PATH", "BIN_PATH", "GIT_BASH_PATH", "HOME", "CLI_CLT_PATH", "STORAGE_ROOT"} {
		names = append(names, strings.ToUpper(d.name)+"_"+name)
	}
	return names
}
