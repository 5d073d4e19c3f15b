package runner

import (
	"cmp"
	"context"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// inspectFiles goes after a round, a check or a sync. It takes no heed of a stop, since a round that was stopped has changed files too.
func (j job) inspectFiles() ([]api.Change, task.CopyReport) {
	ctx, cancel := context.WithTimeout(context.Background(), j.services.Timing.Runner.Git)
	defer cancel()
	space := j.space()
	changes, err := space.Changes(ctx)
	if err != nil {
		j.services.LogToRun(j.state.ID, "%v", err)
	}
	switch {
	case !space.Worktree:
		return changes, task.CopyReport{Warnings: space.WarningsInPlace()}
	case err != nil:
		return nil, task.CopyReport{Fault: api.AsFault(err, api.KindWorkspace, "workspace.git")}
	}
	unresolved, err := space.Unresolved()
	return changes, task.CopyReport{
		Fault:      api.AsFault(err, api.KindWorkspace, "workspace.files"),
		Unresolved: unresolved,
		Warnings:   append(deliverBranchesAndWarn(ctx, space), j.lateCopyOutcome().Notes...),
	}
}

// endPeriodInPlace follows a baseline that no round came of. Otherwise what the caller edits
// before the task goes on would pass for the task's work, and undo would take it back.
func (j job) endPeriodInPlace() {
	periods := j.space().Periods()
	isOpen := len(periods) > 0 && periods[len(periods)-1].To.IsZero()
	if isOpen {
		j.inspectFiles()
	}
}

// deliverBranchesAndWarn turns its own failures into warnings, since the task's work is recorded and can be applied.
func deliverBranchesAndWarn(ctx context.Context, space workspace.Space) []api.Message {
	deliveryErr := space.DeliverBranches(ctx)
	warnings, err := space.Warnings(ctx)
	if deliveryErr != nil {
		warnings = append(warnings, api.NewMessage("copy.branches_failed", "dir", space.Root(), "cause", causeOf(deliveryErr)))
	}
	if err != nil {
		warnings = append(warnings, api.NewMessage("copy.not_inspected", "dir", space.Root(), "cause", causeOf(err)))
	}
	return warnings
}

// causeOf is what git or the system said.
func causeOf(err error) string {
	fault := api.AsFault(err, api.KindWorkspace, "workspace.git")
	return api.Clip(cmp.Or(fault.Args["cause"], fault.Code), 300)
}
