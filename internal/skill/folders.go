package skill

import (
	"os"
	"path/filepath"
	"slices"

	"de-run/internal/api"
	"de-run/internal/home"
)

// Folder is a folder in which a harness looks for skills.
type Folder struct {
	Path string
	// LinksTo is an earlier folder that the same harness reads too, or "". A link to the copy there keeps the harness from listing two.
	LinksTo string
}

// Folders returns the two skill folders of a home or a project. Every harness searches at least one of them.
func Folders(base string) []Folder {
	return []Folder{{Path: filepath.Join(base, ".agents", "skills")}, {Path: filepath.Join(base, ".claude", "skills")}}
}

// UserFolders returns the folders in which the user's harnesses look, as their own variables place them.
// An engine can be a harness too: each of engineVariables names a config folder of one.
func UserFolders(env api.Env, cwd string, engineVariables []string) []Folder {
	// folderOf is the folder that a variable names, or else the one below the home.
	folderOf := func(variable, belowHome string) string {
		if env.Get(variable) == "" {
			return filepath.Join(env.Home(), belowHome)
		}
		return home.Absolute(env, cwd, env.Get(variable))
	}
	parents := []string{
		filepath.Join(env.Home(), ".agents"),
		folderOf("CLAUDE_CONFIG_DIR", ".claude"),
		// To Gemini CLI, this variable is the whole home.
		filepath.Join(folderOf("GEMINI_CLI_HOME", ""), ".agents"),
	}
	for _, variable := range append([]string{"QWEN_HOME"}, engineVariables...) {
		if env.Get(variable) != "" {
			parents = append(parents, folderOf(variable, ""))
		}
	}
	// An engine's folder shows that the user has that engine. DevEco does not read Claude Code's folder.
	engines := []string{"deveco"}
	if env.Get("XDG_CONFIG_HOME") != "" {
		engines = append(engines, "opencode")
	}
	for _, name := range engines {
		config := filepath.Join(folderOf("XDG_CONFIG_HOME", ".config"), name)
		if _, err := os.Stat(config); err == nil {
			parents = append(parents, config)
		}
	}
	var folders []Folder
	add := func(folder Folder) {
		if !slices.ContainsFunc(folders, func(earlier Folder) bool { return earlier.Path == folder.Path }) {
			folders = append(folders, folder)
		}
	}
	for _, parent := range parents {
		add(Folder{Path: filepath.Join(parent, "skills")})
	}
	if env.Get("CODEX_HOME") != "" {
		add(Folder{Path: filepath.Join(folderOf("CODEX_HOME", ""), "skills"), LinksTo: folders[0].Path})
	}
	return folders
}
