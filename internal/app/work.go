package app

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
)

// Diff is the unapplied work of a task or a run; for a task that works in place, what changed while it ran.
func (a *App) Diff(ctx context.Context, refs []string, stat bool) (*api.Diff, error) {
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	entries, err := a.loadAll(ids, false)
	if err != nil {
		return nil, err
	}
	diff := &api.Diff{Tasks: []api.TaskDiff{}, Overlaps: []api.Overlap{}}
	type file struct{ project, path string }
	touched := map[file][]string{}
	for i := range entries {
		e := &entries[i]
		if e.state == nil {
			return nil, legacyFault(e)
		}
		// Among several tasks, one with nothing to compare must not hide the others.
		if len(entries) > 1 && (e.state.Discarded || e.Worktree == nil && e.Changed == nil) {
			continue
		}
		if e.state.Discarded {
			return nil, api.Usage("task.discarded", "task", e.TaskID)
		}
		patch, changed, err := a.space(e.state).Diff(ctx)
		if err != nil {
			return nil, err
		}
		one := api.TaskDiff{TaskID: e.TaskID, Name: e.Name, Status: e.Status, Changed: changed}
		if !stat {
			one.Patch = new(string(patch))
		}
		diff.Tasks = append(diff.Tasks, one)
		for _, c := range changed {
			for _, path := range []string{c.Path, c.From} {
				if key := (file{e.Project, path}); path != "" && e.Worktree != nil {
					touched[key] = append(touched[key], e.TaskID)
				}
			}
		}
	}
	for key, tasks := range touched {
		if len(tasks) > 1 {
			diff.Overlaps = append(diff.Overlaps, api.Overlap{Path: key.path, Tasks: tasks})
		}
	}
	slices.SortFunc(diff.Overlaps, func(a, b api.Overlap) int { return strings.Compare(a.Path, b.Path) })
	return diff, nil
}

func (a *App) withWorktree(ref string) (*entry, error) {
	e, err := a.ours(ref)
	if err == nil && !e.state.Spec.Worktree {
		err = api.Usage("usage.no_worktree", "task", e.TaskID)
	}
	return e, err
}

// Apply brings a finished task's work into the caller's files.
func (a *App) Apply(ctx context.Context, ref string, markers bool) (*api.Applied, error) {
	e, err := a.withWorktree(ref)
	switch {
	case err != nil:
		return nil, err
	case e.state.Discarded:
		return nil, api.Usage("task.discarded", "task", e.TaskID)
	case e.Status == api.Orphaned:
		return nil, api.Fail(api.KindCrash, "task.is_orphaned", "task", e.TaskID)
	case store.GroupOf(e.Status) == store.Live:
		return nil, api.Usage("task.still_live", "task", e.TaskID)
	}
	result, err := a.space(e.state).Apply(ctx, markers)
	return &api.Applied{
		TaskID: e.TaskID, Status: e.Status, Applied: len(result.Conflicts) == 0 || markers, Changed: append([]api.Change{}, result.Changes...),
		Conflicts: append([]string{}, result.Conflicts...), Unmarked: append([]string{}, result.Unmarked...),
	}, err
}

// Discard removes a finished task's worktree, with any work in it.
func (a *App) Discard(ctx context.Context, ref string) (*api.Receipt, error) {
	e, err := a.withWorktree(ref)
	if err != nil {
		return nil, err
	}
	return a.commandOne(ctx, e, api.Discard, "")
}
