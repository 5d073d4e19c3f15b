package app

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// Discard removes the copies of finished tasks, with any unapplied work. What was applied can still be undone.
func (a *App) Discard(ctx context.Context, refs []string) (*api.Discarded, error) {
	targets, err := a.loadWorkTargets(refs)
	if err != nil {
		return nil, err
	}
	discarded := &api.Discarded{Tasks: []api.Receipt{}, Unapplied: []string{}, OneTask: len(targets) == 1}
	targets = slices.DeleteFunc(targets, func(t workTarget) bool { return !t.named && !a.hasSomethingToDiscard(t.loadedTask) })
	// An apply --check that is under way may yet have to take a task's work back.
	unlock, err := a.lockCheckouts(ctx, tasksOf(targets)...)
	// A lock that cannot be made at all is no reason to refuse, since discard is how a full disk is freed.
	if err == nil {
		defer unlock()
	} else if ctx.Err() != nil {
		return nil, err
	}
	guests, err := a.guestsByHost(targets)
	if err != nil {
		return nil, err
	}

	waiting, err := a.waitingByAuthor(targets)
	if err != nil {
		return nil, err
	}

	receipts := map[string]api.Receipt{}
	hadUnapplied := map[string]bool{}
	var withCopies []loadedTask
	for _, t := range targets {
		hadUnapplied[t.TaskID] = a.workspaceOf(t.state).Work() == workspace.WorkUnapplied
		var err error
		switch {
		case len(guests[t.TaskID]) > 0:
			err = api.Usage("work.has_guests", "task", t.TaskID, "tasks", firstFew(guests[t.TaskID]), "guest", guests[t.TaskID][0])
		case len(waiting[t.TaskID]) > 0:
			err = api.Usage("planwork.awaited", "task", t.TaskID, "tasks", firstFew(waiting[t.TaskID]), "child", waiting[t.TaskID][0])
		case t.state.Spec.Worktree:
			withCopies = append(withCopies, *t.loadedTask)
			continue
		default:
			err = a.discardUndone(ctx, t.loadedTask)
		}
		if err != nil && discarded.OneTask {
			return nil, err
		}
		receipt := unchangedReceipt(t.loadedTask)
		if err != nil {
			receipt.Failure = a.explainFor(t.loadedTask, filesFault(err))
		}
		receipts[t.TaskID] = receipt
	}
	// The receipts come once the files are gone, which takes a second or more for each copy of a large repository.
	fromSupervisor, err := a.commandTasks(ctx, a.Timing.Runner.Git, api.Command{Verb: api.Discard}, withCopies)
	if err != nil {
		return nil, err
	}
	for i, receipt := range fromSupervisor {
		receipts[withCopies[i].TaskID] = receipt
	}

	for _, t := range targets {
		receipt := receipts[t.TaskID]
		discarded.Tasks = append(discarded.Tasks, receipt)
		if hadUnapplied[t.TaskID] && receipt.Failure == nil {
			discarded.Unapplied = append(discarded.Unapplied, t.TaskID)
		}
	}
	return discarded, nil
}

func (a *App) hasSomethingToDiscard(t *loadedTask) bool {
	space := a.workspaceOf(t.state)
	// A discard that was cut short is finished by the next.
	hasCopy := t.state.Spec.Worktree && (!t.state.Discarded || space.Work() != workspace.WorkDiscarded)
	return hasCopy || space.HoldsUndoneWork()
}

// discardUndone drops what undo took back of an in-place task. The task has no copy to lose, so it can still be continued.
func (a *App) discardUndone(ctx context.Context, t *loadedTask) error {
	space := a.workspaceOf(t.state)
	if !space.HoldsUndoneWork() {
		return api.Usage("usage.no_worktree", "task", t.TaskID)
	}
	if err := refuseUnfinished(t); err != nil {
		return err
	}
	return space.Discard(ctx)
}

// guestsByHost lists, for each target, the tasks that were started in its copy and still need it.
func (a *App) guestsByHost(targets []workTarget) (map[string][]string, error) {
	hostsByProject := map[string][]workTarget{}
	for _, t := range targets {
		if t.Worktree != nil {
			hostsByProject[t.Project] = append(hostsByProject[t.Project], t)
		}
	}
	guests := map[string][]string{}
	for project, hosts := range hostsByProject {
		records, err := a.projectRecords(project)
		if err != nil {
			return nil, err
		}
		for i := range records {
			guest := &records[i].State
			for _, host := range hosts {
				if isWithin(guest.Spec.Dir, *host.Worktree) && a.needsItsDirectory(guest) {
					guests[host.TaskID] = append(guests[host.TaskID], guest.ID)
				}
			}
		}
	}
	return guests, nil
}

// needsItsDirectory reports whether a task is still working in its directory, or has work to apply there.
func (a *App) needsItsDirectory(state *task.State) bool {
	return store.GroupOf(state.Status()) != store.Finished || a.workspaceOf(state).Work() == workspace.WorkUnapplied
}

func isWithin(dir, root string) bool {
	return dir == root || strings.HasPrefix(dir, root+string(filepath.Separator))
}
