package engine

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

	"github.com/tailscale/hujson"

	"de-run/internal/api"
	"de-run/internal/home"
)

// An engine reads its config once. A stamp sums up the files behind it, so that a warm engine is never stale.

// Identity is equal for launches that may share an engine, config aside. It is made from secrets, so it stays in memory.
func (l Launch) Identity() string {
	env := slices.DeleteFunc(l.inherited(), func(entry string) bool {
		return strings.HasPrefix(entry, "DE_RUN_") && !strings.HasPrefix(entry, api.DepthVar+"=") ||
			strings.HasPrefix(entry, "=") // cmd.exe's directory for each drive
	})
	slices.Sort(env)
	s := newStamp(l)
	s.add(l.Name, l.Path, strings.Join(env, "\x00"))
	return s.sum()
}

// GlobalStamp covers the binary, the global config and OpenCode's logins.
func (l Launch) GlobalStamp() string {
	s, home := newStamp(l), l.Env.Home()
	s.file(l.Path)
	s.config(filepath.Join(l.configDir(), "config.json"))
	s.config(l.variable("CONFIG"))
	for _, dir := range []string{l.configDir(), filepath.Join(home, "."+l.Name), l.variable("CONFIG_DIR"),
		"/etc/" + l.Name, "/Library/Application Support/" + l.Name} {
		s.configDir(dir)
	}
	s.sharedSkills(home)
	if l.Name != DevEco {
		s.add(l.LoginStamp())
	}
	return s.sum()
}

// LoginStamp covers the logins. DevEco rewrites its own every half hour, which is no reason for a new engine.
func (l Launch) LoginStamp() string {
	s := newStamp(l)
	s.file(filepath.Join(l.dataDir(), "auth.json"))
	return s.sum()
}

// ProjectStamp covers the config that applies in dir, up to the repository's root.
func (l Launch) ProjectStamp(dir string) string {
	s := newStamp(l)
	for ; ; dir = filepath.Dir(dir) {
		s.configs(dir)
		s.configDir(filepath.Join(dir, "."+l.Name))
		s.sharedSkills(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			s.add(dir) // a later `git init` changes the engine's idea of the project
			return s.sum()
		}
		if dir == filepath.Dir(dir) {
			return s.sum()
		}
	}
}

type stamp struct {
	hash hash.Hash
	Launch
}

func newStamp(l Launch) stamp { return stamp{sha256.New(), l} }

func (s stamp) add(values ...any) { _, _ = fmt.Fprintln(s.hash, values...) }

func (s stamp) sum() string { return string(s.hash.Sum(nil)) }

func (s stamp) file(path string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s.add(path, info.Size(), info.ModTime().UnixNano())
	}
}

func (s stamp) configs(dir string) {
	s.config(filepath.Join(dir, s.Name+".json"))
	s.config(filepath.Join(dir, s.Name+".jsonc"))
}

var reference = regexp.MustCompile(`\{file:([^}]+)\}|"(?:file://)?((?:\.{0,2}|~)/[^"]+\.[cm]?[jt]s)"`)

// config goes by content, since the engine itself creates an empty file and adds $schema to any other.
func (s stamp) config(path string) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return
	}
	for _, match := range reference.FindAllSubmatch(raw, -1) {
		s.file(home.Absolute(s.Env, filepath.Dir(path), string(match[1])+string(match[2])))
	}
	var keys map[string]json.RawMessage
	if plain, err := hujson.Standardize(slices.Clone(raw)); err == nil && json.Unmarshal(plain, &keys) == nil {
		if delete(keys, "$schema"); len(keys) == 0 {
			return
		}
		raw, _ = json.Marshal(keys)
	}
	s.add(path, string(raw))
}

// configDir covers the folders that the engine loads from, and not those where it writes plans or installs packages.
func (s stamp) configDir(dir string) {
	if dir == "" {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); strings.TrimSuffix(entry.Name(), "s") {
		case s.Name + ".json", s.Name + ".jsonc":
			s.config(path)
		case "agent", "mode", "command", "plugin", "tool":
			s.tree(path)
		case "skill":
			s.skills(path)
		}
	}
}

func (s stamp) tree(dir string) {
	// The final separator makes the walk enter a folder that is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		// A plugin may keep a log or a cache beside its source.
		if slices.Contains([]string{".md", ".js", ".ts", ".mjs", ".cjs", ".mts", ".tsx", ".jsx"}, filepath.Ext(path)) {
			s.file(path)
		}
		return nil
	})
}

func (s stamp) sharedSkills(dir string) {
	s.skills(filepath.Join(dir, ".agents", "skills"))
	s.skills(filepath.Join(dir, ".claude", "skills"))
}

func (s stamp) skills(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		s.file(filepath.Join(dir, entry.Name(), "SKILL.md"))
	}
}
