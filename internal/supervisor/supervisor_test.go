package supervisor

import (
	"context"
	"database/sql"
	"io"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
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

// rig is a supervisor on a real store, with one slot. exit is its SIGTERM.
type rig struct {
	*supervisor
	t    *testing.T
	exit func()
}

func newRig(t *testing.T, left ...task.State) rig {
	dir := home.Dir(t.TempDir())
	db, err := store.Open(dir)
	assert.NoError(t, err)
	t.Cleanup(db.Close)
	assert.NoError(t, db.Create(left))
	s := newSupervisor(home.Settings{Home: dir, MaxActive: 1}, api.Build{}, db)
	assert.NoError(t, s.takeOver())
	listener, err := ipc.Listen(dir)
	assert.NoError(t, err)
	s.hold()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		s.serve(ctx, listener)
	}()
	r := rig{s, t, func() {
		stop()
		<-served
	}}
	t.Cleanup(r.exit)
	return r
}

// homeless is a task whose directory is gone, so that it fails as soon as it has a slot.
var homeless = api.NewTask{Prompt: "first", Spec: api.Spec{Dir: "/no/such/directory", Parallel: 1, Options: api.Options{Timeout: 1}}}

// queued starts a task that waits for the slot until free is called.
func (r rig) queued() (id string, free func()) {
	ticket := r.slots.request(&task.State{ID: "task_other_1", Spec: homeless.Spec}, nil)
	run := &api.Start{RunID: api.NewID("run_"), Tasks: []api.NewTask{homeless}}
	_, err := r.start(run, nil)
	assert.NoError(r.t, err)
	return api.TaskID(run.RunID, 1), func() { r.slots.release(ticket) }
}

func (r rig) post(c api.Command) <-chan api.Receipt {
	reply := make(chan api.Receipt, 1)
	assert.NoError(r.t, r.deliver(order{Command: c, reply: reply}))
	return reply
}

func (r rig) stored(id string) *task.State {
	records, err := r.store.Get(id, false)
	assert.NoError(r.t, err)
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

// fill makes a kind of write fail, as on a full disk. failed tells when a driver has logged that.
func (r rig) fill(write string) (failed <-chan struct{}, empty func()) {
	execute := func(statement string) {
		db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(r.Home.Database())+"?_pragma=busy_timeout(5000)")
		assert.NoError(r.t, err)
		defer db.Close()
		_, err = db.Exec(statement)
		assert.NoError(r.t, err)
	}
	logged := make(signalWriter, 1)
	log.SetOutput(logged)
	r.t.Cleanup(func() { log.SetOutput(io.Discard) })
	execute(`CREATE TRIGGER no_room BEFORE ` + write + ` BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	return logged, func() { execute(`DROP TRIGGER no_room`) }
}

func TestAnEndThatCannotBeStoredIsStoredWhenItCan(t *testing.T) {
	r := newRig(t)
	id, free := r.queued()
	failed, empty := r.fill("UPDATE ON tasks")
	free()
	<-failed
	receipt := <-r.post(api.Command{ID: "c1", TaskID: id, Verb: api.Send, Text: "refused"})
	assert.Equal(t, "a command is refused", receipt.Fault != nil, true)
	empty()
	eventually(t, "the end", func() bool { return r.stored(id).Status() == api.Failed })
	assert.Equal(t, "pending", r.stored(id).Pending, []task.Prompt{{Text: "first", Source: task.CallerPrompt}})
}

func TestACommandThatComesAgainBeforeItsReceiptIsStoredIsTakenOnce(t *testing.T) {
	r := newRig(t)
	id, _ := r.queued()
	failed, empty := r.fill("INSERT ON receipts")
	cancel := api.Command{ID: "c1", TaskID: id, Verb: api.Cancel}
	first := r.post(cancel)
	<-failed
	again := r.post(cancel)
	// Orders are taken in turn, so this refusal comes after the second copy was taken.
	<-r.post(api.Command{ID: "c2", TaskID: id, Verb: api.Queue, Text: "refused"})
	empty()
	receipt := <-first
	assert.Equal(t, "status", receipt.Status, api.Cancelled)
	assert.Equal(t, "the second receipt", <-again, receipt)
	assert.Equal(t, "a third, from the store", <-r.post(cancel), receipt)
}

func TestAFullDiskDoesNotHoldUpTheExit(t *testing.T) {
	r := newRig(t)
	id, _ := r.queued()
	r.fill("UPDATE ON tasks")
	r.exit()
	assert.Equal(t, "what the next supervisor finds", r.stored(id).Stage, task.Preparing)
}

func TestAMalformedRequestHarmsNoOtherRun(t *testing.T) {
	r := newRig(t)
	id, _ := r.queued()
	runID, _ := api.SplitID(id)
	one := []api.NewTask{homeless}
	for _, req := range []api.Request{
		{Start: &api.Start{Tasks: one}},
		{Start: &api.Start{RunID: "run_x/../" + runID, Tasks: one}},
		{Start: &api.Start{RunID: "run_x"}},
		{Commands: []api.Command{{ID: "c1", TaskID: runID, Verb: api.Cancel}}},
	} {
		assert.Equal(t, "refused", r.handle(&req, &api.Response{}) != nil, true)
		_, err := os.Stat(r.Home.RunLog(runID))
		assert.NoError(t, err)
	}
}

func TestCleanRemovesOnlyTheSessionLocksThatAreFree(t *testing.T) {
	r := newRig(t)
	held, err := r.sessions.lock("ses_held")
	assert.NoError(t, err)
	defer held.Close()
	free, err := r.sessions.lock("ses_free")
	assert.NoError(t, err)
	assert.NoError(t, free.Close())
	left := func(req api.Clean) []string {
		_, err := r.clean(&req, nil)
		assert.NoError(t, err)
		paths, err := filepath.Glob(filepath.Join(r.Home.Sessions(), "*"))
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
		states[i], _ = task.New(api.TaskID("run_left", i+1), homeless.Spec, "first", time.Now())
		commands[i] = api.Command{ID: "c1", TaskID: states[i].ID, Verb: api.Recover}
	}
	r := newRig(t, states...)
	assert.Equal(t, "status", r.stored(states[0].ID).Status(), api.Orphaned)
	_, err := r.command(commands, nil)
	assert.NoError(t, err)
	for _, c := range commands {
		eventually(t, "the end", func() bool { return r.stored(c.TaskID).Status() == api.Failed })
	}
	r.exit()
	assert.Equal(t, "drivers, runs with slots, slots, waiters",
		[]int{len(r.drivers), len(r.slots.byRun), r.slots.byDepth[0], len(r.slots.waiting)}, []int{0, 0, 0, 0})
}

func TestSlotsGoInOrderWithinEachLimit(t *testing.T) {
	s := newSlots(2)
	request := func(run string, parallel int, env ...string) *ticket {
		return s.request(&task.State{ID: api.TaskID(run, 1), Spec: api.Spec{Parallel: parallel}}, env)
	}
	tickets := []*ticket{
		request("run_a", 1), request("run_a", 1), request("run_b", 9), request("run_b", 9), request("run_b", 9),
		request("run_c", 9, api.DepthVar+"=1"),
	}
	granted := func() (all []int) {
		for i, ticket := range tickets {
			if closed(ticket.granted) {
				all = append(all, i)
			}
		}
		return all
	}
	assert.Equal(t, "a full run holds up no other, nor a full depth the next", granted(), []int{0, 2, 5})
	s.release(tickets[3])
	assert.Equal(t, "one that leaves the line frees nothing", granted(), []int{0, 2, 5})
	s.release(tickets[2])
	assert.Equal(t, "the first that may run", granted(), []int{0, 2, 4, 5})
	s.release(tickets[0])
	assert.Equal(t, "the run's next", granted(), []int{0, 1, 2, 4, 5})
}

// Only an instance that nobody is using can be loaded again with a new login.
func TestTasksThatArriveTogetherDoNotHoldAnOldLogin(t *testing.T) {
	p := &pool{}
	w := &warm{life: t.Context(), dirs: map[string]*directory{}, leases: map[*lease]bool{}}
	first, second, elsewhere := p.lend(w, "/a", ""), p.lend(w, "/a", ""), p.lend(w, "/b", "")
	assert.Equal(t, "shared", []bool{elsewhere.enter(), first.enter(), second.enter()}, []bool{false, false, true})
}
