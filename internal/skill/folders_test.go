package skill

import (
	"os"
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
		"CODEX_HOME=~/codex":           ".agents .claude .config/deveco codex",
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
		var got []string
		for _, folder := range UserFolders(env, filepath.Join(home, "project"), []string{"DEVECO_CONFIG_DIR"}) {
			got = append(got, folder.Path)
		}
		assert.Equal(t, setting, got, folders)
	}
}

func TestCodexHomeGetsALinkOrElseACopy(t *testing.T) {
	for _, sharedCopyFails := range []bool{false, true} {
		home := t.TempDir()
		if sharedCopyFails {
			writeFile(t, filepath.Join(home, ".agents"), "a file in the way")
		}
		folders := UserFolders(api.Env{"HOME=" + home, "USERPROFILE=" + home, "CODEX_HOME=codex"}, home, nil)
		assert.Equal(t, "at first", Install(folders, false).Copies[2].State, api.SkillInstalled)
		assert.Equal(t, "again", Install(folders, false).Copies[2].State, api.SkillCurrent)
		info, err := os.Lstat(filepath.Join(home, "codex", "skills", "de-run"))
		assert.NoError(t, err)
		assert.Equal(t, "a copy of its own", info.IsDir(), sharedCopyFails)
	}
}
