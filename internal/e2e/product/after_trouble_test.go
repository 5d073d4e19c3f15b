package product

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// chainBelow returns steps that each come after the one before, last first, so that no command reaches them in a helpful order.
func chainBelow(top string, length int) (steps []planStep, script *kit.Script) {
	script = model.Script(kit.Reply{Text: "done", Repeat: true})
	for i := length; i > 1; i-- {
		steps = append(steps, planStep{Name: fmt.Sprint(top, i), Prompt: script.Prompt, After: fmt.Sprint(top, i-1)})
	}
	return append(steps, planStep{Name: top + "1", Prompt: script.Prompt, After: top}), script
}

// followHint runs the retry that a task's hint names.
func followHint(c harness.Caller, failed api.Task) {
	c.T.Helper()
	harness.FailedWith(c.T, failed, api.KindDependency)
	c.Run(0, strings.Fields(*failed.ErrorHint)[1:]...)
}

func killSupervisorOf(c harness.Caller, taskID string) {
	_, _, supervisor := c.PIDsBehind(taskID)
	harness.Signal(c.T, supervisor, syscall.SIGKILL)
	harness.AwaitExit(c.T, supervisor)
}

func TestAFailedParentFailsItsChildrenUnsentAndOneRetryRevivesThem(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("failed")
	steps, children := chainBelow("top", 8)
	before := model.Script(kit.Say("done"))
	run, ids := startPlan(c, append(steps,
		planStep{Name: "top", Prompt: kit.InlinePrompt(kit.Say("done")), After: "before", Check: "test -e fixed", Rounds: 1},
		planStep{Name: "before", Prompt: before.Prompt})...)
	out := c.Run(1, "wait", run).Stdout
	assert.Contains(t, out, "failed (dependency)", "next: de-run retry "+run+"\n")
	assert.Equal(t, "causes in "+out, strings.Count(out, "never sent: it depends on "+ids[8]+", which ended as failed"), 1)
	assert.Equal(t, "the children's requests", children.Calls(), 0)
	assert.Contains(t, c.Run(1, "wait", ids[0], ids[1]).Stdout, "at once: de-run retry "+run+"\n")

	c.Run(1, "retry", ids[0], "--wait")
	c.Write("fixed", "")
	c.Run(0, "retry", run, "--wait")
	assert.Equal(t, "requests", []int{before.Calls(), children.Calls()}, []int{1, 8})
}

func TestRevivingOnlyAParentNamesTheRetryForItsChildren(t *testing.T) {
	t.Parallel()
	for _, revive := range [][]string{{"retry"}, {"send", "--prompt", kit.InlinePrompt(kit.Say("mended"))}} {
		c := shared(t).InNewDir(revive[0])
		steps, children := chainBelow("top", 2)
		run, ids := startPlan(c, append(steps, planStep{Name: "top", Prompt: kit.InlinePrompt(kit.Say("done")), Check: "test -e fixed", Rounds: 1})...)
		laterRun := c.Snapshot(1, "--after", ids[0], "--prompt", children.Prompt, "--wait").RunID
		c.Write("fixed", "")
		assert.Contains(t, c.Run(0, append(revive, ids[2], "--wait")...).Stderr, "stay failed", "de-run retry "+run+" "+laterRun+"\n")
		out := c.Run(0, "retry", run, laterRun, "--wait")
		assert.Equal(t, "warned of children that were revived too", strings.Contains(out.Stderr, "stay failed"), false)
		assert.Equal(t, "the children's requests", children.Calls(), 3)
	}
}

func TestAChildsHintRevivesAllAttemptsOfItsParent(t *testing.T) {
	t.Parallel()
	r := startRace(t, shared(t), 2)
	r.decide("all", "fail")
	child := r.Snapshot(1, "--after", r.runID, "--prompt", kit.InlinePrompt(kit.Say("done")), "--wait").Tasks[0]
	r.decide(2, "pass")
	followHint(r.Caller, child)
	r.Run(0, "wait", child.TaskID)
}

func TestCancellingARunCancelsItsWaitingTasksAndFailsOtherChildren(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("cancelled")
	top := model.Script(kit.Reply{Stall: true}, kit.Say("done"))
	steps, children := chainBelow("top", 20)
	run, ids := startPlan(c, append(steps, planStep{Name: "top", Prompt: top.Prompt})...)
	harness.AwaitCalls(t, top, 1)
	outsider := c.Start(model.Script(kit.Say("done")), "--after", ids[20])
	c.Run(0, "cancel", run)
	for _, task := range c.Snapshot(0, "status", run).Tasks {
		assert.Equal(t, task.TaskID, task.Status, api.Cancelled)
	}
	// A retry of either run would leave the cancelled parent, so the hint names it.
	followHint(c, c.AwaitEnd(api.Failed, outsider))
	c.AwaitEnd(api.OK, outsider)
	assert.Equal(t, "the cancelled children's requests", children.Calls(), 0)
}

func TestAForcedShutdownCancelsAWholePlan(t *testing.T) {
	t.Parallel()
	c := private(t)
	steps, _ := chainBelow("top", 20)
	run, _ := startPlan(c, append(steps, planStep{Name: "top", Prompt: model.Script(kit.Reply{Stall: true}).Prompt})...)
	c.Run(0, "shutdown", "--force")
	for _, task := range c.Snapshot(0, "status", run).Tasks {
		assert.Equal(t, task.TaskID, task.Status, api.Cancelled)
	}
}

func TestAChildOfAParentThatIsGoneSaysSo(t *testing.T) {
	t.Parallel()
	c := private(t)
	parent := c.RunToEnd(api.Failed, model.Script(kit.Say("done")), "--check", "false", "--rounds", "1").TaskID
	elsewhere := c.InNewRepo("a.txt", "a")
	child := elsewhere.RunToEnd(api.Failed, model.Script(), "--after", parent)
	c.Run(0, "clean", "--dir", c.Dir, "--older-than", "0s")
	again := elsewhere.Task(1, "retry", child.TaskID, "--wait")
	harness.FailedWith(t, again, api.KindDependency)
	assert.Contains(t, string(again.Error), parent, "cleaned")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--after", parent).Stderr, "no task")
}

func TestAPlanSurvivesACrashWithNothingRunTwice(t *testing.T) {
	t.Parallel()
	c := private(t)
	first, second, third := model.Script(kit.Say("one")), model.Script(kit.Say("two")), model.Script(kit.Say("three"))
	run, ids := startPlan(c,
		planStep{Name: "first", Prompt: first.Prompt},
		planStep{Name: "second", Prompt: second.Prompt, After: "first", Check: untilExists(c.Path("checking"), c.Path("go"))},
		planStep{Prompt: third.Prompt, After: "second"})
	awaitFile(c, "checking")
	killSupervisorOf(c, ids[1])
	assert.Contains(t, c.Run(1, "wait", run).Stdout, "orphaned (crash) "+ids[2], "de-run recover")

	// A child that is live again, and one below it, wait for the orphan and say so.
	c.Try("recover", ids[2])
	below := c.Start(model.Script(kit.Say("four")), "--after", ids[2])
	assert.Contains(t, c.Run(3, "wait", below).Stdout, "blocked (after)", "next: de-run recover "+ids[1])
	assert.Equal(t, "the orphan in JSON", c.Task(3, "wait", ids[2], "--any").Blocked.Orphan, ids[1])
	assert.Contains(t, overMCP(c).await(false, below).shown, "de-run recover "+ids[1])

	c.Write("go", "")
	c.Try("recover", run)
	c.Run(0, "wait", run, below)
	assert.Equal(t, "requests", []int{first.Calls(), second.Calls(), third.Calls()}, []int{1, 1, 1})
	assert.Equal(t, "answers in the last prompt", strings.Count(firstPromptOf(third), "\ntwo\n"), 1)
}

func TestAWaitForAChildShowsTheAskThatHoldsItUp(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	question := kit.Question("Which database?")
	question.Gate = gate
	top := c.Start(model.Script(question, kit.Say("done")), "--ask")
	middle := c.Start(model.Script(kit.Say("done")), "--after", top)
	last := c.Start(model.Script(kit.Say("done")), "--after", middle)
	c.Run(124, "wait", last, "--timeout", "0")
	close(gate)
	out := c.Run(3, "wait", last).Stdout
	assert.Contains(t, out, "held up by "+top, "Which database?")
	assert.Equal(t, "the command in "+out, regexp.MustCompile(`de-run answer .*`+top).MatchString(out), true)
	c.Run(0, "answer", top, "SQLite")
	assert.Equal(t, "tasks shown", len(c.Snapshot(0, "wait", last).Tasks), 1)
}

func TestAChildsHintRevivesAllOfItsCancelledParentsAtOnce(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("parents")
	work := kit.InlinePrompt(kit.Bash("until test -e go; do sleep 0.05; done"), kit.Reply{Text: "done", Repeat: true})
	for _, item := range []string{"a", "b", "c"} {
		c.Write(item+".item", "")
	}
	parents := c.Snapshot(0, "--name", "many-parents", "--each", "*.item", "--prompt", "{} "+work).RunID
	child := c.Start(model.Script(kit.Say("done")), "--after", "many-parents")
	c.Run(0, "cancel", parents)
	failed := c.AwaitEnd(api.Failed, child)
	c.Write("go", "")
	assert.Contains(t, c.Run(0, "retry", "many-parents").Stdout, "retried: 0; left: 3 cancelled")
	followHint(c, failed)
	c.AwaitEnd(api.OK, child)
}
