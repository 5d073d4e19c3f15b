package skill

import (
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestEachHarnessesVariablePlacesItsFolder(t *testing.T) {
	home := t.TempDir()
	for _, config := range []string{".config/deveco", ".config/opencode", "xdg/deveco", "xdg/opencode"} {
		writeFile(t, filepath.Join(home, config, "config.json"), "{}")
	}
	for setting, want := range map[string]string{
		"CLAUDE_CONFIG_DIR=":           ".agents .claude .config/deveco",
		"CLAUDE_CONFIG_DIR=~/work":     ".agents work .config/deveco",
		"CLAUDE_CONFIG_DIR=relative":   ".agents project/relative .config/deveco",
		"CLAUDE_CONFIG_DIR=~/.agents/": ".agents .config/deveco",
		"CODEX_HOME=~/codex":           ".agents .claude codex .config/deveco",
		"GEMINI_CLI_HOME=~/gemini":     ".agents .claude gemini/.agents .config/deveco",
		"QWEN_HOME=~/qwen":             ".agents .claude qwen .config/deveco",
		"DEVECO_CONFIG_DIR=~/team":     ".agents .claude team .config/deveco",
		"XDG_CONFIG_HOME=~/xdg":        ".agents .claude xdg/deveco xdg/opencode",
		"XDG_CONFIG_HOME=~/no-engines": ".agents .claude",
	} {
		var folders []string
		for _, parent := range strings.Fields(want) {
			folders = append(folders, filepath.Join(home, parent, "skills"))
		}
		env := api.Env{"HOME=" + home, "USERPROFILE=" + home, setting}
		assert.Equal(t, setting, UserFolders(env, filepath.Join(home, "project")), folders)
	}
}
