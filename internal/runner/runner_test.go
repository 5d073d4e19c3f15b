package runner

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/children"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/pool"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/memengine"
	"de-run/internal/timing"
	"de-run/internal/turns"
)

var oneSlot = api.Env{"DE_RUN_MAX_ACTIVE=1"}

// fixture has a real store, one slot and an engine in memory, on a clock that only the test moves.
type fixture struct {
	*Services
	t      *testing.T
	driver *memengine.Driver
}

func withServices(t *testing.T, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		dir := home.Dir(t.TempDir())
		assert.NoError(t, os.MkdirAll(dir.Sessions(), 0o700))
		db, err := store.Open(dir)
		assert.NoError(t, err)
		defer db.Close()
		driver := &memengine.Driver{}
		durations := timing.Default()
		dispenser := turns.New()
		log := slog.New(slog.DiscardHandler)
		engines := pool.New(pool.Config{
			Drivers: engine.Drivers{driver},
			Start: func(ctx context.Context, driver engine.Driver, launch engine.Launch) (engine.Process, error) {
				return driver.Start(ctx, launch, engine.Host{})
			},
			KeepAlive: func() func() { return func() {} },
			Turns:     dispenser,
			Timing:    durations.Pool,
			Log:       log,
		})
		defer engines.ShutDown()
		test(fixture{t: t, driver: driver, Services: &Services{
			Home:     dir,
			Store:    db,
			Turns:    dispenser,
			Pacer:    turns.NewPacer(nil, timing.Default().Pace),
			Pool:     engines,
			Children: children.New(dir, db, durations.Proc),
			Sessions: &SessionLocks{Dir: dir.Sessions()},
			Timing:   durations,
			Log:      log,
		}})
	})
}

// liveTask is a task whose runner is running.
type liveTask struct {
	*Runner
	exited chan struct{}
}

func run(r *Runner) liveTask {
	live := liveTask{Runner: r, exited: make(chan struct{})}
	go func() {
		defer close(live.exited)
		r.Run(nil)
	}()
	synctest.Wait()
	return live
}

func (f fixture) start(prompt string) liveTask {
	spec := api.Spec{Dir: f.t.TempDir(), Parallel: 1, Engine: api.Engine{Name: memengine.Name}, Options: api.Options{Timeout: 600}}
	state, effects := task.New(api.TaskID(api.NewID("run_"), 1), spec, prompt, time.Now())
	assert.NoError(f.t, f.Store.Create([]task.State{state}))
	return run(ForNewTask(f.Services, state, effects, oneSlot, f.RequestSlot(&state, oneSlot)))
}

func (f fixture) stored(of liveTask) *task.State {
	records, err := f.Store.Get(of.TaskID(), false)
	assert.NoError(f.t, err)
	return &records[0].State
}

func (f fixture) awaitEnd(of liveTask) *task.State {
	<-of.exited
	return f.stored(of)
}

func command(r *Runner, verb api.Verb, text string) chan api.Receipt {
	reply := make(chan api.Receipt, 1)
	r.Enqueue(Request{Command: api.Command{ID: api.NewID("cmd_"), TaskID: r.TaskID(), Verb: verb, Text: text}, Reply: reply})
	return reply
}

// workUntilStopped is a round that takes a second to stop.
func workUntilStopped(ctx context.Context, _ []string) (task.Report, error) {
	<-ctx.Done()
	time.Sleep(time.Second)
	return task.Report{Ending: task.Cut, MessageID: "prompt"}, nil
}

func TestARoundIsStoredBeforeItsPromptGoesOut(t *testing.T) {
	withServices(t, func(f fixture) {
		var openAtSubmission []bool
		f.driver.Play = func(context.Context, []string) (task.Report, error) {
			unfinished, err := f.Store.Unfinished()
			for _, record := range unfinished {
				openAtSubmission = append(openAtSubmission, record.State.RoundOpen)
			}
			return memengine.Answered("the answer"), err
		}
		state := f.awaitEnd(f.start("work"))
		assert.Equal(t, "stored as open", openAtSubmission, []bool{true})
		assert.Equal(t, "status", state.Status(), api.OK)
		assert.Equal(t, "answer", state.Round.Report.Answer, "the answer")
	})
}

func TestAnAnswerShowsThatTheEngineHadThePrompt(t *testing.T) {
	withServices(t, func(f fixture) {
		sent := 0
		f.driver.Play = func(context.Context, []string) (task.Report, error) {
			sent++
			if sent > 1 {
				return task.Report{Ending: task.Cut}, nil
			}
			return task.Report{Ending: task.Answered, Answer: "with no message ID"}, nil
		}
		assert.Equal(t, "status", f.awaitEnd(f.start("work")).Status(), api.OK)
		assert.Equal(t, "prompts sent", sent, 1)
	})
}

func TestATaskAtWorkIsCancelledAheadOfThoseThatWait(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = workUntilStopped
		working := f.start("work")
		f.queuedCancelMu.Lock()
		defer f.queuedCancelMu.Unlock()
		assert.Equal(t, "status", (<-command(working.Runner, api.Cancel, "")).Status, api.Cancelled)
		<-working.exited
	})
}

func TestACancelIsConfirmedOnlyAfterTheStopAndFreesTheSlot(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = workUntilStopped
		first, second := f.start("work"), f.start("wait")
		assert.Equal(t, "the second task", f.stored(second).Status(), api.Queued)
		began := time.Now()
		receipt := <-command(first.Runner, api.Cancel, "")
		assert.Equal(t, "status", receipt.Status, api.Cancelled)
		assert.Equal(t, "the receipt's delay", time.Since(began), time.Second)
		synctest.Wait()
		assert.Equal(t, "the second task", f.stored(second).Status(), api.Running)
		<-command(second.Runner, api.Cancel, "")
	})
}

func TestARoundIsStoppedAtItsTimeLimit(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = workUntilStopped
		began := time.Now()
		assert.Equal(t, "status", f.awaitEnd(f.start("work")).Status(), api.Timeout)
		assert.Equal(t, "whole minutes", time.Since(began).Truncate(time.Minute), 10*time.Minute)
	})
}

func TestARejectedPromptIsSentAgainAfterThePause(t *testing.T) {
	withServices(t, func(f fixture) {
		var sentAt []time.Time
		f.driver.Play = func(context.Context, []string) (task.Report, error) {
			sentAt = append(sentAt, time.Now())
			if len(sentAt) == 1 {
				return task.Report{Ending: task.Rejected}, nil
			}
			return memengine.Answered("done"), nil
		}
		state := f.awaitEnd(f.start("work"))
		assert.Equal(t, "status and rounds", []any{state.Status(), state.Round.N}, []any{api.OK, 1})
		assert.Equal(t, "the pause", sentAt[1].Sub(sentAt[0]), f.Timing.Task.BackOff)
	})
}

func TestACancelDuringThePauseSendsNothingMore(t *testing.T) {
	withServices(t, func(f fixture) {
		sent := 0
		f.driver.Play = func(context.Context, []string) (task.Report, error) {
			sent++
			return task.Report{Ending: task.Rejected}, nil
		}
		paused := f.start("work")
		assert.Equal(t, "status", (<-command(paused.Runner, api.Cancel, "")).Status, api.Cancelled)
		time.Sleep(2 * f.Timing.Task.BackOff)
		assert.Equal(t, "prompts sent", sent, 1)
	})
}

func TestARoundThatCannotBeReadBackIsNeverOK(t *testing.T) {
	withServices(t, func(f fixture) {
		f.driver.Play = func(context.Context, []string) (task.Report, error) {
			return memengine.Answered("not proven"), errors.New("the stop is not proven")
		}
		orphan := f.awaitEnd(f.start("work"))
		assert.Equal(t, "status", orphan.Status(), api.Orphaned)

		recovering := ForEndedTask(f.Services, *orphan)
		command(recovering, api.Recover, "")
		assert.Equal(t, "status after recovery", f.awaitEnd(run(recovering)).Status(), api.Failed)
	})
}

func TestADirectoryThatGoesWhileItIsLoadedIsNamedAsTheCause(t *testing.T) {
	withServices(t, func(f fixture) {
		gone := make(chan struct{})
		f.driver.LoadErr = func(int) error {
			<-gone
			return api.Fail(api.KindSession, "engine.session_elsewhere")
		}
		live := f.start("work")
		assert.NoError(t, os.Remove(f.stored(live).Spec.Dir))
		close(gone)
		assert.Equal(t, "the fault", f.awaitEnd(live).Fault.Code, "task.dir_gone")
	})
}
