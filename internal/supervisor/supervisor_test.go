package supervisor

import (
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/panics"
	"de-run/internal/runner"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// These tests are of what needs no engine. The rest is in internal/e2e.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !met(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

var oneSlot = api.Env{"DE_RUN_MAX_ACTIVE=1"}

// fixture is a supervisor on a real store, with one slot. exit is its SIGTERM.
type fixture struct {
	*supervisor
	t    *testing.T
	exit func()
	// logged gets a value when the supervisor writes to its log.
	logged signalWriter
}

func newFixture(t *testing.T, left ...task.State) fixture {
	dir := home.Dir(t.TempDir())
	db, err := store.Open(dir)
	assert.NoError(t, err)
	t.Cleanup(db.Close)
	assert.NoError(t, db.Create(left))
	logged := make(signalWriter, 1)
	config := Config{Timing: timing.Default(), Log: slog.New(slog.NewTextHandler(logged, nil))}
	s := newSupervisor(config, dir, db)
	assert.NoError(t, s.takeOver())
	listener, err := ipc.Listen(dir)
	assert.NoError(t, err)
	s.roster.keepAlive()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		s.serve(ctx, listener)
	}()
	f := fixture{supervisor: s, t: t, logged: logged, exit: func() {
		stop()
		<-served
	}}
	t.Cleanup(f.exit)
	return f
}

// doomedTask is a task whose directory is gone, so that it fails as soon as it has a slot.
var doomedTask = api.NewTask{Prompt: "first", Spec: api.Spec{Dir: "/no/such/directory", Parallel: 1, Options: api.Options{Timeout: 1}}}

// queued starts a task that waits for the slot until free is called.
func (f fixture) queued() (id string, free func()) {
	slot := f.Turns.Slot("run_other", 1, 0, 1)
	run := &api.Start{RunID: api.NewID("run_"), Tasks: []api.NewTask{doomedTask}}
	_, err := f.startRun(f.t.Context(), run, oneSlot)
	assert.NoError(f.t, err)
	return api.TaskID(run.RunID, 1), slot.Release
}

func (f fixture) post(c api.Command) <-chan api.Receipt {
	reply := make(chan api.Receipt, 1)
	assert.NoError(f.t, f.deliver(runner.Request{Command: c, Reply: reply}))
	return reply
}

func (f fixture) stored(id string) *task.State {
	records, err := f.Store.Get(id, false)
	assert.NoError(f.t, err)
	return &records[0].State
}

type signalWriter chan struct{}

func (w signalWriter) Write(p []byte) (int, error) {
	select {
	case w <- struct{}{}:
	default:
	}
	return len(p), nil
}

// failWrites makes a kind of write fail, as on a full disk. failed tells when a runner has logged that.
func (f fixture) failWrites(write string) (failed <-chan struct{}, allowWrites func()) {
	execute := func(statement string) {
		db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(f.Home.Database())+"?_pragma=busy_timeout(5000)")
		assert.NoError(f.t, err)
		defer db.Close()
		_, err = db.Exec(statement)
		assert.NoError(f.t, err)
	}
	execute(`CREATE TRIGGER no_room BEFORE ` + write + ` BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	return f.logged, func() { execute(`DROP TRIGGER no_room`) }
}

func TestAnEndThatCannotBeStoredIsStoredWhenItCan(t *testing.T) {
	f := newFixture(t)
	id, free := f.queued()
	failed, allowWrites := f.failWrites("UPDATE ON tasks")
	free()
	<-failed
	receipt := <-f.post(api.Command{ID: "c1", TaskID: id, Verb: api.Send, Text: "refused"})
	assert.Equal(t, "a command is refused", receipt.Fault != nil, true)
	allowWrites()
	eventually(t, "the end", func() bool { return f.stored(id).Status() == api.Failed })
	assert.Equal(t, "pending", f.stored(id).Pending, []task.Prompt{{Text: "first", Source: task.CallerPrompt}})
}

func TestACommandThatComesAgainBeforeItsReceiptIsStoredIsTakenOnce(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	failed, allowWrites := f.failWrites("INSERT ON receipts")
	cancel := api.Command{ID: "c1", TaskID: id, Verb: api.Cancel}
	first := f.post(cancel)
	<-failed
	again := f.post(cancel)
	// Requests are taken in turn, so this refusal comes after the second copy was taken.
	<-f.post(api.Command{ID: "c2", TaskID: id, Verb: api.Queue, Text: "refused"})
	allowWrites()
	receipt := <-first
	assert.Equal(t, "status", receipt.Status, api.Cancelled)
	assert.Equal(t, "the second receipt", <-again, receipt)
	eventually(t, "the end", func() bool { return f.stored(id).Status() == api.Cancelled })
	receipt.Unstored = false
	assert.Equal(t, "a third, from the store", <-f.post(cancel), receipt)
}

func TestAFullDiskDoesNotHoldUpTheExit(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	f.failWrites("UPDATE ON tasks")
	f.exit()
	assert.Equal(t, "what the next supervisor finds", f.stored(id).Stage, task.Preparing)
}

func TestAShutdownIsRefusedWhileASendIsOnItsWay(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	<-f.post(api.Command{ID: "c1", TaskID: id, Verb: api.Cancel})
	runID, _ := api.SplitID(id)
	leave := f.runs.enter(runID)
	sent := make(chan error)
	go func() {
		_, err := f.runCommands([]api.Command{{ID: "c2", TaskID: id, Verb: api.Send, Text: "more"}}, nil)
		sent <- err
	}()
	eventually(t, "the send to count", func() bool { return f.roster.liveTasks() == 1 })
	_, refusal := f.roster.closeOnRequest(false)
	leave()
	assert.NoError(t, <-sent)
	assert.Equal(t, "refused", refusal != nil, true)
	assert.Equal(t, "live tasks afterwards", f.roster.liveTasks(), 1)
}

func TestATaskThatCannotBeReachedSparesNoOtherItsCancel(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	receipts, err := f.runCommands([]api.Command{
		{ID: "c1", TaskID: "task_gone_1", Verb: api.Cancel},
		{ID: "c2", TaskID: id, Verb: api.Cancel},
	}, nil)
	assert.NoError(t, err)
	assert.Equal(t, "the first", receipts[0].Fault.Code, "usage.unknown_id")
	assert.Equal(t, "the second", receipts[1].Status, api.Cancelled)
}

func TestAMalformedRequestHarmsNoOtherRun(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	runID, _ := api.SplitID(id)
	one := []api.NewTask{doomedTask}
	for _, req := range []api.Request{
		{Start: &api.Start{Tasks: one}},
		{Start: &api.Start{RunID: "run_x/../" + runID, Tasks: one}},
		{Start: &api.Start{RunID: "run_x"}},
		{Commands: []api.Command{{ID: "c1", TaskID: runID, Verb: api.Cancel}}},
	} {
		assert.Equal(t, "refused", f.handle(t.Context(), &req, &api.Response{}) != nil, true)
		_, err := os.Stat(f.Home.RunLog(runID))
		assert.NoError(t, err)
	}
}

func TestCleanRemovesOnlyTheSessionLocksThatAreFree(t *testing.T) {
	f := newFixture(t)
	held, err := f.Sessions.Lock("ses_held")
	assert.NoError(t, err)
	defer held.Close()
	free, err := f.Sessions.Lock("ses_free")
	assert.NoError(t, err)
	assert.NoError(t, free.Close())
	left := func(req api.Clean) []string {
		_, err := f.clean(&req, nil)
		assert.NoError(t, err)
		paths, err := filepath.Glob(filepath.Join(f.Home.Sessions(), "*"))
		assert.NoError(t, err)
		return paths
	}
	now := api.Seconds(time.Now())
	assert.Equal(t, "left when young", len(left(api.Clean{Before: now - 60})), 2)
	assert.Equal(t, "left by a dry run", len(left(api.Clean{Before: now + 60, DryRun: true})), 2)
	assert.Equal(t, "left", left(api.Clean{Before: now + 60}), []string{held.Path()})
}

func TestRecoveryOfALargeRunEndsEveryTaskAndFreesItsSlot(t *testing.T) {
	states, commands := make([]task.State, 50), make([]api.Command, 50)
	for i := range states {
		states[i], _ = task.New(api.TaskID("run_left", i+1), doomedTask.Spec, "first", time.Now())
		commands[i] = api.Command{ID: "c1", TaskID: states[i].ID, Verb: api.Recover}
	}
	f := newFixture(t, states...)
	assert.Equal(t, "status", f.stored(states[0].ID).Status(), api.Orphaned)
	_, err := f.runCommands(commands, oneSlot)
	assert.NoError(t, err)
	for _, c := range commands {
		eventually(t, "the end", func() bool { return f.stored(c.TaskID).Status() == api.Failed })
	}
	f.exit()
	assert.Equal(t, "runners", len(f.roster.runners), 0)
	assert.Equal(t, "the only slot is free", f.Turns.Slot("run_left", 1, 0, 1).IsGranted(), true)
}

func TestACancelThatWasNeverStoredStillKeepsRecoveryFromRunningTheTask(t *testing.T) {
	f := newFixture(t)
	id, _ := f.queued()
	_, allowWrites := f.failWrites("UPDATE ON tasks")
	assert.Equal(t, "unstored", (<-f.post(api.Command{ID: "c1", TaskID: id, Verb: api.Cancel})).Unstored, true)
	f.exit()
	allowWrites()
	assert.NoError(t, f.markOrphans())
	assert.Equal(t, "status and pending", []any{f.stored(id).Status(), len(f.stored(id).Pending)}, []any{api.Orphaned, 0})
}

func TestAPanicCostsOnlyItsRequest(t *testing.T) {
	f := newFixture(t)
	id, free := f.queued()
	f.PlanCopy = copyPlanner{drivers: engine.Drivers{nil}}.plan
	inCopy := doomedTask
	inCopy.Spec.Worktree = true
	_, err := f.startRun(t.Context(), &api.Start{RunID: "run_bug", Tasks: []api.NewTask{inCopy}}, nil)
	assert.Equal(t, "the error is the panic", panics.Caused(err), true)
	free()
	eventually(t, "the other task's end", func() bool { return f.stored(id).Status() == api.Failed })
}
