package supervisor

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/workspace"
)

// neededRuns finds the runs, among those that clean would remove, that a task which stays still needs.
// A waiting task needs its parents and the copies before them. A task whose copy began with
// earlier work asks the authors what the caller has of that work, for as long as it exists.
func (s *supervisor) neededRuns(removable []string, env api.Env) (map[string]bool, error) {
	isRemovable := map[string]bool{}
	for _, runID := range removable {
		isRemovable[runID] = true
	}
	awaited, err := s.awaitedTasks()
	if err != nil {
		return nil, err
	}
	var queue []string
	for _, taskID := range awaited {
		runID, _ := api.SplitID(taskID)
		queue = append(queue, runID)
	}
	authorsByHeir := map[string][]string{}
	for _, runID := range removable {
		for _, heirRun := range s.heirRuns(runID, env) {
			authorsByHeir[heirRun] = append(authorsByHeir[heirRun], runID)
			if !isRemovable[heirRun] {
				queue = append(queue, runID)
			}
		}
	}
	needed := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if runID := queue[0]; !needed[runID] {
			needed[runID] = true
			queue = append(queue, authorsByHeir[runID]...)
		}
	}
	return needed, nil
}

// awaitedTasks counts the parents of an orphan too, since it waits again once it is recovered.
func (s *supervisor) awaitedTasks() (taskIDs []string, err error) {
	records, err := s.Store.Unfinished()
	if err != nil {
		return nil, err
	}
	for i := range records {
		if state := &records[i].State; state.AwaitsParents {
			taskIDs = append(taskIDs, state.Spec.After...)
		}
	}
	earlier, err := workspace.FindEarlierCopies(s.Home, taskIDs)
	return append(taskIDs, earlier.TaskIDs...), err
}

// heirRuns lists the stored runs that have a task whose copy began with work of this run.
func (s *supervisor) heirRuns(runID string, env api.Env) (runIDs []string) {
	for _, space := range s.spacesOf(runID, env) {
		for _, heirID := range space.Heirs() {
			heirRun, _ := api.SplitID(heirID)
			if heirRun == runID || slices.Contains(runIDs, heirRun) {
				continue
			}
			if stored, err := s.isStored(heirRun); stored || err != nil {
				runIDs = append(runIDs, heirRun)
			}
		}
	}
	return runIDs
}
