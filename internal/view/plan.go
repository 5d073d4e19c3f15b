package view

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// isPlan reports whether a task waits for another of the same run. Its caller has nothing to do between the steps.
func isPlan(snapshot *api.Snapshot) bool {
	isInThisRun := func(id string) bool {
		runID, _ := api.SplitID(id)
		return runID == snapshot.RunID
	}
	return slices.ContainsFunc(snapshot.Tasks, func(t api.Task) bool { return slices.ContainsFunc(t.After, isInThisRun) })
}

// parentsCell names a task's parents in few bytes, as in "after _3 to _5". It is empty for a task that has none.
func (p *Printer) parentsCell(t *api.Task) string {
	if len(t.After) == 0 {
		return ""
	}
	parents := make([]*api.Task, len(t.After))
	for i, id := range t.After {
		parents[i] = &api.Task{TaskID: id}
	}
	ownRun := t.TaskID[:strings.LastIndexByte(t.TaskID, '_')]
	return p.Text("plan.after", "tasks", strings.ReplaceAll(p.taskRanges(parents, shownRanges), ownRun, ""))
}
