package opencode

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
	"de-run/internal/home"
)

// Fingerprint counts the logins as global, since OpenCode takes up new ones only in a new process.
func (driver) Fingerprint(launch engine.Launch, dir string) engine.Fingerprint {
	whole := fingerprintOf(launch, dir)
	whole.Global += whole.Login
	return whole
}

// fingerprintOf sums up the files behind the config. An engine reads them once, and a warm one must never be stale.
func fingerprintOf(launch engine.Launch, dir string) engine.Fingerprint {
	launch.KeepsSnapshots = asksForSnapshots(launch, dir)
	return engine.Fingerprint{
		Key: sharingKey(launch), Global: globalSum(launch), Project: projectSum(launch, dir), Login: loginSum(launch),
		KeepsSnapshots: launch.KeepsSnapshots,
	}
}

func sharingKey(launch engine.Launch) string {
	env := keyVariables(launch)
	slices.Sort(env)
	s := newFingerprint(launch)
	s.add(launch.Name, launch.Path, launch.KeepsSnapshots, strings.Join(env, "\x00"))
	return s.sum()
}

// globalSum covers the binary and the global config.
func globalSum(launch engine.Launch) string {
	userHome := launch.Env.Home()
	s := newFingerprint(launch)
	s.addFile(launch.Path)
	s.addConfig(filepath.Join(configDir(launch), "config.json"))
	s.addConfig(variable(launch, "CONFIG"))
	for _, dir := range globalConfigDirs(launch) {
		s.addConfigDir(dir)
	}
	s.addSharedSkills(userHome)
	return s.sum()
}

func loginPath(launch engine.Launch) string { return filepath.Join(dataDir(launch), "auth.json") }

func loginSum(launch engine.Launch) string {
	s := newFingerprint(launch)
	s.addFile(loginPath(launch))
	return s.sum()
}

// projectSum covers the config that applies in dir, up to the repository's root.
func projectSum(launch engine.Launch, dir string) string {
	s := newFingerprint(launch)
	folders, isInRepository := driverkit.ProjectFolders(dir)
	for _, folder := range folders {
		s.addConfigs(folder)
		s.addConfigDir(filepath.Join(folder, "."+launch.Name))
		s.addSharedSkills(folder)
	}
	if isInRepository {
		s.add(folders[len(folders)-1]) // a later `git init` changes the engine's idea of the project
	}
	return s.sum()
}

// fingerprint is one sum in the making.
type fingerprint struct {
	hash hash.Hash
	engine.Launch
}

func newFingerprint(launch engine.Launch) fingerprint {
	return fingerprint{hash: sha256.New(), Launch: launch}
}

func (s fingerprint) add(values ...any) { _, _ = fmt.Fprintln(s.hash, values...) }

func (s fingerprint) sum() string { return string(s.hash.Sum(nil)) }

func (s fingerprint) addFile(path string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s.add(path, info.Size(), info.ModTime().UnixNano())
	}
}

func (s fingerprint) addConfigs(dir string) {
	s.addConfig(filepath.Join(dir, s.Name+".json"))
	s.addConfig(filepath.Join(dir, s.Name+".jsonc"))
}

// fileReference matches what a config draws in: a {file:PATH}, or the path of a plugin's source.
var fileReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{file:([^}]+)\}|"(?:file://)?((?:\.{0,2}|~)/[^"]+\.[cm]?[jt]s)"`)
})

// addConfig goes by content, since the engine itself creates an empty file and adds $schema to any other.
func (s fingerprint) addConfig(path string) {
	raw, _, found := readConfig(path)
	if !found {
		s.addFile(path)
		return
	}
	for _, match := range fileReference().FindAllSubmatch(raw, -1) {
		s.addFile(home.Absolute(s.Env, filepath.Dir(path), string(match[1])+string(match[2])))
	}
	var keys map[string]json.RawMessage
	if plain, err := hujson.Standardize(slices.Clone(raw)); err == nil && json.Unmarshal(plain, &keys) == nil {
		delete(keys, "$schema")
		if len(keys) == 0 {
			return
		}
		raw, _ = json.Marshal(keys)
	}
	s.add(path, string(raw))
}

// addConfigDir covers the folders that the engine loads from, and not those where it writes plans or installs packages.
func (s fingerprint) addConfigDir(dir string) {
	if dir == "" {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		// The engine reads each folder under its singular and its plural name.
		switch strings.TrimSuffix(entry.Name(), "s") {
		case s.Name + ".json", s.Name + ".jsonc":
			s.addConfig(path)
		case "agent", "mode", "command", "plugin", "tool":
			s.addSources(path)
		case "skill":
			s.addSkills(path)
		}
	}
}

func (s fingerprint) addSources(dir string) {
	// The final separator makes the walk enter a folder that is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		// A plugin may keep a log or a cache beside its source.
		if slices.Contains([]string{".md", ".js", ".ts", ".mjs", ".cjs", ".mts", ".tsx", ".jsx"}, filepath.Ext(path)) {
			s.addFile(path)
		}
		return nil
	})
}

func (s fingerprint) addSharedSkills(dir string) {
	s.addSkills(filepath.Join(dir, ".agents", "skills"))
	s.addSkills(filepath.Join(dir, ".claude", "skills"))
}

func (s fingerprint) addSkills(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		s.addFile(filepath.Join(dir, entry.Name(), "SKILL.md"))
	}
}
