package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
	"de-run/internal/home"
)

// A mark is an empty file, named after a task whose state has unapplied work. The marks let a listing
// find that work without reading the state of every task. They are hints: Work has the last word.

// allMarkedFile is among the marks once the tasks of older releases have theirs. It also hides the marks
// from git, should the state folder lie in a repository.
const allMarkedFile = ".gitignore"

// hasUnappliedWork is true of any copy with layers, since another task's undo can make those unapplied.
func (st *state) hasUnappliedWork() bool {
	return len(st.Undos) > 0 || st.hasCopy() && !st.Discarded && st.Begun && (st.Last != st.Applied || st.HasLayers)
}

// saveWithMark makes the mark before the state and removes it after, so that a kill hides no work.
// A mark that cannot be written must not stop the work itself from being saved.
func (s Space) saveWithMark(st *state, write func() error) error {
	if s.Mark == "" {
		return write()
	}
	if st.hasUnappliedWork() {
		_ = writeMark(s.Mark)
		return write()
	}
	err := write()
	if err == nil {
		_ = os.Remove(s.Mark) // most tasks have none
	}
	return err
}

func writeMark(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, nil, 0o600)
}

// TasksWithUnappliedWork returns their IDs. Until MarkOlderTasks has run, it reads the state of every task.
func TasksWithUnappliedWork(dir home.Dir) []string {
	marks := namesIn(dir.UnappliedMarks())
	i := slices.Index(marks, allMarkedFile)
	if i < 0 {
		return scanForUnappliedWork(context.Background(), dir)
	}
	return slices.Delete(marks, i, i+1)
}

// MarkOlderTasks gives marks to the tasks of the releases that made none. It does its work once for a state folder.
func MarkOlderTasks(ctx context.Context, dir home.Dir) error {
	allMarked := filepath.Join(dir.UnappliedMarks(), allMarkedFile)
	if exists(allMarked) {
		return nil
	}
	for _, id := range scanForUnappliedWork(ctx, dir) {
		if err := writeMark(dir.UnappliedMark(id)); err != nil {
			return err
		}
	}
	// A scan that was stopped is done again the next time.
	if ctx.Err() != nil {
		return nil
	}
	if err := writeMark(allMarked); err != nil {
		return err
	}
	return os.WriteFile(allMarked, []byte("*\n"), 0o600)
}

func scanForUnappliedWork(ctx context.Context, dir home.Dir) (ids []string) {
	for _, runID := range namesIn(dir.Runs()) {
		if ctx.Err() != nil {
			break
		}
		for _, name := range namesIn(dir.Run(runID)) {
			n, err := strconv.Atoi(name)
			if err != nil || !strings.HasPrefix(runID, "run_") {
				continue
			}
			id := api.TaskID(runID, n)
			st, err := Space{Store: dir.Task(id)}.load()
			if err != nil || st.hasUnappliedWork() {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // a folder that is missing has none
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
