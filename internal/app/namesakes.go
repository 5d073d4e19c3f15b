package app

import "de-run/internal/api"

func isRangeID(id string) bool {
	_, _, isRange := api.SplitRangeID(id)
	return isRange
}

// idOfNamesakes takes the ID of a task that was found by its name. If --each or --attempts has given several
// tasks that name, it returns the ID of their range or, once only a winner is left of them, the winner's.
func (a *App) idOfNamesakes(taskID string) (string, error) {
	records, err := a.db.Get(taskID, withoutHistory)
	if err != nil || len(records) == 0 || records[0].State.Spec.Namesakes.Count() == 0 {
		return taskID, err
	}
	rangeID := records[0].State.Spec.Namesakes.ID(taskID)
	tasks, err := a.loadRange(rangeID, withoutHistory)
	if len(tasks) == 1 {
		return tasks[0].TaskID, nil
	}
	return rangeID, err
}

// loadRange returns the tasks of a range, with each winner in the place of all its attempts.
func (a *App) loadRange(rangeID string, history bool) ([]loadedTask, error) {
	tasks, err := a.loadStored(rangeID, history)
	return withoutLosers(tasks), err
}
