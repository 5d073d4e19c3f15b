package workspace

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"de-run/internal/api"
)

// state is what a Space remembers. Once Create has returned, only the holder of
// the Store's lock writes it. Lists read it for every task, so long lists have files of their own.
type state struct {
	// Origin is the root of the caller's files, and Sub is Dir from there, with
	// forward slashes.
	Origin string `json:"origin"`
	Sub    string `json:"sub"`
	// SubIgnored says that git ignores Sub, where the task's work counts anyway.
	SubIgnored bool `json:"sub_ignored,omitempty"`
	// Common is the git directory that all of the caller's worktrees share.
	Common string `json:"common,omitempty"`
	// Name is the copy's folder, and is empty in place.
	Name string `json:"name,omitempty"`
	// Holder is the folder above the copy, where that is not in the Store.
	Holder    string `json:"holder,omitempty"`
	Discarded bool   `json:"discarded,omitempty"`

	Begun bool `json:"begun,omitempty"`
	// Failure is why there is no Base although Begun is set.
	Failure *api.Fault `json:"failure,omitempty"`

	// Base, Applied and Last are snapshots: the files without the task's work, with
	// the part of it that the caller has, and with all of it. In place, Applied is not used.
	Base    string `json:"base,omitempty"`
	Applied string `json:"applied,omitempty"`
	Last    string `json:"last,omitempty"`
	// IndexDirty says that the index may differ from Last, as after a killed snapshot.
	IndexDirty bool `json:"ahead,omitempty"`

	// Applies are the merges that Undo can take back, oldest first.
	Applies []merged `json:"applies,omitempty"`
	// Undos are the merges that took back work which no copy holds. Apply reverses them.
	Undos []merged `json:"undos,omitempty"`
	// Journal is the merge that is writing files, or was killed while it did.
	Journal *journal `json:"journal,omitempty"`
	Rescued []rescue `json:"rescued,omitempty"`

	copyState
	inPlaceState
	planState
}

// copyState is the part of the state that only a task with a copy has.
type copyState struct {
	// Starts has the commit that the copy began on, and one more for each Sync. It is empty
	// for a copy that is a linked worktree of the caller's repository, as format 1 made them.
	Starts []start `json:"starts,omitempty"`
	// Copied and Prepared are snapshots of the copy before and after its setup.
	Copied   string `json:"copied,omitempty"`
	Prepared string `json:"prepared,omitempty"`
	// Marked lists the files in which Sync left conflict markers.
	Marked   []string          `json:"marked,omitempty"`
	Branches map[string]branch `json:"branches,omitempty"`
}

// start is a commit of the caller's files as they were.
type start struct {
	// Head is the caller's HEAD. Commit is its child, or Head itself if all was committed.
	Head   string `json:"head"`
	Commit string `json:"commit"`
}

// inPlaceState is the part of the state that only a task in the caller's own files has.
type inPlaceState struct {
	// NestedRepos lists the nested repositories that the baseline found.
	NestedRepos []string `json:"foreign,omitempty"`
	// Periods has an entry for each round. The last has no end while the round's snapshot is due.
	Periods []Period `json:"periods,omitempty"`
	// SnapshotMissed says that the task's changes cannot be told from the caller's between two rounds.
	SnapshotMissed bool `json:"snapshot_missed,omitempty"`
	// Entangled lists the files in which the caller, between two rounds, edited lines of the task's.
	Entangled []string `json:"entangled,omitempty"`
}

// Period is a time in which every change to the caller's files counted as the task's.
type Period struct {
	From time.Time `json:"from"`
	// To is zero if the period has not ended.
	To time.Time `json:"to,omitzero"`
}

func (st *state) hasCopy() bool { return st.Name != "" }

func (st *state) isLinkedWorktree() bool { return st.hasCopy() && len(st.Starts) == 0 }

// Work says where a task's work is.
type Work = api.Work

// The values of Work.
const (
	// WorkInPlace is for a task that works in the caller's files, and was never undone.
	WorkInPlace   Work = ""
	WorkNone           = api.WorkNone
	WorkUnapplied      = api.WorkUnapplied
	WorkApplied        = api.WorkApplied
	WorkDiscarded      = api.WorkDiscarded
)

// Work goes by the newest snapshot and merge, and by whether the caller's files are back to what they were. It starts no process.
func (s Space) Work() Work {
	st, err := s.load()
	switch {
	case err != nil && s.Worktree:
		return WorkUnapplied // in doubt
	case err != nil:
		return WorkInPlace
	case len(st.Undos) > 0:
		return WorkUnapplied
	case st.Discarded, s.Worktree && !st.hasCopy():
		return WorkDiscarded
	case !s.Worktree && len(st.Applies) == 0:
		return WorkInPlace
	case st.HasLayers && st.Begun:
		return s.workInPlan(st)
	case s.Worktree && st.Begun && st.Last != st.Applied, s.isPlainlyBackedOut(st):
		return WorkUnapplied
	case len(st.Applies) > 0, st.Applied != st.Base:
		return WorkApplied
	}
	return WorkNone
}

// Begun reports whether a baseline has been taken or, in place, tried.
func (s Space) Begun() bool {
	st, err := s.load()
	return err == nil && st.Begun
}

// IsDiscarded reports whether Discard has begun.
func (s Space) IsDiscarded() bool {
	st, err := s.load()
	return err == nil && st.Discarded
}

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
	return s.saveWithMark(st, func() error { return replaceFile(s.path(stateFile), data) })
}

// writeGob stores lists of files, since JSON would spoil a name that is not UTF-8.
func writeGob(file string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return replaceFile(file, data.Bytes())
}

// readGob leaves the value as it is if there is no file.
func readGob(file string, value any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}

// replaceFile writes the file in one step.
func replaceFile(file string, data []byte) error {
	if err := os.WriteFile(file+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
