package product

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

var (
	badGateway = httpError(502, "Bad gateway", "")
	badRequest = httpError(400, "Bad request", "")
	quotaSpent = kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 3600}
)

// withShortPauses has two models of one provider that no rate is known of: mock/m, the default, and mock/alt.
func withShortPauses(t *testing.T) harness.Caller {
	t.Helper()
	return suite.Private(t, suite.StandIn).Retimed(harness.Durations{"Task.FirstRetryPause": 10 * time.Millisecond})
}

func modelsCalled(script *kit.Script) string {
	var models []string
	for _, request := range script.Requests() {
		models = append(models, request.Model)
	}
	return strings.Join(models, " ")
}

func TestOnlyAPassingFailureIsRetried(t *testing.T) {
	t.Parallel()
	c := withShortPauses(t)
	for _, failure := range []kit.Reply{badGateway, overloadFrame, {Text: "half a", Finish: "cut"}} {
		script := model.Script(kit.Bash("echo once"), failure, kit.Say("whole"))
		task := c.RunToEnd(api.OK, script)
		assert.Equal(t, "answer and rounds", []any{task.Answer, len(task.History)}, []any{"whole", 2})
		assert.Lacks(t, script.Requests()[2].Last("user"), script.Prompt)
	}
	for calls, flags := range map[int][]string{4: nil, 2: {"--retries", "1"}, 1: {"--retries", "0"}} {
		script := model.Script(slices.Repeat([]kit.Reply{badGateway}, 9)...)
		harness.FailedWith(t, c.RunToEnd(api.Failed, script, flags...), api.KindProvider)
		assert.Equal(t, "calls", script.Calls(), calls)
	}
	lasting := model.Script(badRequest)
	c.RunToEnd(api.Failed, lasting, "--fallback-model", "mock/alt")
	assert.Equal(t, "calls after a lasting failure", lasting.Calls(), 1)

	step := kit.Bash("true")
	harness.FailedWith(t, c.RunToEnd(api.Incomplete, model.Script(step, step, badGateway, step, kit.Say("done")), "--max-steps", "2"), api.KindBudget)
}

func TestAPauseIsShownAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn).Retimed(harness.Durations{"Task.FirstRetryPause": time.Hour})
	script := model.Script(badGateway, kit.Say("done"))
	id := c.Start(script)
	task := c.Await(id, harness.BlockedBy("retry"))
	assert.Contains(t, task.Blocked.Message, "retry 1 of 3", "Bad gateway")
	assert.Equal(t, "status", task.Status, api.Queued)
	c.Run(0, "cancel", id)
	assert.Equal(t, "answer", c.Task(0, "retry", id, "--wait").Answer, "done")
}

func TestFallbacksTakeOverInOrder(t *testing.T) {
	t.Parallel()
	c := withShortPauses(t)
	script := model.Script(kit.Reply{Status: 401, Text: "bad key"}, badGateway, badGateway, kit.Say("done"), kit.Say("more"))
	task := c.RunToEnd(api.OK, script, "--retries", "1", "--fallback-model", "mock/alt", "--fallback-model", "mock/gpt-3.5")
	assert.Equal(t, "model", *task.Model+" "+*task.ModelSource, "mock/gpt-3.5 fallback")
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "mock/gpt-3.5", "Bad gateway")
	c.Run(0, "send", task.TaskID, "more", "--wait")
	assert.Equal(t, "models called", modelsCalled(script), "m alt alt gpt-3.5 m")

	never := model.Script()
	assert.Contains(t, c.Run(2, "--prompt", never.Prompt, "--fallback-model", "alt").Stderr, "provider/model")
	task = c.RunToEnd(api.Failed, never, "--fallback-model", "mock/atl")
	harness.FailedWith(t, task, api.KindModel)
	assert.Contains(t, string(task.Error), "mock/atl", "mock/alt?")
	assert.Equal(t, "calls", never.Calls(), 0)
}

func TestABatchThatOnlyANewStartCanMendIsNotToldToRetry(t *testing.T) {
	t.Parallel()
	c := shared(t)
	for _, count := range []int{2, 6} {
		prompts := slices.Repeat([]string{"--prompt", model.Script().Prompt}, count)
		out := c.Run(1, append(prompts, "--fallback-model", "mock/atl", "--wait")...).Stdout
		assert.Contains(t, out, "next: de-run models")
		assert.Lacks(t, out, "de-run retry")
	}
}

func TestHeldTextIsTheCallersAndNotARetrysPrompt(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn).Retimed(harness.Durations{"Task.FirstRetryPause": time.Hour})
	id := c.Start(model.Script(badGateway))
	c.Await(id, harness.BlockedBy("retry"))
	c.Run(0, "send", id, "then tidy up", "--queue")
	c.Run(0, "shutdown", "--force")
	assert.Contains(t, c.Run(1, "wait", id).Stdout, "held, not sent (1): then tidy up")
}

func TestASpentQuotaFailsTheQueueUnsentAndOneRetryFinishesIt(t *testing.T) {
	t.Parallel()
	c := withShortPauses(t)
	spend, finish := make(chan struct{}), make(chan struct{})
	gatedQuota := quotaSpent
	gatedQuota.Gate = spend
	first := model.Script(gatedQuota, kit.Say("first"))
	// This task is on another model, and holds the only slot of a run whose other task waits for the spent one.
	otherModel := model.Script(kit.Reply{Text: "other", Gate: finish})
	behind, queued, withFallback, otherLogin := says("behind"), says("queued"), says("fell back"), says("other login")
	run := c.Snapshot(0, "--prompt", first.Prompt, "--prompt", queued.Prompt, "--max-parallel", "1")
	busy := c.Snapshot(0, "--prompt", otherModel.Prompt, "--model", "mock/alt", "--prompt", behind.Prompt, "--model", "mock/m", "--max-parallel", "1")
	blocker := func() string { return model.Script(kit.Reply{Text: "other", Gate: finish}).Prompt }
	fallsBack := c.Snapshot(0, "--prompt", blocker(), "--model", "mock/alt", "--prompt", withFallback.Prompt, "--model", "mock/m",
		"--fallback-model", "mock/gpt-3.5", "--max-parallel", "1")
	elsewhere := c.WithEnv("ANOTHER_API_KEY=theirs").Snapshot(0, "--prompt", blocker(), "--model", "mock/alt",
		"--prompt", otherLogin.Prompt, "--model", "mock/m", "--max-parallel", "1")
	close(spend)

	assert.Contains(t, c.Run(1, "wait", run.RunID).Stdout, "(quota)", "mock/m is used up until", "de-run retry "+run.RunID+" --model M")
	for id, script := range map[string]*kit.Script{run.Tasks[1].TaskID: queued, busy.Tasks[1].TaskID: behind} {
		task := c.AwaitEnd(api.Failed, id)
		harness.FailedWith(t, task, api.KindQuota)
		assert.Equal(t, "calls and the kept prompt", []any{script.Calls(), task.Pending}, []any{0, []string{script.Prompt}})
	}
	close(finish)
	c.Run(0, "wait", fallsBack.RunID, elsewhere.RunID)
	assert.Equal(t, "models of the others", []string{modelsCalled(withFallback), modelsCalled(otherLogin)}, []string{"gpt-3.5", "m"})

	assert.Contains(t, c.Run(0, "retry", run.RunID, "--model", "mock/alt", "--wait").Stdout, "first", "queued")
	assert.Equal(t, "models called", []string{modelsCalled(first), modelsCalled(queued)}, []string{"m alt", "alt"})
	assert.Contains(t, queued.Requests()[0].Last("user"), queued.Prompt)
	assert.Equal(t, "a later retry on the spent model", c.Task(0, "retry", busy.Tasks[1].TaskID, "--wait").Answer, "behind")
}

func TestRetryOfARunLeavesAndCountsWhatWasStoppedOnPurpose(t *testing.T) {
	t.Parallel()
	c := shared(t)
	step := kit.Bash("true")
	gate := make(chan struct{})
	failed := model.Script(kit.Reply{Status: 400, Text: "no"}, kit.Reply{Text: "mended", Gate: gate})
	stalled := model.Script(kit.Reply{Stall: true})
	overBudget := model.Script(step, step, kit.Reply{Stall: true})
	run := c.Snapshot(0, "--prompt", says("fine").Prompt, "--prompt", failed.Prompt, "--prompt", stalled.Prompt, "--prompt", overBudget.Prompt, "--max-steps", "1")
	harness.AwaitCalls(t, stalled, 1)
	c.Run(0, "cancel", run.Tasks[2].TaskID)
	c.Run(1, "wait", run.RunID)

	retried := harness.RunJSON[api.Retried](c, 0, "retry", run.RunID)
	assert.Equal(t, "retried", []any{len(retried.Tasks), retried.Tasks[0].TaskID}, []any{1, run.Tasks[1].TaskID})
	assert.Equal(t, "left", retried.Left, map[api.LeftReason]int{api.LeftOK: 1, api.LeftCancelled: 1, api.LeftBudget: 1})
	again := c.Run(0, "retry", run.RunID, "--max-steps", "9")
	assert.Contains(t, again.Stdout, "retried: 0; left: 1 ok, 1 still live, 1 cancelled, 1 stopped by a budget", "de-run wait "+run.RunID)
	assert.Contains(t, again.Stderr, "only the tasks that were retried")
	close(gate)
	assert.Contains(t, c.Run(1, "retry", run.RunID, "--wait").Stdout, "mended")
	assert.Equal(t, "calls", failed.Calls(), 2)
}

func TestRetryMakesNoFalseOK(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	claims := model.Script(kit.Reply{Text: "all done", Repeat: true})
	id := c.RunToEnd(api.Failed, claims, "--check", "test -f made", "--rounds", "1").TaskID
	harness.FailedWith(t, c.Task(1, "retry", id, "--wait"), api.KindCheck)
	assert.Contains(t, claims.Requests()[1].Last("user"), "test -f made")
	task := c.Task(0, "retry", id, "--check", "test -f a.txt", "--wait")
	assert.Equal(t, "with a check that passes", []any{task.Answer, task.Check.Command, claims.Calls()}, []any{"all done", "test -f a.txt", 2})

	script := says("set up")
	id = c.RunToEnd(api.Failed, script, "--worktree", "--setup", `test -f "$DE_RUN_SOURCE/ready"`).TaskID
	harness.FailedWith(t, c.Task(1, "retry", id, "--wait"), api.KindWorkspace)
	assert.Equal(t, "calls", script.Calls(), 0)
	c.Write("ready", "")
	assert.Equal(t, "answer", c.Task(0, "retry", id, "--wait").Answer, "set up")
}

func TestSendAndRetryChangeTheTaskFromThenOn(t *testing.T) {
	t.Parallel()
	c := shared(t)
	step := kit.Bash("true")
	script := model.Script(kit.Say("one"), kit.Say("two"), kit.Say("three"), step, step, kit.Reply{Stall: true})
	id := c.RunToEnd(api.OK, script).TaskID
	for _, bad := range [][]string{{"--model", "alt"}, {"--rounds", "2"}, {"--round-timeout", "0"}, {"--max-steps", "-1"}, {"--check", " "}} {
		c.Run(2, append([]string{"send", id, "text"}, bad...)...)
		c.Run(2, append([]string{"retry", id}, bad...)...)
	}
	task := c.Task(1, "send", id, "again", "--model", "mock/alt", "--check", "false", "--rounds", "2", "--max-steps", "1", "--wait")
	harness.FailedWith(t, task, api.KindCheck)
	assert.Equal(t, "models called", modelsCalled(script), "m alt alt")
	harness.FailedWith(t, c.Task(1, "send", id, "again", "--wait"), api.KindBudget)
	task = c.Task(1, "send", id, model.Script(kit.Reply{Stall: true}).Prompt, "--round-timeout", "1", "--wait", "--timeout", "60")
	assert.Equal(t, "status", task.Status, api.Timeout)

	h := overMCP(c)
	id = c.RunToEnd(api.Failed, model.Script(kit.Reply{Status: 400, Text: "no"}, kit.Say("mended"), kit.Say("more"))).TaskID
	h.callTool(true, "retry", toolArgs{"ids": []string{id}, "rounds": 2})
	h.callTool(false, "retry", toolArgs{"ids": []string{id}, "model": "mock/alt", "check": "true"})
	task = c.AwaitEnd(api.OK, id)
	assert.Equal(t, "retried over MCP", []string{*task.Model, task.Check.Command}, []string{"mock/alt", "true"})
	h.callTool(false, "send", toolArgs{"id": id, "prompt": "more", "model": "mock/m"})
	assert.Equal(t, "sent over MCP", *c.AwaitEnd(api.OK, id).Model, "mock/m")
}

func TestWhatTheCallerEditsBeforeARetryIsNotTheTasksWork(t *testing.T) {
	t.Parallel()
	c := withShortPauses(t).InNewRepo("a.txt", "a\n")
	undoLeavesCallersFile := func(id, callersFile string) {
		t.Helper()
		c.Write(callersFile, "the caller's own")
		c.Run(0, "retry", id, "--model", "mock/alt", "--wait")
		c.Run(0, "undo", id)
		assert.Equal(t, "the files of the caller and of the task", []bool{c.Exists(callersFile), c.Exists("work")}, []bool{true, false})
	}
	works := func() *kit.Script { return model.Script(kit.Bash("echo >work"), kit.Say("done")) }
	undoLeavesCallersFile(c.RunToEnd(api.Failed, works(), "--check", "test -f mended", "--rounds", "1").TaskID, "mended")

	// The second task names no model, so it learns that its own is spent only once its session is ready.
	tasks := fmt.Sprintf(`[{"prompt": %q, "model": "mock/m"}, {"prompt": %q}]`, model.Script(quotaSpent).Prompt, works().Prompt)
	unsent := c.WithStdin(tasks).Snapshot(1, "--tasks", "-", "--max-parallel", "1", "--wait").Tasks[1]
	assert.Equal(t, "kind and round", []any{*unsent.ErrorKind, unsent.Round}, []any{api.KindQuota, 0})
	undoLeavesCallersFile(unsent.TaskID, "notes")
}
