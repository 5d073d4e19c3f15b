package acp

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
)

func TestOnlyAConfigThatMeansSomethingElseChangesTheFingerprint(t *testing.T) {
	for name, edit := range map[string]struct {
		file, before, after string
		changes             bool
	}{
		"the agent's own rewrite": {"opencode.json", `{"model":"a/b"}`, "{\n  \"$schema\": \"x\",\n  \"model\": \"a/b\"\n}\n", false},
		"a schema alone":          {"opencode.json", "", "{\n  \"$schema\": \"x\"\n}", false},
		"a space in a rule":       {"opencode.json", `{"permission":{"git*":"deny"}}`, `{"permission":{"git *":"deny"}}`, true},
		"a line's end in a text":  {"AGENTS.md", "# Never push", "# Never\npush", true},
	} {
		project := t.TempDir()
		launch := engine.Launch{Env: api.Env{"HOME=" + t.TempDir()}}
		fingerprintWith := func(content string) engine.Fingerprint {
			assert.NoError(t, os.WriteFile(filepath.Join(project, edit.file), []byte(content), 0o600))
			return driver{profile: &anyCommand}.Fingerprint(launch, project)
		}
		assert.Equal(t, name, fingerprintWith(edit.before) != fingerprintWith(edit.after), edit.changes)
	}
}
