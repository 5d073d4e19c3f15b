package opencode

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
)

func writeTestFile(t *testing.T, path, text string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func launchInScratchHome(t *testing.T, variables ...string) engine.Launch {
	userHome := t.TempDir()
	env := append(api.Env{"HOME=" + userHome, "USERPROFILE=" + userHome}, variables...)
	return engine.Launch{Engine: api.Engine{Name: openCodeName}, Env: env}
}

func TestAnyConfigCanAskForSnapshots(t *testing.T) {
	for _, c := range []struct {
		file, text string
		asks       bool
	}{
		{".config/opencode/opencode.jsonc", `{"snapshot": true}`, true},
		{"project/opencode.json", `{"snapshot" : {env:KEEP}}`, true},
		{"project/sub/.opencode/opencode.json", `{"snapshot": /* for undo */ true}`, true},
		{"named.json", `{"snapshot": true}`, true},
		{".local/share/opencode/auth.json", `{"https://example.com": {"type": "wellknown"}}`, true},
		{"project/opencode.json", `{"snapshot": false}`, false},
		{"project/opencode.jsonc", "{\n// \"snapshot\": true\n}", false},
		{"other/opencode.json", `{"snapshot": true}`, false},
	} {
		launch := launchInScratchHome(t)
		userHome := launch.Env.Home()
		launch.Env = launch.Env.With("OPENCODE_CONFIG", filepath.Join(userHome, "named.json"))
		dir := filepath.Join(userHome, "project", "sub")
		before := fingerprintOf(launch, dir)
		writeTestFile(t, filepath.Join(userHome, c.file), c.text)
		after := fingerprintOf(launch, dir)
		assert.Equal(t, c.file+" with "+c.text, []bool{after.KeepsSnapshots, after.Key != before.Key}, []bool{c.asks, c.asks})
	}
	launch := launchInScratchHome(t, `OPENCODE_CONFIG_CONTENT={"snapshot":true}`)
	assert.Equal(t, "the variable", asksForSnapshots(launch, launch.Env.Home()), true)
}

func TestTurningSnapshotsOffKeepsTheRestOfTheVariable(t *testing.T) {
	for content, want := range map[string]string{
		``:                             `{"snapshot":false}`,
		` { /* "a" */ }`:               `{"snapshot":false /* "a" */ }`,
		`{"z": 1, "a": {env:A}}`:       `{"snapshot":false,"z": 1, "a": {env:A}}`,
		"// {\n/* { **/{\"a\": 1}":     `{"snapshot":false,"a": 1}`,
		`{"snapshot":false,"a": true}`: `{"snapshot":false,"a": true}`,
		`oops {}`:                      `oops {}`,
	} {
		assert.Equal(t, content, withSnapshotsOff(content), want)
	}
}

func TestASubAgentsTaskCanHaveSnapshotsThoughItsCallerHasNone(t *testing.T) {
	for _, content := range []string{"", `{"model": "a/b"}`} {
		launch := launchInScratchHome(t, "OPENCODE_CONFIG_CONTENT="+content)
		launch.Env = withSnapshotSetting(launch.Env, launch).WithChildDepth()
		launch.KeepsSnapshots = true
		assert.Equal(t, "the variable", withSnapshotSetting(launch.Env, launch).Get("OPENCODE_CONFIG_CONTENT"), content)
	}
}
