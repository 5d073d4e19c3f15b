package product

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
	"de-run/internal/timing"
)

func TestACancelOfARunStopsWhatARetryIsStillReviving(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn).Retimed(harness.Durations{"Caller.Confirm": harness.WaitLimit})
	const count = 200
	var hasFailed atomic.Bool
	script := model.Script(kit.Reply{Repeat: true, From: func(kit.Request) kit.Reply {
		if hasFailed.Load() {
			return kit.Reply{Stall: true}
		}
		return kit.Reply{Status: http.StatusBadRequest, Text: "refused"}
	}})
	tasks := strings.Repeat(`{"prompt": "`+script.Prompt+`"},`, count)
	run := c.WithStdin("["+strings.TrimSuffix(tasks, ",")+"]").Snapshot(1, "--tasks", "-", "--max-parallel", "4", "--wait")
	hasFailed.Store(true)
	retry := c.Command("retry", run.RunID)
	assert.NoError(t, retry.Start())
	harness.Eventually(t, "the first task to be revived", func() bool {
		return !c.Snapshot(0, "status", run.Tasks[0].TaskID).Tasks[0].Status.Ended()
	})
	receipts := harness.RunJSON[api.Receipts](c, 0, "cancel", run.RunID)
	assert.NoError(t, retry.Wait())
	assert.Equal(t, "receipts", len(receipts.Tasks), count)
	for _, task := range c.Snapshot(0, "status", run.RunID).Tasks {
		assert.Equal(t, task.TaskID, task.Status, api.Cancelled)
	}
}

// playSupervisor takes the place of the supervisor, which must have exited, until the test ends.
func playSupervisor(t *testing.T, c harness.Caller, handle ipc.Handler) {
	state := home.Dir(c.Home.State())
	limits := timing.Default().IPC
	lock, err := ipc.Hold(state, limits)
	assert.NoError(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	listener, err := ipc.Listen(state)
	assert.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			ipc.Answer(conn, limits, handle)
			_ = conn.Close()
		}
	}()
}

func TestACancelOfAnEndedRunAsksOnlyASupervisorThatIsThere(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn)
	runID, _ := api.SplitID(c.RunToEnd(api.OK, model.Script(kit.Say("done"))).TaskID)
	assert.Equal(t, "receipts from a supervisor", harness.RunJSON[api.Receipts](c, 0, "cancel", runID).Tasks, []api.Receipt{})
	c.Run(0, "shutdown")
	assert.Equal(t, "receipts without one", harness.RunJSON[api.Receipts](c, 0, "cancel", runID).Tasks, []api.Receipt{})
	assert.Equal(t, "one was started", harness.RunJSON[api.Stopped](c, 0, "shutdown").WasRunning, false)

	playSupervisor(t, c, func(callerWaits context.Context, _ *api.Request, _ *api.Fault) api.Response {
		<-callerWaits.Done()
		return api.Response{}
	})
	impatient := c.Retimed(harness.Durations{"Caller.Confirm": 200 * time.Millisecond})
	assert.Contains(t, impatient.Run(2, "cancel", runID).Stderr, "had all ended", "has not confirmed")
}

func TestARunIsCancelledUnderASupervisorThatDoesNotKnowIfLive(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn)
	run := c.StartBusyRun(model)
	c.Run(0, "cancel", run.QueuedID)
	engine, guard, supervisor := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, engine, guard, supervisor)
	playSupervisor(t, c, func(_ context.Context, request *api.Request, _ *api.Fault) (response api.Response) {
		for _, command := range request.Commands {
			if command.IfLive {
				return api.Response{Fault: api.Usage("supervisor.too_old", "cause", "if_live")}
			}
			response.Receipts = append(response.Receipts, api.Receipt{TaskID: command.TaskID, CommandID: command.ID, Status: api.Cancelled})
		}
		return response
	})
	receipts := harness.RunJSON[api.Receipts](c, 0, "cancel", run.ID).Tasks
	assert.Equal(t, "receipts", len(receipts), 1)
	assert.Equal(t, "the task", receipts[0].TaskID, run.WorkingID)
}
