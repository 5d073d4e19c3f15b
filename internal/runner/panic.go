package runner

import (
	"context"
	"slices"

	"de-run/internal/api"
	"de-run/internal/panics"
	"de-run/internal/task"
)

// runCatchingPanic leaves the task orphaned after a panic that the job did not catch itself, since a command of its may still run.
func (j job) runCatchingPanic(ctx context.Context, work func(job, context.Context) jobEvent) (last jobEvent) {
	err := panics.CatchIn(func() { last = work(j, ctx) })
	if err == nil {
		return last
	}
	return stopUnconfirmed(err, api.KindCrash, "supervisor.failed")
}

// finishedOrFailed fails a round whose answer or files cannot be judged without a panic. Its stop is proven already.
func (j job) finishedOrFailed(report task.Report) (finished task.Finished) {
	err := panics.CatchIn(func() { finished = j.finished(report) })
	if err == nil {
		return finished
	}
	report.Ending = task.Cut
	report.Fault = api.AsFault(err, api.KindCrash, "supervisor.failed")
	return task.Finished{Report: report}
}

// abandon follows a panic of the runner itself, after which only the store can be trusted. It ends the job,
// orphans the task and answers its callers. An error or a second panic ends the supervisor, which orphans the task too.
func (r *Runner) abandon(fault *api.Fault) {
	r.stopJob()
	for r.hasJob {
		event := <-r.jobEvents
		r.hasJob = !event.isLast
		event.handle.release(r.services.Pool)
	}
	r.takeHandle().release(r.services.Pool)
	records, err := r.services.Store.Get(r.taskID, false)
	if err != nil {
		panic(err)
	}
	r.state = records[0].State
	r.pendingEffects = nil
	r.pendingSteps = nil
	r.saveDue = nil
	r.answerCallersAfterPanic(fault)
	if r.state.Stage == task.Ended {
		r.live.Store(false)
		r.runEffects()
		return
	}
	r.apply(task.StopUnconfirmed{Fault: fault})
}

// answerCallersAfterPanic leaves the callers of commands that wait in the stored state, whom orphaning the task answers.
func (r *Runner) answerCallersAfterPanic(fault *api.Fault) {
	for commandID := range r.callers {
		isWaiting := slices.ContainsFunc(r.state.Commands, func(c api.Command) bool { return c.ID == commandID })
		if isWaiting {
			continue
		}
		receipt, _ := r.services.Store.Receipt(api.Command{ID: commandID, TaskID: r.taskID}) // without one, the command was not taken
		if receipt == nil {
			receipt = &api.Receipt{TaskID: r.taskID, CommandID: commandID, Status: r.storedStatus, Fault: fault}
		}
		r.sendReceipt(*receipt)
	}
}
