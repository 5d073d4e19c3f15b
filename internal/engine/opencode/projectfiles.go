package opencode

import (
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"de-run/internal/engine"
)

// productNames has both products, since DevEco may use OpenCode's files too.
var productNames = []string{openCodeName, devEcoName}

// ProjectFiles adds what the configs name to what the engine always looks for.
func (driver) ProjectFiles(launch engine.Launch, root, dir string) []string {
	entries := []string{".agents/skills", ".claude/skills"}
	// The engine also reads these in the folder of each file that the model reads.
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"} {
		entries = append(entries, name, "**/"+name)
	}
	for _, product := range productNames {
		entries = append(entries, product+".json", product+".jsonc", "."+product)
	}

	folders := foldersUpTo(root, dir)
	configs := globalConfigs(launch)
	for _, folder := range folders {
		for _, name := range projectConfigNames(folder) {
			text, _ := os.ReadFile(filepath.Join(root, name)) // most of these do not exist
			configs = append(configs, text)
			entries = append(entries, referencedFiles(text, path.Dir(name))...)
		}
	}
	for _, text := range configs {
		for _, pattern := range instructionsAndSkills(text) {
			for _, folder := range folders {
				entries = append(entries, "/"+path.Join(folder, pattern))
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// foldersUpTo lists dir and the folders above it, as far as root. Each is named from root, with forward slashes.
func foldersUpTo(root, dir string) (folders []string) {
	relative, err := filepath.Rel(root, dir)
	if err == nil && filepath.IsLocal(relative) {
		for folder := filepath.ToSlash(relative); folder != "."; folder = path.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	return append(folders, ".")
}

func projectConfigNames(folder string) (names []string) {
	for _, product := range productNames {
		for _, file := range []string{product + ".json", product + ".jsonc"} {
			names = append(names, path.Join(folder, file), path.Join(folder, "."+product, file))
		}
	}
	return names
}

// globalConfigs returns the texts of the configs that apply in every project.
func globalConfigs(launch engine.Launch) [][]byte {
	texts := [][]byte{[]byte(variable(launch, "CONFIG_CONTENT"))}
	for _, path := range globalConfigPaths(launch) {
		text, _, _ := readConfig(path) // most of these do not exist
		texts = append(texts, text)
	}
	return texts
}

// referencedFiles lists, from the root, the files that a config in the folder draws in by a relative path.
func referencedFiles(config []byte, folder string) (entries []string) {
	for _, match := range fileReference().FindAllSubmatch(config, -1) {
		name := filepath.ToSlash(string(match[1]) + string(match[2]))
		// One file of a package is of no use, and would hide that the dependencies are absent.
		isInPackage := match[1] == nil && strings.Contains(name, "node_modules/")
		if isRelative(name) && !isInPackage {
			entries = append(entries, "/"+path.Join(folder, name))
		}
	}
	return entries
}

// instructionsAndSkills lists the relative paths and patterns that a config has the engine look for, from a task's folder upwards.
func instructionsAndSkills(config []byte) (patterns []string) {
	var keys struct {
		Instructions []string
		Skills       struct{ Paths []string }
	}
	plain, err := hujson.Standardize(slices.Clone([]byte(strings.TrimPrefix(string(config), "\ufeff"))))
	if err != nil {
		return nil // the engine reports a broken config
	}
	_ = json.Unmarshal(plain, &keys) // a key of another type leaves the rest usable
	for _, pattern := range slices.Concat(keys.Instructions, keys.Skills.Paths) {
		if isRelative(pattern) && !strings.Contains(pattern, "://") {
			patterns = append(patterns, expandBraces(filepath.ToSlash(pattern))...)
		}
	}
	return patterns
}

func isRelative(name string) bool {
	return !filepath.IsAbs(name) && !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "~")
}

// expandBraces turns a.{md,txt} into a.md and a.txt, since gitignore syntax has no braces.
func expandBraces(pattern string) []string {
	const mostPatterns = 64
	braces := regexp.MustCompile(`^(.*)\{([^{}]*)\}(.*)$`)
	patterns := []string{pattern}
	for i := 0; i < len(patterns) && len(patterns) < mostPatterns; {
		parts := braces.FindStringSubmatch(patterns[i])
		if parts == nil {
			i++
			continue
		}
		patterns = slices.Delete(patterns, i, i+1)
		for choice := range strings.SplitSeq(parts[2], ",") {
			patterns = append(patterns, parts[1]+choice+parts[3])
		}
	}
	return patterns
}

// ForgetCopy removes the snapshots that the engine keeps for its own undo, in snapshot/PROJECT/SHA1-OF-ROOT.
func (driver) ForgetCopy(launch engine.Launch, root string) (err error) {
	for _, product := range productNames {
		launch.Name = product
		snapshots := filepath.Join(dataDir(launch), "snapshot")
		projects, _ := os.ReadDir(snapshots) // there is none if snapshots are turned off
		for _, project := range projects {
			for _, spelling := range slices.Compact([]string{root, filepath.ToSlash(root)}) {
				name := fmt.Sprintf("%x", sha1.Sum([]byte(spelling)))
				if project.IsDir() {
					err = errors.Join(err, os.RemoveAll(filepath.Join(snapshots, project.Name(), name)))
				}
			}
		}
	}
	return err
}
