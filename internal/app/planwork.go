package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

// waitingByAuthor lists, for each target with unapplied work, the waiting tasks that are to start from that work or to read it.
func (a *App) waitingByAuthor(targets []workTarget) (map[string][]string, error) {
	holdsWork := map[string]bool{}
	for _, t := range targets {
		if t.Worktree != nil && t.HasUnappliedWork() {
			holdsWork[t.TaskID] = true
		}
	}
	if len(holdsWork) == 0 {
		return nil, nil
	}
	records, err := a.queryRecords((*store.Store).Unfinished)
	if err != nil {
		return nil, err
	}
	waiting := map[string][]string{}
	for i := range records {
		child := &records[i].State
		if !child.AwaitsParents {
			continue
		}
		earlier, err := workspace.FindEarlierCopies(a.Home, child.Spec.After)
		if err != nil {
			return nil, err
		}
		for _, authorID := range earlier.TaskIDs {
			if holdsWork[authorID] {
				waiting[authorID] = append(waiting[authorID], child.ID)
			}
		}
	}
	return waiting, nil
}

// creditLaterTasks takes back the failure of each task whose work a later task of the same apply has brought after all,
// as when a child mends what fails its parent's check.
func (r *applyRun) creditLaterTasks() {
	for i, step := range r.steps {
		if step.result.Failure == nil || step.result.Applied {
			continue
		}
		bringerID, found := step.space.BroughtBy()
		isBringer := func(later *applyStep) bool { return later.TaskID == bringerID && later.result.Complete() }
		if found && slices.ContainsFunc(r.steps[i+1:], isBringer) && step.space.Work() == workspace.WorkApplied {
			step.setResult(api.Applied{Applied: true, Warnings: []string{r.text("planwork.brought_later", "other", bringerID)}})
		}
	}
}
