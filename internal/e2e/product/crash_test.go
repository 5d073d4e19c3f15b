package product

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAKilledSupervisorLeavesNothingAndIsRecovered(t *testing.T) {
	t.Parallel()
	c := private(t)
	// Like npm's launcher it stays the engine's parent, and like DevEco nothing in it heeds SIGTERM.
	c = c.WithEngineWrapper(`trap '' TERM; "$engine" "$@"; exit`)
	run := c.StartBusyRun(model)
	id := run.WorkingID
	launcher, guard, supervisor := c.PIDsBehind(id)
	engine := run.SleepPID
	for harness.ParentOf(t, engine) != launcher {
		engine = harness.ParentOf(t, engine)
	}

	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, run.SleepPID, engine, launcher, guard)
	snapshot := wantShape(t, harness.RunJSON[json.RawMessage](c, 1, "wait", run.ID), snapshotShape)
	wantShape(t, element(t, snapshot["tasks"], 0), "session_id:string status:string error:string error_hint:string completed:bool")
	assert.Equal(t, "worker_alive", string(snapshot["worker_alive"]), "false")
	assert.Equal(t, "attention", harness.RunJSON[api.Listing](c, 0, "list").Summary, api.ListSummary{Attention: 2})
	for _, args := range [][]string{{"send", id, "x"}, {"cancel", id}} {
		receipt := c.Receipt(2, args...)
		assert.Equal(t, "status", receipt.Status, api.Orphaned)
		assert.Contains(t, receipt.ErrorHint, "de-run recover")
	}
	assert.Contains(t, c.Run(1, "doctor").Stdout, "de-run recover")
	assert.Equal(t, "calls for the queued task before recovery", run.Queued.Calls(), 0)

	task := c.Task(0, "recover")
	assert.Equal(t, "the open round", harness.Statuses(task.History), []api.Status{api.Failed})
	harness.FailedWith(t, task, api.KindCrash)
	assert.Equal(t, "the queued task", c.AwaitEnd(api.OK, run.QueuedID).Answer, "second")
	assert.Equal(t, "calls on the first prompt", run.Working.Calls(), 1)
	assert.Equal(t, "answer", c.Task(0, "send", id, "continue", "--wait").Answer, "continued")
	assert.Contains(t, c.Run(0, "recover").Stdout, "nothing to recover")
}

func TestADeadGuardFailsItsRoundAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	c := private(t)
	run := c.StartBusyRun(model)
	engine, guard, _ := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, guard, os.Kill)
	harness.FailedWith(t, c.AwaitEnd(api.Failed, run.WorkingID), api.KindCrash)
	assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(run.SleepPID)}, []bool{false, false})
	c.AwaitEnd(api.OK, run.QueuedID)
	assert.Equal(t, "answer", c.Task(0, "send", run.WorkingID, "continue", "--wait").Answer, "continued")
}

func TestSIGTERMAndShutdownStopRoundsFirst(t *testing.T) {
	t.Parallel()
	c := private(t)
	assert.Equal(t, "with no supervisor", harness.RunJSON[api.Stopped](c, 0, "shutdown"), api.Stopped{})
	daemonCommand, daemonPID := harness.SleepCommand(t)
	c.RunToEnd(api.OK, model.Script(kit.Bash("nohup "+daemonCommand+" >/dev/null 2>&1 &"), kit.Say("left a daemon")))
	daemon := daemonPID()
	defer harness.Signal(t, daemon, os.Kill)

	for _, how := range []string{"signal", "command"} {
		run := c.StartBusyRun(model)
		engine, guard, supervisor := c.PIDsBehind(run.WorkingID)
		assert.Contains(t, c.Run(2, "shutdown").Stderr, "still live: 2", "--force")
		if how == "signal" {
			harness.Signal(t, supervisor, syscall.SIGTERM)
			harness.AwaitExit(t, supervisor)
		} else {
			assert.Equal(t, "shutdown", harness.RunJSON[api.Stopped](c, 0, "shutdown", "--force"), api.Stopped{WasRunning: true, Cancelled: 2})
		}
		assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(guard), harness.Alive(run.SleepPID)}, []bool{false, false, false})
		c.AwaitEnd(api.Cancelled, run.WorkingID)
		assert.Equal(t, "the queued prompt is kept", c.AwaitEnd(api.Cancelled, run.QueuedID).Pending, []string{run.Queued.Prompt})
		c.Run(0, "send", run.WorkingID, "continue", "--wait")
		assert.Equal(t, "calls for the cancelled sibling", run.Queued.Calls(), 0)
	}
	assert.Equal(t, "what a task detached on purpose is alive", harness.Alive(daemon), true)
	assert.Contains(t, c.Run(0, "doctor").Stdout, fmt.Sprint(daemon, " sleep"))
}

func TestAnEngineThatStaysUnreachableIsEnded(t *testing.T) {
	t.Parallel()
	c := private(t).Retimed(harness.Durations{"Engine.Silence": 2 * time.Second, "Engine.Connect": 2 * time.Second, "Engine.Unreachable": 8 * time.Second})
	command, pid := harness.SleepCommand(t)
	id := c.Start(model.Script(kit.Bash(command)))
	sleep := pid()
	engine := c.EnginePID(id)
	harness.Signal(t, engine, syscall.SIGSTOP)
	task := c.AwaitEnd(api.Failed, id)
	harness.FailedWith(t, task, api.KindCrash)
	assert.Contains(t, string(task.Error), "stopped answering")
	assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(sleep)}, []bool{false, false})
}

// A stopped process sees what a machine that sleeps does: one long gap between two moments.
func TestAStoppedSupervisorConfirmsLateAndItsClockStands(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.RunToEnd(api.OK, model.Script(kit.Say("warm")))
	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "in time", Gate: gate}, kit.Say("queued"))
	id := c.Start(script, "--timeout", "34")
	harness.AwaitCalls(t, script, 1)
	_, _, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, syscall.SIGSTOP)
	receipt := harness.RunJSON[json.RawMessage](c, 2, "send", id, "later", "--queue")
	harness.Signal(t, supervisor, syscall.SIGCONT)
	assert.Equal(t, "status", string(wantShape(t, receipt, "task_id:string status:string command_id:string error:string")["status"]), `"pending"`)
	c.Await(id, func(t api.Task) bool { return len(t.Pending) == 1 })
	close(gate)
	assert.Equal(t, "history", harness.Statuses(c.AwaitEnd(api.OK, id).History), []api.Status{api.OK, api.OK})
}
