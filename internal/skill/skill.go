// Package skill holds the Agent Skill that teaches a main agent to use de-run, and installs it.
package skill

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

//go:embed SKILL.md
var source string

const sealStart = "\n<!-- checksum "

// Text is the skill as it is printed and installed.
func Text() string { return seal(unixLines(source)) }

// seal ends a text with its own checksum, by which any later build can tell that nobody has edited a copy.
func seal(body string) string {
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("%s%s%x -->\n", body, sealStart, sum[:6])
}

func unedited(text string) bool {
	body, _, _ := strings.Cut(text, sealStart)
	return text == seal(body)
}

// unixLines undoes what git does to a file on Windows, which is no edit.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Folders are the two under a home or a project that, between them, every harness searches.
func Folders(base string) []string {
	return []string{filepath.Join(base, ".agents", "skills"), filepath.Join(base, ".claude", "skills")}
}

// UserFolders adds DevEco's own, for a user who has DevEco: it does not read Claude Code's.
func UserFolders(home string) []string {
	deveco := filepath.Join(home, ".config", "deveco")
	if _, err := os.Stat(deveco); err != nil {
		return Folders(home)
	}
	return append(Folders(home), filepath.Join(deveco, "skills"))
}

// Install puts the skill in each folder. Only force replaces an edited copy. A failure in one folder stops no other.
func Install(folders []string, force bool) *api.Installed {
	out := &api.Installed{OK: true}
	for _, folder := range folders {
		c := api.SkillCopy{Path: filepath.Join(folder, "de-run", "SKILL.md")}
		var err error
		if c.State, err = install(c.Path, force); err != nil {
			c.State, c.Error = api.SkillFailed, new(err.Error())
		}
		out.OK = out.OK && c.State != api.SkillFailed && c.State != api.SkillEdited
		out.Copies = append(out.Copies, c)
	}
	return out
}

func install(path string, force bool) (api.SkillState, error) {
	raw, err := os.ReadFile(path)
	state := api.SkillUpdated
	switch found := unixLines(string(raw)); {
	case errors.Is(err, fs.ErrNotExist):
		state = api.SkillInstalled
	case err != nil:
		return "", err
	case found == Text():
		return api.SkillCurrent, nil
	case !unedited(found) && !force:
		return api.SkillEdited, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// In place, so that a link into the user's dotfiles stays a link.
	return state, os.WriteFile(path, []byte(Text()), 0o644)
}
