package opencode

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
)

// machineDataVar names the folder below which an administrator keeps the engine's managed config on Windows.
const machineDataVar = "ProgramData"

// KeyVariables implements engine.VariableReader.
func (driver) KeyVariables(launch engine.Launch) api.Env { return keyVariables(launch) }

func keyVariables(launch engine.Launch) api.Env {
	return driverkit.SharedVariables(inheritedEnv(launch))
}

// NeededVariables has the variables that choose or hold the config too, since the user's permission rules would go with them.
func (d driver) NeededVariables(launch engine.Launch, dir string) []string {
	prefix := strings.ToUpper(d.name) + "_"
	names := append(d.PathVariables(), prefix+"CONFIG_CONTENT", prefix+"PERMISSION", prefix+"DISABLE_PROJECT_CONFIG", machineDataVar)
	for _, config := range configsIn(launch, dir) {
		names = append(names, variablesNamedIn(config)...)
	}
	return names
}

// configsIn returns the texts of the configs that apply in dir.
func configsIn(launch engine.Launch, dir string) [][]byte {
	configs := globalConfigs(launch)
	for _, path := range projectConfigs(dir) {
		text, _, _ := readConfig(path) // most of these do not exist
		configs = append(configs, text)
	}
	return configs
}

// SkillFolderVariable implements engine.SkillReader.
func (d driver) SkillFolderVariable() string { return strings.ToUpper(d.name) + "_CONFIG_DIR" }

// globalConfigPaths lists the files that the engine may take for its config in any directory.
func globalConfigPaths(launch engine.Launch) []string {
	paths := []string{filepath.Join(configDir(launch), "config.json"), variable(launch, "CONFIG")}
	for _, dir := range globalConfigDirs(launch) {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, launch.Name+".json"), filepath.Join(dir, launch.Name+".jsonc"))
		}
	}
	return paths
}

// globalConfigDirs has "" in the place of a folder that is not set.
func globalConfigDirs(launch engine.Launch) []string {
	dirs := []string{
		configDir(launch), filepath.Join(launch.Env.Home(), "."+launch.Name), variable(launch, "CONFIG_DIR"),
		"/etc/" + launch.Name, "/Library/Application Support/" + launch.Name,
	}
	if machineData := launch.Env.Get(machineDataVar); machineData != "" {
		dirs = append(dirs, filepath.Join(machineData, launch.Name))
	}
	return dirs
}

var (
	// variableReference matches {env:NAME}, and the $NAME or ${NAME} of a command that the config runs.
	variableReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{env:([^}]+)\}|\$\{?(\w+)`) })
	// keyVariableList matches a provider's list of the variables that may hold its key.
	keyVariableList = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"env"\s*:\s*\[([^\]]*)\]`) })
)

// variablesNamedIn searches the text, since a config with a bare {env:NAME} for a value is not JSON until the engine has filled it in.
func variablesNamedIn(config []byte) (names []string) {
	if withoutComments, err := hujson.Standardize(slices.Clone(config)); err == nil {
		config = withoutComments
	}
	for _, match := range variableReference().FindAllSubmatch(config, -1) {
		names = append(names, string(match[1])+string(match[2]))
	}
	for _, match := range keyVariableList().FindAllSubmatch(config, -1) {
		names = append(names, strings.FieldsFunc(string(match[1]), func(c rune) bool { return strings.ContainsRune("\", \t\r\n", c) })...)
	}
	return names
}
