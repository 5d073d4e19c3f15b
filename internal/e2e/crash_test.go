package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// working starts a run of two tasks with one slot: the first is in a long command, and the second is queued.
func working(c caller) (s api.Snapshot, first, second *kit.Script, sleep int) {
	command, pid := sleeper(c.t)
	first, second = model.Script(kit.Bash(command), kit.Say("continued")), model.Script(kit.Say("second"))
	s = c.snapshot(0, "--prompt", first.Prompt, "--prompt", second.Prompt, "--max-parallel", "1")
	return s, first, second, pid()
}

func TestAKilledSupervisorLeavesNothingAndIsRecovered(t *testing.T) {
	t.Parallel()
	c := private(t, kit.DevEco)
	// Like npm's launcher it stays the engine's parent, and like DevEco nothing in it heeds SIGTERM.
	wrapper := filepath.Join(c.Dir, "npm-deveco")
	assert.NoError(t, kit.WriteProgram(wrapper, fmt.Sprintf("#!/bin/sh\ntrap '' TERM\n%q \"$@\"\nexit\n", c.Command())))
	c = c.with("DE_RUN_ENGINE=" + wrapper)
	s, first, second, sleep := working(c)
	id := s.Tasks[0].TaskID
	launcher, guard, supervisor := c.family(id)
	engine := sleep
	for parentOf(t, engine) != launcher {
		engine = parentOf(t, engine)
	}

	signal(t, supervisor, os.Kill)
	gone(t, sleep, engine, launcher, guard)
	snapshot := hasShape(t, parsed[json.RawMessage](c, 1, "wait", s.RunID), snapshotShape)
	hasShape(t, element(t, snapshot["tasks"], 0), "session_id:string status:string error:string error_hint:string completed:bool")
	assert.Equal(t, "worker_alive", string(snapshot["worker_alive"]), "false")
	assert.Equal(t, "attention", parsed[api.Listing](c, 0, "list").Summary, api.ListSummary{Attention: 2})
	for _, args := range [][]string{{"send", id, "x"}, {"cancel", id}} {
		receipt := c.receipt(2, args...)
		assert.Equal(t, "status", receipt.Status, api.Orphaned)
		contains(t, receipt.ErrorHint, "de-run recover")
	}
	contains(t, c.run(1, "doctor").stdout, "de-run recover")
	assert.Equal(t, "calls for the queued task before recovery", second.Calls(), 0)

	task := c.task(0, "recover")
	assert.Equal(t, "the open round", statuses(task.History), []api.Status{api.Failed})
	failedWith(t, task, api.KindCrash)
	assert.Equal(t, "the queued task", c.ends(api.OK, s.Tasks[1].TaskID).Answer, "second")
	assert.Equal(t, "calls on the first prompt", first.Calls(), 1)
	assert.Equal(t, "answer", c.task(0, "send", id, "continue", "--wait").Answer, "continued")
	contains(t, c.run(0, "recover").stdout, "nothing to recover")
}

func TestRecoveryFindsAnAnswerAndEndsWhatNoGuardCould(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	gate := make(chan struct{})
	done := filepath.Join(t.TempDir(), "next-round")
	answered := model.Script(kit.Reply{Text: "finished unseen", Gate: gate})
	answeredID := c.start(answered)
	called(t, answered, 1)
	c.run(0, "send", answeredID, model.Script(kit.Bash("touch "+done), kit.Say("follow-up")).Prompt, "--queue")
	s, _, _, sleep := working(c)
	engine, guard, supervisor := c.family(answeredID)

	// As with a kill of every de-run process: the engine is left to itself, and finishes one of its rounds.
	signal(t, supervisor, syscall.SIGSTOP)
	signal(t, guard, os.Kill)
	signal(t, supervisor, os.Kill)
	close(gate)
	eventually(t, "the engine to store its answer", func() bool { return c.engineHasAnswered() })
	assert.Equal(t, "left running", []bool{alive(engine), alive(sleep)}, []bool{true, true})

	c.run(0, "recover", s.Tasks[0].TaskID)
	assert.Equal(t, "left running", []bool{alive(engine), alive(sleep)}, []bool{false, false})
	assert.Equal(t, "a task that was not named", c.task(0, "status", answeredID).Status, api.Orphaned)
	c.run(0, "recover", answeredID)
	task := c.ends(api.OK, answeredID)
	assert.Equal(t, "the recovered round", []string{string(task.History[0].Status), task.History[0].Answer}, []string{"ok", "finished unseen"})
	assert.Equal(t, "its queued text", c.exists(done), true)
	assert.Equal(t, "calls on its prompt", answered.Calls(), 1)
}

func TestADeadEngineFailsItsRoundAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	for _, victim := range []string{"engine", "guard"} {
		s, _, _, sleep := working(c)
		id := s.Tasks[0].TaskID
		engine, guard, _ := c.family(id)
		signal(t, map[string]int{"engine": engine, "guard": guard}[victim], os.Kill)
		failedWith(t, c.ends(api.Failed, id), api.KindCrash)
		assert.Equal(t, "left running after the death of the "+victim, []bool{alive(engine), alive(sleep)}, []bool{false, false})
		c.ends(api.OK, s.Tasks[1].TaskID)
		assert.Equal(t, "answer", c.task(0, "send", id, "continue", "--wait").Answer, "continued")
	}
}

func TestSIGTERMAndShutdownStopRoundsFirst(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	assert.Equal(t, "with no supervisor", parsed[api.Stopped](c, 0, "shutdown"), api.Stopped{})
	daemonCommand, daemonPID := sleeper(t)
	c.finish(api.OK, model.Script(kit.Bash("nohup "+daemonCommand+" >/dev/null 2>&1 &"), kit.Say("left a daemon")))
	daemon := daemonPID()
	defer signal(t, daemon, os.Kill)

	for _, how := range []string{"signal", "command"} {
		s, _, second, sleep := working(c)
		engine, guard, supervisor := c.family(s.Tasks[0].TaskID)
		contains(t, c.run(2, "shutdown").stderr, "still live: 2", "--force")
		if how == "signal" {
			signal(t, supervisor, syscall.SIGTERM)
			gone(t, supervisor)
		} else {
			assert.Equal(t, "shutdown", parsed[api.Stopped](c, 0, "shutdown", "--force"), api.Stopped{WasRunning: true, Cancelled: 2})
		}
		assert.Equal(t, "left running", []bool{alive(engine), alive(guard), alive(sleep)}, []bool{false, false, false})
		c.ends(api.Cancelled, s.Tasks[0].TaskID)
		assert.Equal(t, "the queued prompt is kept", c.ends(api.Cancelled, s.Tasks[1].TaskID).Pending, []string{second.Prompt})
		c.run(0, "send", s.Tasks[0].TaskID, "continue", "--wait")
		assert.Equal(t, "calls for the cancelled sibling", second.Calls(), 0)
	}
	assert.Equal(t, "what a task detached on purpose is alive", alive(daemon), true)
	contains(t, c.run(0, "doctor").stdout, fmt.Sprint(daemon, " sleep"))
}

func TestAnEngineThatStaysUnreachableIsEnded(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	command, pid := sleeper(t)
	id := c.start(model.Script(kit.Bash(command)))
	sleep, engine := pid(), c.enginePID(id)
	signal(t, engine, syscall.SIGSTOP)
	task := c.ends(api.Failed, id)
	failedWith(t, task, api.KindCrash)
	contains(t, string(task.Error), "stopped answering")
	assert.Equal(t, "left running", []bool{alive(engine), alive(sleep)}, []bool{false, false})
}

// A stopped process sees what a machine that sleeps does: one long gap between two moments.
func TestAStoppedSupervisorConfirmsLateAndItsClockStands(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	c.finish(api.OK, model.Script(kit.Say("warm")))
	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "in time", Gate: gate}, kit.Say("queued"))
	id := c.start(script, "--timeout", "34")
	called(t, script, 1)
	_, _, supervisor := c.family(id)
	signal(t, supervisor, syscall.SIGSTOP)
	receipt := parsed[json.RawMessage](c, 2, "send", id, "later", "--queue")
	signal(t, supervisor, syscall.SIGCONT)
	assert.Equal(t, "status", string(hasShape(t, receipt, "task_id:string status:string command_id:string error:string")["status"]), `"pending"`)
	c.until(id, func(t api.Task) bool { return len(t.Pending) == 1 })
	close(gate)
	assert.Equal(t, "history", statuses(c.ends(api.OK, id).History), []api.Status{api.OK, api.OK})
}
