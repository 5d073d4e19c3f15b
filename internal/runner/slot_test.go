package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/memengine"
)

func (f fixture) storeTaskWithLock() (task.State, []task.Effect) {
	options := api.Options{Timeout: 600, Lock: []string{"phone"}}
	spec := api.Spec{Dir: f.t.TempDir(), Parallel: 1, Engine: api.Engine{Name: memengine.Name}, Options: options}
	state, effects := task.New(api.TaskID(api.NewID("run_"), 1), spec, "work", time.Now())
	assert.NoError(f.t, f.Store.Create([]task.State{state}))
	return state, effects
}

func (f fixture) startWithLock() liveTask {
	state, effects := f.storeTaskWithLock()
	return run(ForNewTask(f.Services, state, effects, nil, f.RequestSlot(&state, nil)))
}

func TestAStopThatCannotBeProvenKeepsTheLockUntilRecovery(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = func(context.Context, []string) (task.Report, error) { return task.Report{}, errors.New("no proof") }
		orphan := f.awaitEnd(f.startWithLock())
		assert.Equal(f.t, "the first task", orphan.Status(), api.Orphaned)
		f.driver.Play = nil
		waiter := f.startWithLock()
		time.Sleep(24 * time.Hour)
		assert.Equal(f.t, "a day later", api.Value(f.stored(waiter).Blocked()).Kind, api.BlockedByLock)

		recovery := ForEndedTask(f.Services, *orphan)
		command(recovery, api.Recover, "")
		assert.Equal(f.t, "locks after the recovery", f.awaitEnd(run(recovery)).HoldsLocks, false)
		assert.Equal(f.t, "the waiter, whose clock did not run", f.awaitEnd(waiter).Status(), api.OK)
	})
}

func TestARecoveredCheckWaitsForASlotOffTheClockAndCanBeCancelled(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = workUntilStopped
		busy := f.start("work")
		orphan, _ := f.storeTaskWithLock()
		orphan.Spec.Check = "echo >checked"
		orphan.Stage = task.Ended
		orphan.Outcome = api.Orphaned
		orphan.HoldsLocks = true
		orphan.Pending = nil
		orphan.RoundOpen = true
		orphan.Round = task.Round{N: 1, Retest: true, Report: task.Report{Answer: "done", Complete: true}}
		orphan.Spec.Timeout = 5
		f.Turns.KeepLocks(orphan.ID, orphan.Spec.Locks())

		recovery := ForEndedTask(f.Services, orphan)
		recoverIt := api.Command{ID: api.NewID("cmd_"), TaskID: orphan.ID, Verb: api.Recover}
		recovery.Enqueue(Request{Command: recoverIt, Env: oneSlot, Reply: make(chan api.Receipt, 1)})
		checking := run(recovery)
		time.Sleep(time.Minute)
		waiting := f.stored(checking)
		assert.Equal(f.t, "after its time limit", []any{waiting.Stage, api.Value(waiting.Blocked()).Kind}, []any{task.Checking, "slot"})

		assert.Equal(f.t, "the cancel", (<-command(recovery, api.Cancel, "")).Status, api.Cancelled)
		_, err := os.Stat(filepath.Join(orphan.Spec.Dir, "checked"))
		assert.Equal(f.t, "the check never ran", errors.Is(err, os.ErrNotExist), true)
		synctest.Wait()
		assert.Equal(f.t, "the lock is free", f.Turns.Slot("other", 1, 0, 9, orphan.Spec.Locks()...).IsGranted(), true)
		<-command(busy.Runner, api.Cancel, "")
	})
}

func TestATaskWithALockGetsItsSessionBackAfterACancelAndASend(t *testing.T) {
	// A collection would close a lock's file that was forgotten, and so hide the fault.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	withServices(t, func(f fixture) {
		f.driver.Play = workUntilStopped
		live := f.startWithLock()
		f.driver.Play = nil
		command(live.Runner, api.Cancel, "")
		command(live.Runner, api.Send, "more")
		state := f.awaitEnd(live)
		assert.Equal(t, "status, fault and rounds", []any{state.Status(), api.Value(state.Fault).Code, state.Round.N}, []any{api.OK, "", 2})
	})
}
