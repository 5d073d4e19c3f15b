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
	ended := make([]task.State, 200)
	var commands []api.Command
	for i := range ended {
		ended[i], _ = task.New(api.TaskID("run_left", i+1), doomedTask.Spec, "first", time.Now())
		commands = append(commands, api.Command{ID: "c1", TaskID: ended[i].ID, Verb: api.Cancel})
	}
	f := newFixture(t, ended...)
	id, free := f.queued()
	commands = append(commands, api.Command{ID: "c1", TaskID: id, Verb: api.Cancel})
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
	free()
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
