package supervisor

import (
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/runner"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestACancelReachesLiveTasksBeforeThoseThatHaveEnded(t *testing.T) {
	orphans := make([]task.State, 200)
	commands := make([]api.Command, len(orphans))
	for i := range orphans {
		orphans[i], _ = task.New(api.TaskID("run_left", i+1), doomedTask.Spec, "first", time.Now())
		commands[i] = api.Command{ID: "c2", TaskID: orphans[i].ID, Verb: api.Cancel}
	}
	f := newFixture(t, orphans...)
	// The last task of the run waits for the only slot.
	slot := f.Turns.Slot("run_other", 1, 0, 1)
	id := orphans[len(orphans)-1].ID
	_, err := f.runCommands([]api.Command{{ID: "c1", TaskID: id, Verb: api.Recover}}, oneSlot)
	assert.NoError(t, err)
	answered := make(chan error)
	go func() {
		_, err := f.runCommands(commands, nil)
		answered <- err
	}()
	eventually(t, "the first cancel", func() bool {
		receipt, err := f.Store.Receipt(commands[0])
		assert.NoError(t, err)
		return receipt != nil
	})
	slot.Release()
	assert.NoError(t, <-answered)
	assert.Equal(t, "the task that got a slot meanwhile", f.stored(id).Status(), api.Cancelled)
}

func TestAnExitWaitsWhileTasksEnd(t *testing.T) {
	const patience = time.Minute
	const pause = patience - time.Second
	for stuck, want := range map[int]time.Duration{0: 10 * pause, 3: 7*pause + patience, 10: patience} {
		synctest.Test(t, func(t *testing.T) {
			r := newRoster(timing.Default().Supervisor)
			for i := 1; i <= 10; i++ {
				added := runner.ForEndedTask(nil, task.State{ID: api.TaskID("run_large", i)})
				assert.NoError(t, r.add(added))
				if i <= 10-stuck {
					time.AfterFunc(time.Duration(i)*pause, func() { r.remove(added) })
				}
			}
			began := time.Now()
			r.awaitRunners(patience)
			assert.Equal(t, "the wait", time.Since(began), want)
		})
	}
}
