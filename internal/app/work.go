package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

// workTarget is a task that apply or discard was given.
type workTarget struct {
	*loadedTask
	// named is false for a task that came only as a part of its run.
	named bool
}

func tasksOf(targets []workTarget) (tasks []*loadedTask) {
	for _, t := range targets {
		tasks = append(tasks, t.loadedTask)
	}
	return tasks
}

// loadWorkTargets returns each task once, in the caller's order. A run of one task counts as that task.
func (a *App) loadWorkTargets(refs []string) ([]workTarget, error) {
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	var targets []workTarget
	indexByID := map[string]int{}
	for _, id := range ids {
		tasks, err := a.load(id, withoutHistory)
		if err != nil {
			return nil, err
		}
		named := len(tasks) == 1
		for i := range tasks {
			t := &tasks[i]
			if err := refuseForeignTask(t); err != nil {
				return nil, err
			}
			if earlier, seen := indexByID[t.TaskID]; seen {
				targets[earlier].named = targets[earlier].named || named
				continue
			}
			indexByID[t.TaskID] = len(targets)
			targets = append(targets, workTarget{loadedTask: t, named: named})
		}
	}
	return targets, nil
}

// refuseForeignTask refuses a task whose files this build cannot read.
func refuseForeignTask(t *loadedTask) error {
	if t.isLegacy() {
		return legacyTaskError(t)
	}
	if t.tooNew != nil {
		return t.tooNew
	}
	return nil
}

// refuseUnfinished refuses a task that may still be writing its files.
func refuseUnfinished(t *loadedTask) error {
	switch store.GroupOf(t.Status) {
	case store.Orphaned:
		return api.Fail(api.KindCrash, "task.is_orphaned", "task", t.TaskID)
	case store.Live:
		return api.Usage("task.still_live", "task", t.TaskID)
	}
	return nil
}

// idleWorkspaceOf is the task's files for a merge. The merge is refused if, by the time that it
// holds its locks, the task has been continued or discarded.
func (a *App) idleWorkspaceOf(t *loadedTask) workspace.Space {
	space := a.workspaceOf(t.state)
	space.CheckIdle = func() error {
		tasks, err := a.load(t.TaskID, withoutHistory)
		if err != nil {
			return err
		}
		now := &tasks[0]
		if err := refuseUnfinished(now); err != nil {
			return err
		}
		switch {
		case now.state.Discarded != t.state.Discarded:
			return api.Usage("task.discarded", "task", t.TaskID)
		case now.Ends != t.Ends:
			return api.Usage("work.moved_on", "task", t.TaskID)
		}
		return nil
	}
	return space
}

// lockCheckouts keeps every other apply, undo and discard out of the tasks' checkouts. The workspace locks only
// each merge, which would let one land between another and its check, and have the wrong task blamed.
func (a *App) lockCheckouts(ctx context.Context, tasks ...*loadedTask) (unlock func(), err error) {
	var roots []string
	for _, t := range tasks {
		roots = append(roots, a.workspaceOf(t.state).Origin())
	}
	// Two callers that lock in the same order cannot wait for each other.
	slices.Sort(roots)
	var locks []*flock.Flock
	unlock = func() {
		for _, lock := range locks {
			_ = lock.Close() // the file is closed, and so unlocked, either way
		}
	}
	for _, root := range slices.Compact(roots) {
		lock, err := a.lockCheckout(ctx, root)
		if err != nil {
			unlock()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return unlock, nil
}

func (a *App) lockCheckout(ctx context.Context, root string) (*flock.Flock, error) {
	if err := os.MkdirAll(a.Home.Checkouts(), 0o700); err != nil {
		return nil, filesFault(err)
	}
	lock := flock.New(filepath.Join(a.Home.Checkouts(), shortHash(root)+".lock"))
	_, err := lock.TryLockContext(ctx, a.Timing.Workspace.LockRetry)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, api.Fail(api.KindTimeout, "work.busy", "dir", root)
	case err != nil:
		return nil, filesFault(err)
	}
	return lock, nil
}

func filesFault(err error) *api.Fault { return api.AsFault(err, api.KindWorkspace, "workspace.files") }

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// projectRecords returns every task of a project that can be read.
func (a *App) projectRecords(project string) ([]store.Record, error) {
	records, err := a.queryRecords(func(db *store.Store) ([]store.Record, error) {
		records, _, err := db.List(project, math.MaxInt32, withoutHistory)
		return records, err
	})
	return slices.DeleteFunc(records, func(record store.Record) bool { return record.Err != nil }), err
}

func (a *App) explainFor(t *loadedTask, fault *api.Fault) *api.Failure {
	return new(a.messages.Explain(fault, "task", t.TaskID, "engine", t.Engine))
}

// messageAbout adds the task to a message from the workspace, which knows no IDs, so that the commands in it can be run as they are.
func messageAbout(taskID string, message api.Message) api.Message {
	args := map[string]string{"task": taskID}
	maps.Copy(args, message.Args)
	message.Args = args
	return message
}

// errorAbout is messageAbout for an error.
func errorAbout(taskID string, err error) error {
	fault, ok := errors.AsType[*api.Fault](err)
	if !ok {
		return err
	}
	named := *fault
	named.Message = messageAbout(taskID, fault.Message)
	return &named
}

// firstFew names some files or tasks in a message.
func firstFew(names []string) string {
	const few = 4
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s, ... (+%d)", strings.Join(names[:few], ", "), len(names)-few)
}

// neverNil is for a list that JSON must not show as null.
func neverNil[T any](list []T) []T { return append([]T{}, list...) }
