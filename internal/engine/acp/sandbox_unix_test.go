//go:build unix

package acp

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.RemoveAll(path))
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// textOf is "" for a file that is missing.
func textOf(path string) string {
	raw, _ := os.ReadFile(path)
	return string(raw)
}

func TestASecondFolderFollowsTheUsersConfigAndKeepsTheNewerLogin(t *testing.T) {
	env := api.Env{"HOME=" + t.TempDir()}
	s := surroundingsByAgent["codex"]
	own := s.paths(env, "config.toml", "hooks.json", "auth.json")
	second := s.secondFolder(env)
	assert.NoError(t, os.MkdirAll(second, 0o700))
	seenAtNextStart := func() (texts []string) {
		assert.NoError(t, s.fillSecondFolder(env))
		for _, path := range own {
			texts = append(texts, textOf(filepath.Join(second, filepath.Base(path))))
		}
		return texts
	}
	writeFile(t, own[0], "config")
	writeFile(t, own[2], "login")
	assert.Equal(t, "at first", seenAtNextStart(), []string{"config", "", "login"})

	assert.NoError(t, os.Chtimes(own[2], time.Time{}, time.Now().Add(-time.Hour)))
	for _, path := range own {
		writeFile(t, filepath.Join(second, filepath.Base(path)), "the task's")
	}
	assert.Equal(t, "after a task has replaced each", seenAtNextStart(), []string{"config", "", "the task's"})

	assert.NoError(t, os.Chtimes(own[2], time.Time{}, time.Now().Add(time.Hour)))
	assert.Equal(t, "after a new login", seenAtNextStart(), []string{"config", "", "login"})

	writeFile(t, filepath.Join(second, "auth.json"), "renewed")
	assert.NoError(t, os.Remove(own[2]))
	assert.Equal(t, "after a logout", seenAtNextStart(), []string{"config", "", ""})
}

func TestALinkInASecondFolderLeadsNoWriteOutside(t *testing.T) {
	env := api.Env{"HOME=" + t.TempDir()}
	s := surroundingsByAgent["gemini"]
	settings := s.paths(env, "settings.json")[0]
	writeFile(t, settings, "mine")
	assert.NoError(t, os.Mkdir(s.secondFolder(env), 0o700))
	assert.NoError(t, os.Symlink(filepath.Dir(settings), filepath.Join(s.secondFolder(env), ".gemini")))
	assert.NoError(t, s.fillSecondFolder(env))
	assert.Equal(t, "the user's settings, and the task's", []string{textOf(settings), textOf(s.secondFolder(env) + "/.gemini/settings.json")}, []string{"mine", "mine"})
	info, err := os.Lstat(settings)
	assert.NoError(t, err)
	assert.Equal(t, "the user's settings are still a file", info.Mode().IsRegular(), true)
}
