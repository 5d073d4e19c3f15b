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

const checksumStart = "\n<!-- checksum "

// Text is the skill as it is printed and installed.
func Text() string { return withChecksum(withUnixLineEnds(source)) }

// withChecksum ends a text with its own checksum, by which any later build can tell that nobody has edited a copy.
func withChecksum(body string) string {
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("%s%s%x -->\n", body, checksumStart, sum[:6])
}

func isUnedited(text string) bool {
	body, _, _ := strings.Cut(text, checksumStart)
	return text == withChecksum(body)
}

// withUnixLineEnds undoes git's change of line ends on Windows, which must not count as an edit.
func withUnixLineEnds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Install puts the skill in each folder. Only force replaces an edited copy. A failure in one folder stops no other.
func Install(folders []Folder, force bool) *api.Installed {
	out := &api.Installed{OK: true}
	for _, folder := range folders {
		path := fileIn(folder.Path)
		isNewLink := folder.LinksTo != "" && linkToCopy(folder) == nil
		state, err := installFile(path, force)
		if isNewLink && state == api.SkillCurrent {
			state = api.SkillInstalled
		}
		result := api.SkillCopy{Path: path, State: state}
		if err != nil {
			result.State = api.SkillFailed
			result.Error = new(err.Error())
		}
		if result.State == api.SkillFailed || result.State == api.SkillEdited {
			out.OK = false
		}
		out.Copies = append(out.Copies, result)
	}
	return out
}

func fileIn(folder string) string { return filepath.Join(folder, "de-run", "SKILL.md") }

// linkToCopy fails if the folder has the skill already, if there is no copy to link to, or if the system allows no link.
// The folder then gets a copy of its own.
func linkToCopy(folder Folder) error {
	target := fileIn(folder.LinksTo)
	if _, err := os.Stat(target); err != nil {
		return err
	}
	if err := os.MkdirAll(folder.Path, 0o755); err != nil {
		return err
	}
	return os.Symlink(filepath.Dir(target), filepath.Dir(fileIn(folder.Path)))
}

func installFile(path string, force bool) (api.SkillState, error) {
	raw, err := os.ReadFile(path)
	state := api.SkillUpdated
	found := withUnixLineEnds(string(raw))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		state = api.SkillInstalled
	case err != nil:
		return "", err
	case found == Text():
		return api.SkillCurrent, nil
	case !isUnedited(found) && !force:
		return api.SkillEdited, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// The file is written in place, so that a link into the user's dotfiles stays a link.
	return state, os.WriteFile(path, []byte(Text()), 0o644)
}
