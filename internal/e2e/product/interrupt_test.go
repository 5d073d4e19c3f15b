package product

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestCancelOfARunStartsNoneOfItsQueuedTasks(t *testing.T) {
	t.Parallel()
	c := shared(t)
	done := model.Script(kit.Say("done"))
	running := model.Script(kit.Reply{Stall: true})
	queued := model.Script()
	s := c.Snapshot(0, "--prompt", done.Prompt, "--prompt", running.Prompt, "--prompt", queued.Prompt, "--prompt", queued.Prompt, "--max-parallel", "1")
	harness.AwaitCalls(t, running, 1)
	assert.Equal(t, "receipts", len(harness.RunJSON[api.Receipts](c, 0, "cancel", s.RunID).Tasks), 3)
	assert.Equal(t, "summary", c.Snapshot(1, "result", s.RunID).Summary, api.Summary{Total: 4, OK: 1, Done: 4, Parallel: 1})
	assert.Equal(t, "calls for the queued tasks", queued.Calls(), 0)
}

func TestQueuedTextRunsOnlyAfterOK(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	first := model.Script(kit.Reply{Text: "one", Gate: gate})
	second := model.Script(kit.Reply{Status: 400, Text: "no"})
	third := model.Script(kit.Say("three"))
	id := c.Start(first)
	harness.AwaitCalls(t, first, 1)
	c.Run(0, "send", id, second.Prompt, "--queue")
	receipt := c.Receipt(0, "send", id, third.Prompt, "--queue")
	assert.Equal(t, "receipt", []any{receipt.Status, receipt.Interrupted, receipt.Queued}, []any{api.Running, false, 2})
	close(gate)
	task := c.AwaitEnd(api.Failed, id)
	assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.OK, api.Failed})
	assert.Equal(t, "held", task.Pending, []string{third.Prompt})
	assert.Equal(t, "calls on the held text", third.Calls(), 0)

	// Queueing more is the decision to go on, and the receipt says what that releases.
	receipt = c.Receipt(0, "send", id, model.Script(kit.Say("four")).Prompt, "--queue")
	assert.Equal(t, "released", receipt.Released, []string{third.Prompt})
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "four")
}

func TestCtrlCEndsTheWaitAndNotTheTask(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	cmd := c.Command("--prompt", model.Script(kit.Reply{Text: "late", Gate: gate}).Prompt, "--wait")
	stderr, err := cmd.StderrPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	lines := bufio.NewReader(stderr)
	line, err := lines.ReadString('\n')
	assert.NoError(t, err)
	assert.NoError(t, cmd.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(lines)
	assert.NoError(t, err)
	assert.Contains(t, string(rest), "the tasks go on")
	_ = cmd.Wait()
	assert.Equal(t, "exit", cmd.ProcessState.ExitCode(), 130)
	close(gate)
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, strings.Fields(line)[1]).Answer, "late")
}

func TestCtrlCBeforeTheAnswerSaysThatAStartMayTakeEffect(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "a")
	c, awaitHeld, _ := withHeldGit(c)
	cmd := c.Command("--prompt", model.Script(kit.Say("never")).Prompt, "--worktree")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	assert.NoError(t, cmd.Start())
	awaitHeld()
	assert.NoError(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	assert.Equal(t, "exit", cmd.ProcessState.ExitCode(), 130)
	assert.Contains(t, stderr.String(), "may still take effect", "de-run list")
}

func TestAnUnprovenStopSendsNothing(t *testing.T) {
	t.Parallel()
	c := private(t).WithFaultyProxy().Retimed(harness.Durations{"Engine.StopProof": 8 * time.Second})
	command, pid := harness.SleepCommand(t)
	gate := make(chan struct{})
	neighbour := model.Script(kit.Reply{Text: "unharmed", Gate: gate})
	next := model.Script(kit.Say("next"))
	id := c.Start(model.Script(kit.Bash(command)))
	neighbourID := c.Start(neighbour)
	sleep := pid()
	harness.AwaitCalls(t, neighbour, 1)
	c.SetProxyFault("refuse-abort", true)

	sent := make(chan harness.Output)
	go func() { sent <- c.Try("send", id, next.Prompt, "--json") }()
	c.Await(id, func(t api.Task) bool { return t.Status == api.Interrupting })
	snapshot := wantShape(t, harness.RunJSON[json.RawMessage](c, 0, "status", id), snapshotShape)
	wantShape(t, element(t, snapshot["pending_commands"], 0), "id:string task_id:string kind:string state:string response:null")
	out := <-sent
	assert.Equal(t, "exit of send", out.Code, 2)
	assert.Contains(t, out.Stdout, "waits in `pending`", "did not confirm the stop")
	assert.Contains(t, c.Run(2, "send", id, "more").Stdout, "your text was not sent")
	assert.Equal(t, "pending", c.AwaitEnd(api.Orphaned, id).Pending, []string{next.Prompt})
	assert.Equal(t, "calls on the new prompt", next.Calls(), 0)
	harness.FailedWith(t, c.RunToEnd(api.Failed, next, "--session", *c.Task(0, "status", id).SessionID), api.KindSession)

	// The engine retires, and its end is the proof.
	c.SetProxyFault("refuse-abort", false)
	close(gate)
	assert.Equal(t, "the neighbour", c.AwaitEnd(api.OK, neighbourID).Answer, "unharmed")
	harness.FailedWith(t, c.Task(0, "recover", id), api.KindCrash)
	assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
	assert.Equal(t, "answer", c.Task(0, "send", id, next.Prompt, "--wait").Answer, "next")
}

func TestCancelEndsACommandThatItHearsOfOnlyAfterTheAbort(t *testing.T) {
	t.Parallel()
	c := private(t).WithFaultyProxy().Retimed(harness.Durations{"Engine.Silence": time.Hour, "Engine.Poll": time.Hour})
	command, pid := harness.SleepCommand(t)
	gate := make(chan struct{})
	// The abort ends the shell, but not the process group that timeout has made. Nothing that is left shows the command.
	unheard := kit.Bash("sh " + c.Write("script", "timeout 300 "+command+"; true") + "; true")
	unheard.Gate = gate
	script := model.Script(kit.Bash("true"), unheard)
	id := c.Start(script)
	harness.AwaitCalls(t, script, 2)
	harness.Eventually(t, "the first call to be heard of", func() bool { return strings.Contains(c.Run(0, "log", id).Stdout, "bash") })
	c.SetProxyFault("freeze-stream", true)
	close(gate)
	sleep := pid()
	c.Run(0, "cancel", id)
	assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
}
