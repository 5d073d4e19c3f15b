package view

import (
	"fmt"
	"path/filepath"
	"slices"

	"de-run/internal/api"
)

// areManyItems reports whether the tasks are all of --each, and too many for a line each.
func areManyItems(tasks []api.Task) bool {
	return len(tasks) > fewTasks && !slices.ContainsFunc(tasks, func(t api.Task) bool { return !t.IsForItem })
}

// startedItems shows the first and the last item, from which the caller can tell whether its glob did what it meant.
func (p *Printer) startedItems(snapshot *api.Snapshot) string {
	tasks := pointersTo(snapshot.Tasks)
	first, last := tasks[0], tasks[len(tasks)-1]
	return p.Line("each.started", "count", len(tasks), "tasks", p.taskRanges(tasks, 1), "first", ShortName(first, 60), "last", ShortName(last, 60)) +
		p.labelledLine("view.next", p.Command("de-run wait "+snapshot.RunID))
}

// changeToOwnItem is the lines added and removed, if a task has edited its item and nothing else. Its title then names the file already.
func changeToOwnItem(t *api.Task) string {
	if !t.IsForItem || len(t.Changed) != 1 || !t.HasUnappliedWork() {
		return ""
	}
	change := t.Changed[0]
	pathInProject, err := filepath.Rel(t.Project, filepath.Join(t.Dir, t.Title))
	if err != nil || change.Path != filepath.ToSlash(pathInProject) || change.Status != "modified" {
		return ""
	}
	return fmt.Sprintf(" +%d -%d", change.Additions, change.Deletions)
}

// itemsReadBefore are the ok tasks of --each that a wait leaves out while it has news, as it does after a retry of a few of them.
func (b *batch) itemsReadBefore(succeeded []*api.Task) []*api.Task {
	hasNews := len(b.tasksThat((*api.Task).HasUnreadReport)) > 0
	if !b.snapshot.IsFromWait || !hasNews {
		return nil
	}
	return only(succeeded, func(t *api.Task) bool { return t.IsForItem && !t.Unread })
}

// skipItemsReadBefore counts those tasks in one line, and returns the others.
func (b *batch) skipItemsReadBefore(succeeded []*api.Task) (rest []*api.Task) {
	read := b.itemsReadBefore(succeeded)
	if len(read) == 0 {
		return succeeded
	}
	b.write(b.Line("each.read_before", "count", len(read), "command", b.Command("de-run result "+b.idsFor(read))))
	return only(succeeded, func(t *api.Task) bool { return !slices.Contains(read, t) })
}

// askedForID is the run or the range through which the caller has named a task, or else the task's own ID.
func (b *batch) askedForID(t *api.Task) string {
	runID, _ := api.SplitID(t.TaskID)
	if len(b.snapshot.AskedFor) == 0 || slices.Contains(b.snapshot.AskedFor, runID) {
		return runID
	}
	for _, id := range b.snapshot.AskedFor {
		runOfRange, numbers, isRange := api.SplitRangeID(id)
		if isRange && runOfRange == runID && numbers.Has(t.TaskID) {
			return id
		}
	}
	return t.TaskID
}
