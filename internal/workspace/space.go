// Package workspace is de-run's use of git: snapshots, worktrees, diff and apply.
//
// A snapshot is a git tree, made through a private index and a private object
// directory. The user's repository only lends its objects, and holds one entry
// for each worktree.
package workspace

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// Space is one task's view of the files. Any process may build it from stored
// strings, so all of its state lives under Store.
type Space struct {
	// Dir is the caller's directory: absolute, with links resolved. It may be
	// below the repository's root.
	Dir string
	// Store is a private folder for this task, created when first needed.
	Store string
	// Worktree is false for a task that works in the caller's own files.
	Worktree bool
	// Env is the environment for git; nil means this process's.
	Env    []string
	Timing timing.Workspace
	// EngineFiles names what the engine reads in each folder from Dir up to the root. A copy gets these even if git ignores them.
	EngineFiles []string
}

// The contents of a Store.
const (
	stateFile   = "state.json"
	lockFile    = "lock"
	indexFile   = "index"
	objectsDir  = "objects"
	worktreeDir = "w" // short, as Windows limits the length of a path
)

// state is what a Space remembers. Once Create has returned, only the holder of
// the Store's lock writes it.
type state struct {
	// Origin is the root of the caller's files, and Sub is Dir from there, with
	// forward slashes.
	Origin string `json:"origin"`
	Sub    string `json:"sub"`
	// SubIgnored says that git ignores Sub, where the task's work counts anyway.
	SubIgnored bool `json:"sub_ignored,omitempty"`
	// Common is the git directory that all of the repository's worktrees share.
	Common string `json:"common,omitempty"`
	// Name is the worktree's folder, and is empty in place.
	Name string `json:"name,omitempty"`
	// NestedRepos lists the nested repositories that a baseline in place found.
	NestedRepos []string `json:"foreign,omitempty"`

	Begun bool `json:"begun,omitempty"`
	// Failure is why there is no Base although Begun is set.
	Failure *api.Fault `json:"failure,omitempty"`

	// Base, Applied and Last are trees: the baseline, the work that the caller
	// already has, and the newest snapshot.
	Base    string `json:"base,omitempty"`
	Applied string `json:"applied,omitempty"`
	Last    string `json:"last,omitempty"`
	// IndexDirty says that the index may hold more than Last, as after a killed snapshot.
	IndexDirty bool `json:"ahead,omitempty"`
}

func (st *state) hasCopy() bool { return st.Name != "" }

// Root is the root of the task's files: the worktree's, or in place the project's.
func (s Space) Root() string {
	if !s.Worktree {
		return Project(s.Dir)
	}
	return s.root(s.storedLayout())
}

// WorkDir is where the task runs: Dir, or the matching subfolder of the worktree.
func (s Space) WorkDir() string {
	if !s.Worktree {
		return s.Dir
	}
	st := s.storedLayout()
	return under(s.root(st), st.Sub)
}

// Begun reports whether a baseline has been taken or, in place, tried.
func (s Space) Begun() bool {
	st, err := s.load()
	return err == nil && st.Begun
}

// storedLayout prefers the stored layout, which outlives the caller's repository.
func (s Space) storedLayout() *state {
	if st, err := s.load(); err == nil && st.hasCopy() {
		return st
	}
	return s.newLayout()
}

func (s Space) newLayout() *state {
	st := &state{Origin: Project(s.Dir), Sub: "."}
	if sub, err := filepath.Rel(st.Origin, s.Dir); err == nil {
		st.Sub = filepath.ToSlash(sub)
	}
	if s.Worktree {
		st.Name = copyName(st.Origin)
	}
	return st
}

func copyName(root string) string {
	name := []rune(filepath.Base(root))
	// Windows drops a final dot or space, and git's own files cannot hold a line end.
	short := strings.TrimRight(string(name[:min(len(name), 32)]), ". ")
	if short == "" || strings.ContainsAny(short, "/\\\r\n") {
		return "repo"
	}
	return short
}

func (s Space) root(st *state) string {
	if st.hasCopy() {
		return filepath.Join(s.Store, worktreeDir, st.Name)
	}
	return st.Origin
}

func (s Space) path(name string) string { return filepath.Join(s.Store, name) }

// load returns the zero state for a Store that has none.
func (s Space) load() (*state, error) {
	st := new(state)
	data, err := os.ReadFile(s.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return st, nil
	}
	if err != nil {
		return nil, err
	}
	return st, json.Unmarshal(data, st)
}

func (s Space) save(st *state) error {
	data, err := json.Marshal(st)
	if err != nil {
		return err
	}
	next := s.path(stateFile + ".new")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, s.path(stateFile))
}

// asFault gives every error that leaves the package a code.
func asFault(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*gitError](err); ok {
		return api.AsFault(err, api.KindWorkspace, "workspace.git")
	}
	return api.AsFault(err, api.KindWorkspace, "workspace.files")
}
