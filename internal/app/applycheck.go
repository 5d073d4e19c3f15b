package app

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"de-run/internal/api"
	"de-run/internal/workspace"
)

// checkedRun is an apply with a check.
//
// A task's work is marked unchecked in the same step that merges it, so no kill can leave it passing for checked.
// The progress file only spares a repeated apply the checks that have run, and lets it report on every task.
type checkedRun struct {
	*applyRun
	// command names all the checks, and is never run as one.
	command  string
	progress *applyProgress
	// deferred holds, by directory, the tasks that one check after the last will decide on.
	deferred map[string][]*applyStep
}

func (r *applyRun) applyChecked(ctx context.Context, progressFile string) error {
	run := &checkedRun{applyRun: r, command: strings.Join(r.options.checks(), " && "), progress: loadProgress(progressFile), deferred: map[string][]*applyStep{}}
	// What a killed apply left unchecked comes first, or another task's check would answer for it.
	for _, step := range run.steps {
		if err := run.resume(ctx, step); err != nil {
			return err
		}
	}
	for _, step := range run.steps {
		if err := run.take(ctx, step); err != nil {
			return err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(run.deferred)) {
		if err := run.settle(ctx, run.deferred[dir]); err != nil {
			return err
		}
	}
	return nil
}

// resume goes on with a task whose work is applied but not checked. It does nothing for any other.
func (r *checkedRun) resume(ctx context.Context, step *applyStep) error {
	mark := step.space.Unchecked()
	if mark == nil {
		return nil
	}
	earlier, _ := r.progress.resultOf(step)
	step.setResult(api.Applied{Applied: true, Changed: earlier.Changed, Conflicts: earlier.Conflicts, Unmarked: earlier.Unmarked, Warnings: earlier.Warnings})
	r.progress.FailedBefore[step.Dir] = mark.Deferred
	return r.checkOrDefer(ctx, step)
}

// take applies one task, unless this apply has already decided against it.
func (r *checkedRun) take(ctx context.Context, step *applyStep) error {
	earlier, wasTaken := r.progress.resultOf(step)
	failedCheck := earlier.Check != nil && earlier.Check.ExitCode != 0
	if wasTaken && (failedCheck || r.refuseApply(step.loadedTask) != nil) {
		step.setResult(earlier)
		return nil
	}
	if err := r.checkBeforeFirst(ctx, step); err != nil {
		return err
	}
	// Even a task that was taken is merged again, since the caller may have backed its work out meanwhile.
	mark := &workspace.Check{Command: r.command, Deferred: r.progress.FailedBefore[step.Dir]}
	if err := r.merge(ctx, step, mark); err != nil {
		return err
	}
	if wasTaken && step.result.Complete() && len(step.result.Changed) == 0 {
		step.setResult(earlier)
	}
	if step.space.Unchecked() == nil {
		return nil
	}
	return r.checkOrDefer(ctx, step)
}

func (r *checkedRun) checkOrDefer(ctx context.Context, step *applyStep) error {
	if err := r.progress.record(step); err != nil {
		return err
	}
	if !r.progress.FailedBefore[step.Dir] {
		return r.settle(ctx, []*applyStep{step})
	}
	if !slices.Contains(r.deferred[step.Dir], step) {
		r.deferred[step.Dir] = append(r.deferred[step.Dir], step)
	}
	return nil
}

// checkBeforeFirst finds out whether the check passes without any of the work, once there is some to apply in the task's directory.
func (r *checkedRun) checkBeforeFirst(ctx context.Context, step *applyStep) error {
	if _, known := r.progress.FailedBefore[step.Dir]; known || !r.mayHaveWork(ctx, step) {
		return nil
	}
	check, err := r.runChecks(ctx, step.loadedTask)
	if err != nil {
		return err
	}
	r.progress.FailedBefore[step.Dir] = check.ExitCode != 0
	return r.progress.save()
}

func (r *checkedRun) mayHaveWork(ctx context.Context, step *applyStep) bool {
	if r.refuseApply(step.loadedTask) != nil {
		return false
	}
	if step.Worktree == nil {
		return step.space.HoldsUndoneWork()
	}
	_, changes, err := step.space.Diff(ctx, false)
	return err != nil || len(changes) > 0
}

// settle runs the check once for applied tasks of one directory, and keeps them all or takes them all back.
func (r *checkedRun) settle(ctx context.Context, steps []*applyStep) error {
	last := steps[len(steps)-1]
	check, err := r.runChecks(ctx, last.loadedTask)
	if err != nil {
		return err
	}
	if check.ExitCode != 0 {
		return r.takeBackAll(ctx, steps, check)
	}
	check.Output = "" // the caller pays for every byte
	for _, step := range steps {
		step.result.Check = &check
		if err := step.space.Confirm(ctx); err != nil {
			return err
		}
	}
	return r.progress.record(steps...)
}

// runChecks runs the checks in order, and returns the first that does not pass.
func (r *checkedRun) runChecks(ctx context.Context, t *loadedTask) (api.Check, error) {
	for _, command := range r.options.checks() {
		check, err := r.runCheck(ctx, t, command)
		if err != nil || check.ExitCode != 0 {
			return check, err
		}
	}
	return api.Check{Command: r.command}, nil
}

func (r *checkedRun) takeBackAll(ctx context.Context, steps []*applyStep, check api.Check) error {
	// Ctrl-C must not leave a part of the work that is known to fail.
	ctx = context.WithoutCancel(ctx)
	dir := steps[0].Dir
	failed := checkFault(steps[0], check, r.progress.FailedBefore[dir])
	for _, step := range newestFirst(steps) {
		step.result.Check = &check
		if stuck := takeBack(ctx, step.space); stuck != nil {
			step.result.Failure = r.explainFor(step.loadedTask, api.Fail(api.KindCheck, "work.check_failed_stuck", "cause", r.messages.Render(stuck.Message)))
			// The files may now fail the check, which is no fault of the next task's.
			delete(r.progress.FailedBefore, dir)
			continue
		}
		step.setResult(api.Applied{Check: &check, Warnings: step.result.Warnings, Failure: r.explainFor(step.loadedTask, failed)})
	}
	return r.progress.record(steps...)
}

func newestFirst(steps []*applyStep) []*applyStep {
	marks := map[*applyStep]workspace.Check{}
	for _, step := range steps {
		marks[step] = api.Value(step.space.Unchecked())
	}
	return slices.SortedStableFunc(slices.Values(steps), func(a, b *applyStep) int { return marks[b].AppliedAt.Compare(marks[a].AppliedAt) })
}

// takeBack undoes each merge of the task's that has not passed a check, and returns what kept it from that.
func takeBack(ctx context.Context, space workspace.Space) *api.Fault {
	// A merge is undone from its record, so it does not matter that the task was continued during the check.
	space.CheckIdle = nil
	if space.Unchecked() == nil {
		return api.Fail(api.KindWorkspace, "work.record_gone")
	}
	for space.Unchecked() != nil {
		outcome, err := space.Undo(ctx)
		if err != nil {
			return filesFault(err)
		}
		if !outcome.Done {
			return undoConflict(outcome)
		}
	}
	return nil
}

// quotable matches a short command that stays plain text between double quotes in every shell.
var quotable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w ./:=+,@&|;-]{1,60}$`) })

func checkFault(step *applyStep, check api.Check, failedBefore bool) *api.Fault {
	code := "work.check_failed"
	if failedBefore {
		code = "work.check_failed_before"
	}
	const stopped = -1
	return api.Fail(api.KindCheck, code,
		"code", check.ExitCode,
		"stopped", flagValue(check.ExitCode == stopped),
		"limit", step.state.Spec.Timeout,
		"dir", step.Dir,
		"command", quotable().FindString(check.Command),
		"has_copy", flagValue(step.Worktree != nil))
}
