package app

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Retry has the tasks that ended badly go on. It leaves those that are ok or live, so it is safe to repeat. changes may be nil.
func (a *App) Retry(ctx context.Context, refs []string, changes *api.OptionChanges) (*api.Retried, error) {
	if err := a.checkDepth(); err != nil {
		return nil, err
	}
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	tasks, err := a.loadAll(ids, withoutHistory)
	if err != nil {
		return nil, err
	}
	for i := range tasks {
		if err := refuseForeignTask(&tasks[i]); err != nil {
			return nil, err
		}
	}
	if err := a.checkChanges("retry", changes, tasks); err != nil {
		return nil, err
	}

	retried := &api.Retried{Tasks: []api.Receipt{}, Left: map[api.LeftReason]int{}, IDs: ids}
	var targets []loadedTask
	var commands []api.Command
	isNeeded := parentsNeededBy(tasks)
	for i := range tasks {
		isNamedParent := isNeeded[tasks[i].TaskID] && isInAnyRange(tasks[i].TaskID, ids) && tasks[i].state.WasStoppedOnPurpose()
		cameWithRun := !slices.Contains(ids, tasks[i].TaskID) && !isNamedParent
		if reason := tasks[i].state.LeftByRetry(cameWithRun); reason != "" {
			retried.Left[reason]++
			continue
		}
		ownChanges, err := changesForTask(changes, &tasks[i].state.Spec)
		if err != nil {
			return nil, err
		}
		targets = append(targets, tasks[i])
		commands = append(commands, api.Command{Verb: api.Retry, Changes: ownChanges, CameWithRun: cameWithRun})
	}
	receipts, err := a.commandEach(ctx, a.Timing.Caller.Confirm, commands, targets)
	if err != nil {
		return nil, err
	}
	for _, receipt := range receipts {
		retried.Warnings = append(retried.Warnings, receipt.Warnings...)
		receipt.Warnings = nil
		// Another caller may have moved the task on since it was loaded.
		if receipt.Left != "" {
			retried.Left[receipt.Left]++
			continue
		}
		retried.Tasks = append(retried.Tasks, receipt)
	}
	if !retried.HasFailure() {
		retried.Warnings = append(retried.Warnings, a.leftChildrenWarnings(targets)...)
	}
	changesMiss := len(retried.Tasks) == 0 || retried.Left[api.LeftLive] > 0
	if changes != nil && changesMiss {
		retried.Warnings = append(retried.Warnings, a.messages.Render(api.NewMessage("retry.options_unused")))
	}
	return retried, nil
}

// parentsNeededBy has the parents of those tasks that were never sent for want of one. A child's hint
// names its parents as a range, since a thousand IDs would not fit, so there a range counts as naming each.
func parentsNeededBy(tasks []loadedTask) map[string]bool {
	isNeeded := map[string]bool{}
	for i := range tasks {
		if !tasks[i].state.FailedForParent() {
			continue
		}
		for _, parentID := range tasks[i].state.Spec.After {
			isNeeded[parentID] = true
		}
	}
	return isNeeded
}

func isInAnyRange(taskID string, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		runID, tasks, isRange := api.SplitRangeID(id)
		return isRange && runID == runIDOf(taskID) && tasks.Has(taskID)
	})
}

// checkChanges refuses what start would refuse, and a number of rounds that none of the tasks could use.
func (a *App) checkChanges(verbName string, changes *api.OptionChanges, tasks []loadedTask) error {
	if changes == nil {
		return nil
	}
	changes.Model = strings.TrimSpace(changes.Model)
	input := api.NewTaskInput()
	input.Check = "true" // with no check, the rules would not look at the rounds
	changes.ApplyTo(&input.Options)
	if err := checkFormats(&input); err != nil {
		return err
	}
	if err := input.ApplyRules(); err != nil {
		return err
	}
	for i := range tasks {
		spec := tasks[i].state.Spec
		changes.ApplyTo(&spec.Options)
		driver, err := a.Drivers.Named(spec.Engine.Name)
		if err != nil {
			return err
		}
		if err := checkForEngine(driver, &spec); err != nil {
			return err
		}
	}
	hasCheck := len(changes.Checks) > 0 || slices.ContainsFunc(tasks, func(t loadedTask) bool { return t.state.Spec.Check != "" })
	if changes.Rounds != nil && !hasCheck {
		return api.Usage("usage.needs", "verb", verbName, "flag", "--rounds", "other", "--check")
	}
	return nil
}
