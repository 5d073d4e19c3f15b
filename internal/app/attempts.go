package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
)

// withAttempts returns a task once for each of its attempts. first is the number that the first of them will have in the run.
func withAttempts(planned api.NewTask, attempts *int, first int) []api.NewTask {
	count := max(api.Value(attempts), 1)
	if count > 1 {
		planned.Spec.Attempts = api.TaskRange{First: first, Last: first + count - 1}
	}
	return slices.Repeat([]api.NewTask{planned}, count)
}

// maxAttempts is the limit that the option's tag sets.
const maxAttempts = 20

// mayBeAttempts reports whether an ID may be the range of one task's attempts. A wait for those is over once one wins, while the others are still live.
func mayBeAttempts(id string) bool {
	_, numbers, isRange := api.SplitRangeID(id)
	return isRange && numbers.Count() <= maxAttempts
}

// withRivals is a task's ID or, for an attempt, those of all the attempts, since a child waits for whichever wins.
func withRivals(state *task.State) []string {
	if state.Spec.Attempts.Count() == 0 {
		return []string{state.ID}
	}
	return state.Spec.Attempts.TaskIDs(state.ID)
}

// showWinner gives a record the verdict that its supervisor is about to store, or was killed before it could.
func (a *App) showWinner(record *store.Record) {
	state := &record.State
	if state.IsUndecided() {
		winner, _ := a.db.Winner(state) // the record has just come from this store
		// A winner's own record may have been read a moment before its win.
		if winner != state.ID {
			*state = state.WithWinner(winner)
		}
	}
	if state.HasLost() && state.Discarded {
		record.ReadEnds = state.Ends
	}
}

func presentAttempt(state *task.State) *api.Attempt {
	rivals := state.Spec.Attempts
	if rivals.Count() == 0 {
		return nil
	}
	_, n := api.SplitID(state.ID)
	return &api.Attempt{N: n - rivals.First + 1, Of: rivals.Count(), Winner: api.OrNull(state.Winner)}
}

func withoutLosers(tasks []loadedTask) []loadedTask {
	return slices.DeleteFunc(tasks, func(t loadedTask) bool { return t.HasLost() })
}

// withoutOutrunAttempts leaves out the attempts that wait --any has no need to tell of: those
// that have lost, and those that have ended while a rival may still win. An orphan needs the caller either way.
func withoutOutrunAttempts(tasks []loadedTask) []loadedTask {
	hasLiveAttempt := map[string]bool{}
	for i := range tasks {
		if t := &tasks[i]; !t.Status.Ended() {
			hasLiveAttempt[t.FirstAttemptID()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t loadedTask) bool {
		awaitsRival := t.IsUndecided() && t.Status.Ended() && hasLiveAttempt[t.FirstAttemptID()]
		return t.Status != api.Orphaned && (t.HasLost() || awaitsRival)
	})
}

// refuseWithoutWinner refuses to apply attempts of which none has won. "Nothing to apply" would pass for success.
func refuseWithoutWinner(targets []workTarget) error {
	mayBeApplied := func(t workTarget) bool { return t.named || !t.IsUndecided() }
	if slices.ContainsFunc(targets, mayBeApplied) {
		return nil
	}
	isLive := func(t workTarget) bool { return !t.Status.Ended() }
	return api.Usage("attempts.no_winner", "run", targets[0].RunID, "live", flagValue(slices.ContainsFunc(targets, isLive)))
}
