package runner

import (
	"context"
	"database/sql"
	"os"
	"testing"
	"testing/synctest"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/sqlitefile"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/memengine"
)

func TestAPanicInARoundOrphansOnlyItsTask(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = func(_ context.Context, texts []string) (task.Report, error) {
			if texts[0] == "bug" {
				panic("a bug")
			}
			return memengine.Answered("done"), nil
		}
		orphan := f.awaitEnd(f.start("bug"))
		assert.Equal(t, "the task", []any{orphan.Status(), orphan.Fault.Code}, []any{api.Orphaned, "supervisor.panic"})
		assert.Equal(t, "the next task", f.awaitEnd(f.start("work")).Status(), api.OK)

		recovering := ForEndedTask(f.Services, *orphan)
		command(recovering, api.Recover, "")
		assert.Equal(t, "after recovery", f.awaitEnd(run(recovering)).Status(), api.Failed)
	})
}

// brokenSession panics on the runner's own goroutine.
type brokenSession struct{ engine.Session }

func (brokenSession) Answer(task.Respond) { panic("a bug") }

func TestAPanicInTheRunnerStopsTheRoundAndAnswersItsCallers(t *testing.T) {
	withServices(t, func(f fixture) {
		wasStopped := false
		f.driver.Play = func(ctx context.Context, texts []string) (task.Report, error) {
			defer func() { wasStopped = true }()
			return workUntilStopped(ctx, texts)
		}
		live := f.start("work")
		live.session = brokenSession{}
		live.state.Spec.Ask = true
		live.jobEvents <- jobEvent{event: task.Asked{Ask: task.Ask{Ask: api.Ask{ID: "ask"}}}}
		denied, later := command(live.Runner, api.Deny, ""), command(live.Runner, api.Queue, "more")
		assert.Equal(t, "the stored command's fault", (<-denied).Fault, nil)
		assert.Equal(t, "the next command", (<-later).Status, api.Orphaned)
		assert.Equal(t, "status and stop", []any{f.awaitEnd(live).Status(), wasStopped}, []any{api.Orphaned, true})
		f.driver.Play = nil
		assert.Equal(t, "the next task, in the same slot", f.awaitEnd(f.start("work")).Status(), api.OK)
	})
}

// fillDisk makes every change to a task fail until free is called.
func (f fixture) fillDisk() (free func()) {
	execute := func(statement string) {
		db, err := sql.Open("sqlite", sqlitefile.URI(f.Home.Database()))
		assert.NoError(f.t, err)
		defer db.Close()
		_, err = db.Exec(statement)
		assert.NoError(f.t, err)
	}
	execute(`CREATE TRIGGER no_room BEFORE UPDATE ON tasks BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	return func() { execute(`DROP TRIGGER no_room`) }
}

func TestCancelStopsTheWorkOnAFullDisk(t *testing.T) {
	for _, nextRoundIsDue := range []bool{false, true} {
		withServices(t, func(f fixture) {
			rounds := 0
			answer := make(chan struct{})
			f.driver.Play = func(ctx context.Context, _ []string) (task.Report, error) {
				rounds++
				select {
				case <-answer:
					return memengine.Answered("done"), nil
				case <-ctx.Done():
					return task.Report{Ending: task.Cut, MessageID: "prompt"}, nil
				}
			}
			live := f.start("work")
			runID, _ := api.SplitID(live.TaskID())
			assert.NoError(t, os.MkdirAll(f.Home.Run(runID), 0o700))
			<-command(live.Runner, api.Queue, "follow-up")
			free := f.fillDisk()
			if nextRoundIsDue {
				close(answer)
				synctest.Wait()
			}
			assert.Equal(t, "a send is refused", (<-command(live.Runner, api.Send, "more")).Fault != nil, true)
			receipt := <-command(live.Runner, api.Cancel, "")
			assert.Equal(t, "the receipt", []any{receipt.Status, receipt.Unstored, receipt.Dropped}, []any{api.Cancelled, true, []string{"follow-up"}})
			_, err := os.Stat(f.Home.UnstoredCancel(live.TaskID()))
			assert.NoError(t, err)
			free()
			assert.Equal(t, "status and rounds", []any{f.awaitEnd(live).Status(), rounds}, []any{api.Cancelled, 1})
			_, err = os.Stat(f.Home.UnstoredCancel(live.TaskID()))
			assert.Equal(t, "the note is gone", os.IsNotExist(err), true)
		})
	}
}
