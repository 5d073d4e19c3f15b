package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestTheVariablesThatAConfigNames(t *testing.T) {
	for config, want := range map[string][]string{
		`{"a": "{env:ONE}/{env:TWO}"}`:                        {"ONE", "TWO"},
		`{"port": {env:BARE}}`:                                {"BARE"},
		`{"provider": {"p": {"env": [ "KEY",` + "\n\"B\"]}}}": {"KEY", "B"},
		`{"command": ["sh", "-c", "run $A ${B}"]}`:            {"A", "B"},
		"{\n// \"a\": \"{env:OLD}\"\n\"b\": \"TMUX\"}":        nil,
	} {
		assert.Equal(t, config, variablesNamedIn([]byte(config)), want)
	}
}

func TestEveryConfigOfADirectoryNamesVariables(t *testing.T) {
	root := t.TempDir()
	isRead := map[string]bool{
		"home/.config/deveco/deveco.jsonc": true,
		"home/.config/deveco/config.json":  true,
		"home/.deveco/deveco.json":         true,
		"named.json":                       true,
		"extra/deveco.json":                true,
		"machine/deveco/deveco.json":       true,
		"repo/deveco.json":                 true,
		"repo/app/.deveco/deveco.jsonc":    true,
		"repo/other/deveco.json":           false,
		"repo/.git/deveco.json":            false,
		"deveco.json":                      false,
	}
	for name := range isRead {
		path := filepath.Join(root, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(`{"a": "{env:`+name+`}"}`), 0o600))
	}
	isRead["INLINE"] = true
	isRead["ProgramData"] = true
	userHome := filepath.Join(root, "home")
	launch := engine.Launch{Engine: api.Engine{Name: devEcoName}, Env: api.Env{
		"HOME=" + userHome, "USERPROFILE=" + userHome, `DEVECO_CONFIG_CONTENT={"a": "{env:INLINE}"}`,
		"DEVECO_CONFIG=" + filepath.Join(root, "named.json"), "DEVECO_CONFIG_DIR=" + filepath.Join(root, "extra"),
		"ProgramData=" + filepath.Join(root, "machine"),
	}}
	needed := driver{name: devEcoName}.NeededVariables(launch, filepath.Join(root, "repo", "app"))
	for name, want := range isRead {
		assert.Equal(t, name, slices.Contains(needed, name), want)
	}
}

func TestAnEditToWindowsManagedConfigIsNoticed(t *testing.T) {
	root := t.TempDir()
	launch := engine.Launch{Engine: api.Engine{Name: devEcoName}, Env: api.Env{"HOME=" + root, "ProgramData=" + root}}
	before := globalSum(launch)
	assert.NoError(t, os.Mkdir(filepath.Join(root, devEcoName), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(root, devEcoName, "deveco.json"), []byte(`{"permission": {"bash": "deny"}}`), 0o600))
	assert.Equal(t, "the sum is as before", globalSum(launch) == before, false)
}

func TestEachProductNamesItsVariableForSkills(t *testing.T) {
	assert.Equal(t, "names", Drivers(timing.Default().Engine).SkillFolderVariables(), []string{"DEVECO_CONFIG_DIR", "OPENCODE_CONFIG_DIR"})
}
