package product

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/proc"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAFrozenSupervisorIsNamedAndEndedByForce(t *testing.T) {
	t.Parallel()
	c := private(t)
	run := c.StartBusyRun(model)
	engine, guard, supervisor := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, supervisor, syscall.SIGSTOP)
	impatient := c.Retimed(harness.Durations{"IPC.Silence": 3 * time.Second})
	unsent := model.Script(kit.Say("never"))
	var callers sync.WaitGroup
	for _, args := range [][]string{{"--prompt", unsent.Prompt}, {"doctor"}, {"models"}, {"clean"}, {"shutdown"}, {"recover"}} {
		callers.Go(func() {
			out := impatient.Try(args...)
			if out.Code == 0 || !strings.Contains(out.Stdout+out.Stderr, "frozen") || !strings.Contains(out.Stdout+out.Stderr, "shutdown --force") {
				t.Errorf("%v: %+v", args, out)
			}
		})
	}
	callers.Wait()
	stopped := harness.RunJSON[api.Stopped](impatient, 0, "shutdown", "--force")
	assert.Equal(t, "the shutdown", []any{stopped.Frozen, stopped.Cancelled + stopped.Orphaned}, []any{true, 2})
	harness.AwaitExit(t, engine, guard, supervisor, run.SleepPID)
	listing := harness.RunJSON[api.Listing](c, 0, "list")
	assert.Equal(t, "tasks, and calls of the refused start", []int{listing.Summary.TotalRecent + listing.Summary.Attention, unsent.Calls()}, []int{2, 0})
}

func TestDiscardGivesUpOnAFrozenSupervisor(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo()
	run := runInCopies(c, "echo >1")
	_, _, supervisor := c.PIDsBehind(c.StartBusyRun(model).WorkingID)
	harness.Signal(t, supervisor, syscall.SIGSTOP)
	defer harness.Signal(t, supervisor, syscall.SIGCONT)
	const removalLimit = time.Minute
	impatient := c.Retimed(harness.Durations{"IPC.Silence": time.Second, "Runner.Git": removalLimit})
	began := time.Now()
	out := impatient.Try("discard", api.TaskID(run, 1))
	assert.Equal(t, "it waited as long as for a removal", time.Since(began) >= removalLimit, false)
	assert.Contains(t, out.Stdout+out.Stderr, "pending")
}

func TestASupervisorThatStaysOutOfReachIsKilled(t *testing.T) {
	t.Parallel()
	c := private(t).Retimed(harness.Durations{"Supervisor.HomeCheck": time.Hour, "Caller.ForcedShutdown": time.Second})
	run := c.StartBusyRun(model)
	engine, guard, supervisor := c.PIDsBehind(run.WorkingID)
	assert.NoError(t, os.Remove(ipc.Address(home.Dir(c.Home.State()))))
	assert.Contains(t, c.Run(0, "shutdown", "--force").Stdout, "ended by force", "orphaned: 2", "de-run recover")
	harness.AwaitExit(t, engine, guard, supervisor, run.SleepPID)
}

func TestASocketThatWasRemovedComesBack(t *testing.T) {
	t.Parallel()
	c := private(t)
	run := c.StartBusyRun(model)
	assert.NoError(t, os.Remove(ipc.Address(home.Dir(c.Home.State()))))
	assert.Equal(t, "cancel", c.Receipt(0, "cancel", run.WorkingID).Status, api.Cancelled)
}

func TestWorkStopsWhenItsStateIsDeleted(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(c harness.Caller){
		"the database": func(c harness.Caller) { assert.NoError(c.T, os.Remove(home.Dir(c.Home.State()).Database())) },
		"the folder, and a new one is used at once": func(c harness.Caller) {
			assert.NoError(c.T, os.Rename(c.Home.State(), c.Home.State()+".old"))
			c.RunToEnd(api.OK, model.Script(kit.Say("afresh")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := private(t)
			run := c.StartBusyRun(model)
			engine, guard, supervisor := c.PIDsBehind(run.WorkingID)
			lose(c)
			harness.AwaitExit(t, engine, guard, supervisor, run.SleepPID)
			assert.Equal(t, "calls of the queued task", run.Queued.Calls(), 0)
		})
	}
	t.Run("the folder, before a forced shutdown", func(t *testing.T) {
		t.Parallel()
		c := private(t)
		run := c.StartBusyRun(model)
		_, _, supervisor := c.PIDsBehind(run.WorkingID)
		// Stopped, it cannot notice before the shutdown looks for it.
		harness.Signal(t, supervisor, syscall.SIGSTOP)
		assert.NoError(t, os.RemoveAll(c.Home.State()))
		assert.Equal(t, "was running", harness.RunJSON[api.Stopped](c, 0, "shutdown", "--force").WasRunning, true)
		assert.Equal(t, "left running", []bool{harness.Alive(supervisor), harness.Alive(run.SleepPID)}, []bool{false, false})
	})
}

func TestAFrozenEngineOrGuardIsNamedAndEnded(t *testing.T) {
	t.Parallel()
	c := private(t).Retimed(harness.Durations{"Engine.HealthCall": 3 * time.Second, "Engine.Unreachable": time.Hour, "Proc.Guard": 5 * time.Second, "Supervisor.StopGrace": time.Millisecond})
	run := c.StartBusyRun(model)
	engine, guard, _ := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, engine, syscall.SIGSTOP)
	assert.Contains(t, c.Run(1, "doctor").Stdout, fmt.Sprint("pid ", engine, " runs but does not answer"))
	assert.Contains(t, c.Run(2, "models").Stderr, "does not answer")
	harness.Signal(t, guard, syscall.SIGSTOP)
	c.Run(0, "shutdown", "--force")
	harness.AwaitExit(t, engine, guard, run.SleepPID)
}

func TestASendThatNoSupervisorTookSaysSo(t *testing.T) {
	t.Parallel()
	c := private(t)
	script := model.Script(kit.Say("one"), kit.Say("two"))
	id := c.RunToEnd(api.OK, script).TaskID
	c.Run(0, "shutdown")
	// A supervisor that is exiting holds the lock, and no longer listens.
	exiting := flock.New(home.Dir(c.Home.State()).Lock())
	assert.NoError(t, exiting.Lock())
	for _, limit := range []string{"Caller.Confirm", "IPC.Connect"} {
		receipt := c.Retimed(harness.Durations{limit: 200 * time.Millisecond}).Receipt(1, "send", id, "more")
		assert.Contains(t, receipt.Error+receipt.ErrorHint, "was not sent", "send it again")
	}
	assert.NoError(t, exiting.Unlock())
	assert.Equal(t, "rounds after sending it again", len(c.Task(0, "send", id, "more", "--wait").History), 2)
}

func TestAForcedShutdownOutwaitsASupervisorThatIsExiting(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.RunToEnd(api.OK, model.Script(kit.Say("done")))
	c.Run(0, "shutdown")
	const connectLimit = 50 * time.Millisecond
	c = c.Retimed(harness.Durations{"IPC.Connect": connectLimit, "Caller.ForcedShutdown": harness.WaitLimit})
	exiting := flock.New(home.Dir(c.Home.State()).Lock())
	assert.NoError(t, exiting.Lock())
	time.AfterFunc(40*connectLimit, func() { _ = exiting.Unlock() }) // the exit, which takes as long as many calls wait
	assert.Equal(t, "called frozen", harness.RunJSON[api.Stopped](c, 0, "shutdown", "--force").Frozen, false)
}

func TestAFifthEnvironmentWaitsWithACauseAndNestedTasksDoNot(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn).WithEnv("DE_RUN_MAX_DEPTH=2", "DE_RUN_MEMORY=2400M").Retimed(harness.Durations{"Pool.LookupRoom": 100 * time.Millisecond})
	gate := make(chan struct{})
	var parents []string
	var scripts []*kit.Script
	for i := range 4 {
		child := c.Write(fmt.Sprint("child", i), model.Script(kit.Say("from the child")).Prompt)
		nested := kit.Bash(fmt.Sprintf("%q --prompt-file %q --wait", c.Program, child))
		nested.Gate = gate
		scripts = append(scripts, model.Script(nested, kit.Say("done")))
		parents = append(parents, c.WithEnv(fmt.Sprint("CALLER=", i)).Start(scripts[i]))
		harness.AwaitCalls(t, scripts[i], 1)
	}
	fifth := c.Start(model.Script(kit.Say("at last")))
	waiting := c.Await(fifth, harness.BlockedBy("memory"))
	assert.Equal(t, "the fifth", waiting.Status, api.Queued)
	assert.Contains(t, waiting.Blocked.Message, "2400 MB", "DE_RUN_MEMORY")
	larger := c.WithEnv("DE_RUN_MEMORY=64G").Snapshot(0, "--prompt", model.Script(kit.Say("done")).Prompt)
	assert.Contains(t, fmt.Sprint(larger.Warnings), "has a budget of 2400 MB")
	assert.Contains(t, c.Run(2, "models").Stderr+c.Run(1, "doctor").Stdout, "every engine is busy")
	close(gate)
	c.Run(0, append([]string{"wait", fifth, larger.RunID}, parents...)...)
	for _, script := range scripts {
		assert.Contains(t, script.Requests()[1].Last("tool"), "from the child")
	}
}

// withHeldGit returns a caller whose git waits until release is called, and a function that waits for it to be held.
func withHeldGit(c harness.Caller) (held harness.Caller, awaitHeld, release func()) {
	git, err := exec.LookPath("git")
	assert.NoError(c.T, err)
	dir := c.T.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n: >%[1]s/held\nuntil [ -e %[1]s/go ]; do sleep 0.05; done\nexec %[2]s \"$@\"\n", dir, git)
	assert.NoError(c.T, kit.WriteProgram(filepath.Join(dir, "git"), script))
	release = func() { c.Write(filepath.Join(dir, "go"), "") }
	c.T.Cleanup(release)
	awaitHeld = func() {
		harness.Eventually(c.T, "git to be held", func() bool { return c.Exists(filepath.Join(dir, "held")) })
	}
	return c.WithEnv("PATH=" + dir + ":" + api.Env(c.Env).Get("PATH")), awaitHeld, release
}

func TestMCPStartReturnsBeforeASlowCopyIsMade(t *testing.T) {
	t.Parallel()
	c, _, release := withHeldGit(private(t).InNewRepo("a.txt", "the caller's").Retimed(harness.Durations{"Supervisor.CopyWait": time.Millisecond}))
	script := model.Script(kit.Bash("cat a.txt"), kit.Say("done"))
	started := overMCP(c).startTasks(toolArgs{"prompt": script.Prompt, "worktree": true})
	assert.Contains(t, started.shown, "still being made")
	release()
	c.AwaitEnd(api.OK, started.Tasks[0].TaskID)
	assert.Contains(t, script.Requests()[1].Last("tool"), "the caller's")
}

func TestACopyThatACrashCutShortIsNeverUsed(t *testing.T) {
	t.Parallel()
	c, awaitHeld, release := withHeldGit(private(t).InNewRepo("a.txt", "a").Retimed(harness.Durations{"Supervisor.CopyWait": time.Millisecond}))
	script := model.Script(kit.Say("never"))
	id := overMCP(c).startTasks(toolArgs{"prompt": script.Prompt, "worktree": true}).Tasks[0].TaskID
	awaitHeld()
	supervisors, err := proc.FindSupervisors(c.Home.State())
	assert.NoError(t, err)
	supervisors[0].Kill()
	harness.AwaitExit(t, supervisors[0].PID)
	release()
	c.Try("recover")
	assert.Contains(t, string(c.AwaitEnd(api.Failed, id).Error), "never finished")
	assert.Equal(t, "calls", script.Calls(), 0)
}

func TestAnMCPStartThatIsGivenUpAndRepeatedRunsOnce(t *testing.T) {
	t.Parallel()
	// The call must still be open when it is given up, however slowly the engine starts.
	h := overMCP(private(t).Retimed(harness.Durations{"Caller.MCPCall": harness.WaitLimit}))
	gate := make(chan struct{})
	script := model.Script(kit.Reply{Gate: gate, Text: "once"}, kit.Say("on purpose"))
	task := toolArgs{"prompt": script.Prompt}
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		_, _ = h.session.CallTool(ctx, &mcp.CallToolParams{Name: "start", Arguments: toolArgs{"tasks": []toolArgs{task}, "wait": true}})
	}()
	harness.AwaitCalls(t, script, 1)
	giveUp()
	h.awaitCancellation()
	repeated := h.startTasks(task)
	close(gate)
	assert.Equal(t, "the repeat's answer", h.await(false, repeated.RunID).Tasks[0].Answer, "once")
	assert.Equal(t, "the answer of a start after a reply", h.await(false, h.startTasks(task).RunID).Tasks[0].Answer, "on purpose")
	assert.Equal(t, "replies to the cancelled call", len(h.connectionTap.refused), 0)
}

func TestEveryMCPToolEndsInTimeWhenTheSupervisorIsFrozen(t *testing.T) {
	t.Parallel()
	c := private(t)
	run := c.StartBusyRun(model)
	_, _, supervisor := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, supervisor, syscall.SIGSTOP)
	defer harness.Signal(t, supervisor, syscall.SIGCONT)
	h := overMCP(c.Retimed(harness.Durations{"Caller.MCPCall": time.Second, "IPC.Silence": time.Hour, "Caller.Confirm": time.Hour}))
	assert.Equal(t, "start", h.callTool(true, "start", toolArgs{"tasks": []toolArgs{{"prompt": "x"}}}).ErrorKind, api.KindTimeout)
	assert.Equal(t, "recover", h.callTool(true, "recover", toolArgs{}).ErrorKind, api.KindTimeout)
	assert.Equal(t, "answer", h.callTool(true, "answer", toolArgs{"id": run.WorkingID, "deny": true}).Status, api.Pending)
}
