package runner

import (
	"os"
	"slices"

	"de-run/internal/api"
	"de-run/internal/task"
)

// confirmUnstoredCancels answers the cancels whose work has stopped, and whose receipts wait for the disk.
func (r *Runner) confirmUnstoredCancels() {
	for _, effect := range r.pendingEffects {
		confirm, isConfirm := effect.(task.Confirm)
		if !isConfirm || !r.cancels[confirm.Receipt.CommandID] {
			continue
		}
		r.noteUnstoredCancel()
		confirm.Receipt.Unstored = true
		r.sendReceipt(confirm.Receipt)
	}
}

// noteUnstoredCancel keeps recovery from starting what the caller has cancelled, should this supervisor die first.
func (r *Runner) noteUnstoredCancel() {
	if r.hasUnstoredCancel {
		return
	}
	r.hasUnstoredCancel = true
	if err := os.WriteFile(r.services.Home.UnstoredCancel(r.taskID), nil, 0o600); err != nil {
		r.services.Log.Error("a cancel is known only to this supervisor", "task", r.taskID, "cause", err)
	}
}

func (r *Runner) forgetUnstoredCancel() {
	if r.hasUnstoredCancel {
		r.hasUnstoredCancel = false
		_ = os.Remove(r.services.Home.UnstoredCancel(r.taskID)) // it may never have been written
	}
}

// endJobThatCannotStart ends a job that was told to stop while it still waited for its state to be stored.
func (r *Runner) endJobThatCannotStart() {
	i := slices.IndexFunc(r.pendingEffects, task.StartsJob)
	if i < 0 || r.state.StopReason == "" {
		return
	}
	var end task.Event
	switch r.pendingEffects[i].(type) {
	case task.Prepare:
		end = task.PrepareFailed{}
	case task.Submit:
		end = task.Finished{Report: task.Report{Ending: task.Cut}, Changed: r.state.Round.Changed}
	case task.RunCheck:
		end = task.Checked{Check: api.Check{Command: r.state.Spec.Check, ExitCode: -1}, Changed: r.state.Round.Changed}
	default:
		return
	}
	r.pendingEffects = slices.Delete(r.pendingEffects, i, i+1)
	r.apply(end)
}
