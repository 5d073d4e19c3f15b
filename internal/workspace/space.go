// Package workspace is de-run's use of git: a task's copy, snapshots of its files, and the
// merges that bring its work to the caller and take it back.
//
// A snapshot is a git tree, made through a private index and a private object directory
// in the task's Store. A copy is a repository of its own that borrows from that directory,
// so nothing that the task does to git reaches the caller or a snapshot.
//
// In a task's life, the calls are:
//
//	Create or CreateAfter               once, before its copy is used
//	TakeBaseline                        before each round
//	Changes, DeliverBranches, Warnings  after each round
//	Diff, Apply, Undo, Sync, Discard    at the caller's request
//	Unapplied, Remove                   to clean up
//
// These take file locks, so any process may make them at any time. The methods that
// take no context run no git and write nothing.
package workspace

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// Space is one task's view of the files. Any process may build it from stored
// strings, so all of its state lives under Store.
type Space struct {
	// TaskID names the task to the other tasks of a plan.
	TaskID string
	// Dir is the caller's directory: absolute, with links resolved. It may be
	// below the repository's root.
	Dir string
	// Store is a private folder for this task, created when first needed.
	Store string
	// Mark, if set, is a file that is there while the task has unapplied work.
	Mark string
	// Worktree is false for a task that works in the caller's own files.
	Worktree bool
	// Confinement holds all that the task may write, and is nil for a free task. It is recorded, so only Create and TakeBaseline need it.
	Confinement *api.Confinement
	// Env is the environment for git; nil means this process's.
	Env    []string
	Timing timing.Workspace

	// CopiesDir is the absolute folder in which Create makes the copy; empty means inside
	// Store. The place is recorded, so only Create needs this field and the next three.
	CopiesDir string
	// CopyName is the name of the copy's folder; empty means the project's own. The spaces of one Dir must agree in it.
	CopyName string
	// Include holds patterns in gitignore syntax, from the repository's root. The copy gets
	// the ignored files that they or the root's .worktreeinclude match.
	Include []string
	// EngineFiles names what the engine reads, which the copy gets even if git ignores it.
	// A path is looked for in each folder from Dir up to the root, or in the root alone if it
	// begins with a slash. An entry with a wildcard is a pattern, as in Include. "**/PATTERN" is cheaper
	// than other patterns, as it is not looked for in dependencies and build output.
	EngineFiles []string

	// CheckIdle, if set, is called by Apply and Undo once they hold the locks, and its error stops
	// them. A round that starts later waits in TakeBaseline, so a task found idle stays so.
	CheckIdle func() error

	// beforeWrite lets a test stop a merge before each of its writes.
	beforeWrite func()
}

// The contents of a Store.
const (
	stateFile    = "state.json"
	lockFile     = "lock"
	indexFile    = "index"
	objectsDir   = "objects"
	holderDir    = "w"       // short, as Windows limits the length of a path
	scratchDir   = "scratch" // emptied by each operation that uses it
	recordsDir   = "merges"
	includedFile = "included" // the ignored files that the copy was given
	ignoredFile  = "ignored"  // the copy's ignored files at the baseline
	guestsDir    = "guests"   // a file for each task that was started in the copy, which names its Store
	refsFile     = "refs"     // the caller's refs, as the copy was given them
	sandboxFile  = "sandbox"  // where git may write for a confined task
	layersFile   = "layers"   // the work that the copy shares with other tasks of a plan
	arrivalsDir  = "arrivals" // which merges brought the task's own layers to the caller
	earlierFile  = "earlier"  // the tasks before this one that have copies
	heirsDir     = "heirs"    // a file for each task whose copy began with this one's work
)

// Root is the root of the task's files: the copy's, or in place that of the caller's checkout.
func (s Space) Root() string { return s.root(s.storedLayout()) }

// CopyRoot is the root of the copy that Create made, even if that has since been deleted.
func (s Space) CopyRoot() (root string, wasMade bool) {
	st, err := s.load()
	if err != nil || !st.hasCopy() {
		return "", false
	}
	return s.root(st), true
}

// Origin is the root of the caller's checkout. It differs from Project for a Dir inside another task's copy.
func (s Space) Origin() string { return s.storedLayout().Origin }

// WorkDir is where the task runs: Dir, or the matching subfolder of the copy.
func (s Space) WorkDir() string {
	if !s.Worktree {
		return s.Dir
	}
	st := s.storedLayout()
	return under(s.root(st), st.Sub)
}

// storedLayout prefers what Create recorded, which outlives the caller's repository.
func (s Space) storedLayout() *state {
	if s.Worktree {
		if st, err := s.load(); err == nil && st.hasCopy() {
			return st
		}
	}
	return s.newLayout()
}

func (s Space) newLayout() *state {
	st := &state{Origin: checkoutRoot(s.Dir), Sub: "."}
	if sub, err := filepath.Rel(st.Origin, s.Dir); err == nil {
		st.Sub = filepath.ToSlash(sub)
	}
	if !s.Worktree {
		return st
	}
	st.Name = cmp.Or(s.CopyName, copyName(st.Origin))
	if s.CopiesDir != "" {
		sum := sha256.Sum256([]byte(s.Store))
		st.Holder = filepath.Join(s.CopiesDir, fmt.Sprintf("%x", sum[:5]))
	}
	return st
}

// copyName is the project's own name, which some build tools take from the folder.
func copyName(root string) string {
	name := []rune(filepath.Base(root))
	// Windows drops a final dot or space.
	short := strings.TrimRight(string(name[:min(len(name), 32)]), ". ")
	takenByHolder := short == fenceFile || short == ".gitignore"
	if short == "" || takenByHolder || strings.ContainsAny(short, "/\\\r\n") {
		return "repo"
	}
	return short
}

// holder is the folder that holds the copy and nothing of anyone else's.
func (s Space) holder(st *state) string {
	if st.Holder != "" {
		return st.Holder
	}
	return s.path(holderDir)
}

func (s Space) root(st *state) string {
	if st.hasCopy() {
		return filepath.Join(s.holder(st), st.Name)
	}
	return st.Origin
}

func (s Space) path(name string) string { return filepath.Join(s.Store, name) }

func failure(code string, pairs ...any) error { return api.Fail(api.KindWorkspace, code, pairs...) }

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
