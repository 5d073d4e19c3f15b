package app

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/workspace"
)

// ApplyOptions says what to apply, and how.
type ApplyOptions struct {
	Refs []string
	// Check, if set, is the command that each task's work must pass in the caller's files.
	Check *string
	// MoreChecks must pass after Check has.
	MoreChecks []string
	// Markers writes conflict markers, where a conflict would otherwise leave the task.
	Markers bool
	// Force applies work that takes back what the caller had.
	Force bool
}

func (o *ApplyOptions) checks() []string {
	if o.Check == nil {
		return nil
	}
	return append([]string{*o.Check}, o.MoreChecks...)
}

// Apply brings the work of finished tasks into the caller's files, each task whole or not at all.
// Once the caller has the report, pass it to ForgetProgress.
func (a *App) Apply(ctx context.Context, options ApplyOptions) (*api.ApplyReport, error) {
	// An unset shell variable must not turn the check off.
	isBlank := func(command string) bool { return strings.TrimSpace(command) == "" }
	if slices.ContainsFunc(options.checks(), isBlank) {
		return nil, api.Usage("work.blank_check")
	}
	if err := a.refuseFromSandbox(); err != nil {
		return nil, err
	}
	targets, err := a.loadWorkTargets(options.Refs)
	if err != nil {
		return nil, err
	}
	if err := refuseWithoutWinner(targets); err != nil {
		return nil, err
	}
	unlock, err := a.lockCheckouts(ctx, tasksOf(targets)...)
	if err != nil {
		return nil, err
	}
	defer unlock()
	report := &api.ApplyReport{Tasks: []api.Applied{}, OneTask: len(targets) == 1}
	run := &applyRun{App: a, options: options, oneTask: report.OneTask}
	for _, t := range targets {
		space := a.idleWorkspaceOf(t.loadedTask)
		hasWork := a.hasSeparateWork(t.loadedTask)
		awaitsCheck := options.Check != nil && space.Unchecked() != nil
		switch {
		case t.HasLost() && !t.named:
		case t.named, awaitsCheck, hasWork && t.Status == api.OK:
			run.steps = append(run.steps, newApplyStep(t, space))
		case hasWork && space.Work() != workspace.WorkApplied:
			report.Skipped = append(report.Skipped, api.SkippedTask{TaskID: t.TaskID, Status: t.Status})
		}
	}
	if options.Check == nil {
		err = run.applyUnchecked(ctx)
	} else {
		report.ProgressFile = a.progressFile(targets, options)
		err = run.applyChecked(ctx, report.ProgressFile)
	}
	if err != nil {
		return nil, err
	}
	run.creditLaterTasks()
	for _, step := range run.steps {
		if step.named || step.hasNews() {
			report.Tasks = append(report.Tasks, step.result)
		}
	}
	return report, nil
}

// hasSeparateWork reports whether the task keeps work apart from the caller's files, or did until it was applied.
func (a *App) hasSeparateWork(t *loadedTask) bool {
	if t.state.Spec.Worktree && !t.state.Discarded {
		return true
	}
	space := a.workspaceOf(t.state)
	return space.HoldsUndoneWork() || space.Work() == workspace.WorkApplied
}

func (a *App) refuseApply(t *loadedTask) error {
	switch {
	case a.hasSeparateWork(t):
		return refuseUnfinished(t)
	case t.state.Discarded:
		return api.Usage("task.discarded", "task", t.TaskID)
	}
	return api.Usage("usage.no_worktree", "task", t.TaskID)
}

// applyRun is one apply.
type applyRun struct {
	*App
	options ApplyOptions
	oneTask bool
	steps   []*applyStep
}

// applyStep is one task of an applyRun.
type applyStep struct {
	workTarget
	space  workspace.Space
	result api.Applied
}

func newApplyStep(t workTarget, space workspace.Space) *applyStep {
	step := &applyStep{workTarget: t, space: space}
	step.setResult(api.Applied{})
	return step
}

// setResult completes a result with what the task itself says.
func (s *applyStep) setResult(result api.Applied) {
	result.TaskID = s.TaskID
	result.Status = s.Status
	result.Name = api.Value(s.Name)
	result.Changed = neverNil(result.Changed)
	result.Conflicts = neverNil(result.Conflicts)
	result.Unmarked = neverNil(result.Unmarked)
	s.result = result
}

func (s *applyStep) hasNews() bool {
	return !s.result.Complete() || len(s.result.Changed)+len(s.result.Warnings) > 0 || s.result.Check != nil
}

func (r *applyRun) applyUnchecked(ctx context.Context) error {
	for _, step := range r.steps {
		if err := r.merge(ctx, step, nil); err != nil {
			return err
		}
		if step.result.Failure != nil || step.space.Unchecked() == nil {
			continue
		}
		// The caller has given the check up. A later one must not take back work that has since been built on.
		step.result.Warnings = append(step.result.Warnings, r.text("work.never_checked", "task", step.TaskID))
		if err := step.space.Confirm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// merge applies one task and sets its result. An error ends the whole run.
func (r *applyRun) merge(ctx context.Context, step *applyStep, check *workspace.Check) error {
	var outcome workspace.Outcome
	err := r.refuseApply(step.loadedTask)
	if err == nil && step.state.AwaitsParents {
		step.setResult(api.Applied{Applied: true}) // it never had a copy, so there is nothing to bring
		return nil
	}
	if err == nil {
		// The workspace asks too, but only if the task's files are still there.
		err = step.space.CheckIdle()
	}
	if err == nil {
		outcome, err = step.space.Apply(ctx, workspace.ApplyOptions{Markers: r.options.Markers, Force: r.options.Force, Check: check})
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	needsForce := len(outcome.TakesBack) > 0
	if err != nil && r.oneTask && !needsForce {
		return errorAbout(step.TaskID, err)
	}
	result := api.Applied{
		Applied:   outcome.Done,
		Changed:   outcome.Changes,
		Conflicts: outcome.Conflicts,
		Unmarked:  outcome.Unmarked,
		TakesBack: outcome.TakesBack,
		Warnings:  r.warningsOf(step, outcome),
	}
	result.SyncMayHelp = step.Worktree != nil && len(outcome.Conflicts) > len(outcome.SetupConflicts)
	switch {
	case err != nil:
		result.Failure = r.explainFor(step.loadedTask, filesFault(err))
	case r.oneTask:
	case !outcome.Done:
		result.Failure = r.explainFor(step.loadedTask, conflictFault(&result))
	case len(outcome.Unmarked) > 0:
		result.Failure = r.explainFor(step.loadedTask, api.Fail(api.KindWorkspace, "work.unmarked", "files", firstFew(outcome.Unmarked)))
	}
	step.setResult(result)
	return nil
}

func conflictFault(result *api.Applied) *api.Fault {
	return api.Fail(api.KindWorkspace, "work.conflict", "files", firstFew(result.Conflicts), "sync_may_help", flagValue(result.SyncMayHelp))
}

// flagValue is a yes or a no as a message's {{if}} reads it.
func flagValue(yes bool) string {
	if yes {
		return "yes"
	}
	return ""
}

func (r *applyRun) warningsOf(step *applyStep, outcome workspace.Outcome) (warnings []string) {
	for _, warning := range outcome.Warnings {
		// Among many tasks, each one's build output would bury what matters.
		if !r.oneTask && warning.Code == "workspace.ignored_output" {
			continue
		}
		warnings = append(warnings, r.messages.Render(messageAbout(step.TaskID, warning)))
	}
	return warnings
}
