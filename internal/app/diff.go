package app

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// DiffOptions chooses what a diff shows.
type DiffOptions struct {
	// StatOnly leaves the patches out.
	StatOnly bool
	// All includes the work that is already applied.
	All bool
}

// Diff returns the unapplied work of tasks or runs. For a task that works in place, it returns what changed while the task ran.
func (a *App) Diff(ctx context.Context, refs []string, options DiffOptions) (*api.Diff, error) {
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	tasks, err := a.loadAll(ids, withoutHistory)
	if err != nil {
		return nil, err
	}
	diff := &api.Diff{Tasks: []api.TaskDiff{}}
	changedBy := tasksByFile{}
	var shown workspace.Shown
	for i := range tasks {
		t := &tasks[i]
		if t.isLegacy() {
			return nil, legacyTaskError(t)
		}
		if t.tooNew != nil {
			return nil, t.tooNew
		}
		// Among several tasks, the error of one that has nothing to compare must not hide the others.
		if len(tasks) > 1 && !hasSomethingToCompare(t) {
			continue
		}
		if t.state.Discarded {
			return nil, api.Usage("task.discarded", "task", t.TaskID)
		}
		space := a.workspaceOf(t.state)
		if err := space.CheckEndRecorded(); err != nil && t.state.Stage == task.Ended {
			if len(tasks) > 1 {
				continue
			}
			return nil, errorAbout(t.TaskID, err)
		}
		patch, changes, err := space.DiffAfter(ctx, options.All, &shown)
		if err != nil {
			return nil, errorAbout(t.TaskID, err)
		}
		taskDiff := api.TaskDiff{TaskID: t.TaskID, Name: t.Name, Status: t.Status, Changed: changes}
		if !options.StatOnly {
			taskDiff.Patch = new(string(patch))
		}
		diff.Tasks = append(diff.Tasks, taskDiff)
		if t.Worktree != nil {
			changedBy.add(t, changes)
		}
	}
	diff.Overlaps = changedBy.overlaps()
	return diff, nil
}

func hasSomethingToCompare(t *loadedTask) bool {
	return !t.state.Discarded && (t.Worktree != nil || t.Changed != nil)
}

type projectFile struct{ project, path string }

// tasksByFile holds the IDs of the tasks that change each file.
type tasksByFile map[projectFile][]string

func (m tasksByFile) add(t *loadedTask, changes []api.Change) {
	for _, change := range changes {
		for _, path := range []string{change.Path, change.From} {
			if path != "" {
				file := projectFile{project: t.Project, path: path}
				m[file] = append(m[file], t.TaskID)
			}
		}
	}
}

func (m tasksByFile) overlaps() []api.Overlap {
	overlaps := []api.Overlap{}
	for file, taskIDs := range m {
		if len(taskIDs) > 1 {
			overlaps = append(overlaps, api.Overlap{Path: file.path, Tasks: taskIDs})
		}
	}
	slices.SortFunc(overlaps, func(a, b api.Overlap) int { return strings.Compare(a.Path, b.Path) })
	return overlaps
}
