package runner

import (
	"context"
	"errors"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/panics"
	"de-run/internal/pool"
	"de-run/internal/proc"
	"de-run/internal/schema"
	"de-run/internal/shell"
	"de-run/internal/task"
	"de-run/internal/turns"
	"de-run/internal/workspace"
)

// job is the slow work of one stage. Each of its four entry points returns the
// event that ends it, and takes a context that is cancelled when it should stop.
type job struct {
	services *Services
	state    task.State
	env      api.Env
	askedAt  time.Time
	slot     *turns.Turn
	// handle is lent by the runner, which takes back whatever is in it when the job ends.
	handle *sessionHandle
	events chan<- jobEvent
}

// jobEvent is what a job tells its runner.
type jobEvent struct {
	event task.Event
	steps []api.Step
	// isLast and handle are set on the event that ends the job.
	isLast bool
	handle *sessionHandle
}

// mayStillRun is the error of a command whose end could not be proven.
type mayStillRun struct{ *api.Fault }

func stopUnconfirmed(err error, kind api.Kind, code string) jobEvent {
	return jobEvent{event: task.StopUnconfirmed{Fault: api.AsFault(err, kind, code)}}
}

func (j job) space() workspace.Space { return j.services.Space(j.state.ID, &j.state.Spec, j.env) }

func (j job) forRound() pool.Purpose {
	return pool.ForRound(home.LingerOf(j.env), func(isWaiting bool) {
		var waiting task.Waiting
		if isWaiting {
			waiting.Block = &task.Block{Kind: "memory", Why: api.NewMessage("blocked.memory", "budget", j.services.Pool.MemoryBudgetMB())}
		}
		j.events <- jobEvent{event: waiting}
	})
}

// submit sends the round's prompt, and follows the round to its end.
func (j job) submit(ctx context.Context) jobEvent {
	engines := j.services.Pool
	handle := j.handle
	engines.BeginRound(handle.lease)
	var report task.Report
	// A panic proves as little about the round's end as any other error.
	err := panics.Catch(func() (err error) {
		report, err = j.runPaced(ctx, handle, func(event task.Event, steps []api.Step) {
			j.events <- jobEvent{event: event, steps: j.inThisRound(steps)}
		})
		return err
	})
	if err != nil {
		// The session stays locked for as long as the round may run.
		engineEnded := engines.Quarantine(handle.lease)
		lock := handle.lock
		*handle = sessionHandle{}
		go func() {
			<-engineEnded
			_ = lock.Close()
		}()
		return stopUnconfirmed(err, api.KindEngine, "supervisor.failed")
	}
	engines.Release(handle.lease)
	*handle = sessionHandle{lock: handle.lock, session: handle.session}
	if report.Ending == task.Answered {
		j.noteAnswer()
	}
	return jobEvent{event: j.finishedOrFailed(report)}
}

func (j job) inThisRound(steps []api.Step) []api.Step {
	for i := range steps {
		steps[i].Round = j.state.Round.N
	}
	return steps
}

// finished adds to a round's report what only de-run can tell: the changed files, and whether the answer fits.
func (j job) finished(report task.Report) task.Finished {
	j.warnOfRefusedWrites(report.Denied)
	finished := task.Finished{Report: report}
	finished.Changed, finished.Copy = j.inspectFiles()
	if j.state.Spec.Schema != nil && report.Ending == task.Answered {
		finished.Output, finished.SchemaProblem = schema.Extract(report.Answer, j.state.Spec.Schema)
	}
	return finished
}

// check runs the task's check.
func (j job) check(ctx context.Context) jobEvent {
	if j.awaitSlotForCheck(ctx) != nil {
		stopped := task.Checked{Check: api.Check{Command: j.state.Spec.Check, ExitCode: -1}}
		stopped.Changed, stopped.Copy = j.inspectFiles()
		return jobEvent{event: stopped}
	}
	// An orphan has given its locks up if an earlier recovery could not read its round.
	if j.state.LacksLocks() {
		return jobEvent{event: task.LocksGranted{}}
	}
	// A recheck has no round before it to set the caller's own edits apart.
	if j.state.Round.Prompt.Source == task.Recheck && !j.state.Spec.Worktree {
		_ = j.takeBaseline() // it fails only in a copy
	}
	result, err := j.runChecks(ctx)
	if unproven, ok := errors.AsType[mayStillRun](err); ok {
		return jobEvent{event: task.StopUnconfirmed{Fault: unproven.Fault}}
	}
	checked := task.Checked{Check: result}
	checked.Changed, checked.Copy = j.inspectFiles()
	switch {
	case err != nil:
		if _, isFault := errors.AsType[*api.Fault](err); !isFault {
			checked.Check.Output = err.Error() // a fault has no words until it is shown
		}
		checked.CannotStart = api.Fail(api.KindCheck, "task.check_cannot_start", "command", result.Command, "cause", err)
	case result.ExitCode > 0:
		checked.CannotStart = j.missingProgram(result.Command)
	}
	return jobEvent{event: checked}
}

// missingProgram is asked only after a check has failed, since the round may have installed the program.
func (j job) missingProgram(check string) *api.Fault {
	name := shell.FirstProgram(check)
	if name == "" || proc.IsOnPath(name, j.commandEnv().Get("PATH"), j.space().WorkDir()) {
		return nil
	}
	return api.Fail(api.KindCheck, "task.check_not_found", "command", check, "name", name)
}
