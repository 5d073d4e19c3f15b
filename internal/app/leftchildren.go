package app

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// leftChildrenWarnings tells the caller of a send or a retry about the tasks that failed with its targets, and that it does not revive.
// The targets are as they were before the command. Without the warning, their ok would pass for the whole plan's.
func (a *App) leftChildrenWarnings(targets []loadedTask) []string {
	var runIDs []string
	isTarget := map[string]bool{}
	var failedIDs []string
	for i := range targets {
		t := &targets[i]
		isTarget[t.TaskID] = true
		if t.Status.Ended() && t.Status != api.OK {
			failedIDs = append(failedIDs, t.TaskID)
			runIDs = append(runIDs, t.RunID)
		}
	}
	childrenOf := map[string][]*task.State{}
	for _, runID := range slices.Compact(runIDs) {
		children, _ := a.db.UnsentChildrenSince(runID) // the command has been carried out, so an error must not hide its receipt
		for i := range children {
			for _, parentID := range children[i].Spec.After {
				childrenOf[parentID] = append(childrenOf[parentID], &children[i])
			}
		}
	}
	left := failedBelow(failedIDs, childrenOf)
	left = slices.DeleteFunc(left, func(id string) bool { return isTarget[id] })
	if len(left) == 0 {
		return nil
	}
	command := a.messages.Command("de-run retry " + strings.Join(idsToRetry(left), " "))
	return []string{a.text("plan.children_left", "tasks", firstFew(left), "command", command)}
}

// failedBelow returns each task once that failed for want of one of the given tasks, at any depth.
func failedBelow(taskIDs []string, childrenOf map[string][]*task.State) (below []string) {
	isFound := map[string]bool{}
	for unvisited := slices.Clone(taskIDs); len(unvisited) > 0; unvisited = unvisited[1:] {
		for _, child := range childrenOf[unvisited[0]] {
			if child.FailedForParent() && !isFound[child.ID] {
				isFound[child.ID] = true
				below = append(below, child.ID)
				unvisited = append(unvisited, child.ID)
			}
		}
	}
	return below
}

// idsToRetry names tasks by their runs, since a child may have other failed parents there.
func idsToRetry(taskIDs []string) (runIDs []string) {
	for _, id := range taskIDs {
		if runID := runIDOf(id); !slices.Contains(runIDs, runID) {
			runIDs = append(runIDs, runID)
		}
	}
	return runIDs
}
