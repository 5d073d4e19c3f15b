package product

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

const writtenCall = "<tool_call>read<arg_key>filePath</arg_key><arg_value>a.go</arg_value></tool_call>"

func TestAReplyThatIsNoAnswerIsAskedOnceToGoOn(t *testing.T) {
	t.Parallel()
	c := shared(t)
	for _, text := range []string{"I will look." + writtenCall, "<think>What now?</think>", `{"name": "bash", "arguments": {}}`} {
		stuck := model.Script(kit.Reply{Text: text, Repeat: true})
		task := c.RunToEnd(api.Incomplete, stuck, "--check", "true")
		harness.FailedWith(t, task, api.KindNoAnswer)
		assert.Equal(t, "calls and check", []any{stuck.Calls(), task.Check == nil}, []any{2, true})
		assert.Contains(t, stuck.Requests()[1].Last("user"), "Go on with the task")
	}
	quote := "It writes:\n```\n" + writtenCall + "\n```"
	assert.Equal(t, "answer", c.RunToEnd(api.OK, model.Script(kit.Say(writtenCall), kit.Say(quote))).Answer, quote)
	c.RunToEnd(api.OK, model.Script(kit.Say(`{"name": "bash", "arguments": {}}`)), "--schema", c.Write(t.TempDir()+"/schema.json", `{"type": "object"}`))
	fencedCall := "```json\n" + `{"name": "bash", "arguments": {}}` + "\n```"
	c.RunToEnd(api.Incomplete, model.Script(kit.Reply{Text: fencedCall, Repeat: true}), "--schema", `{"properties": {"n": {}}}`)
}

func TestACheckFailsWhereItsShellWouldHideTheFailure(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	answers := model.Script(kit.Reply{Text: "done", Repeat: true})
	for _, check := range []string{"(echo why; exit 3) | tail -5", "(echo why; exit 3)\necho fine"} {
		task := c.RunToEnd(api.Failed, answers, "--check", check, "--rounds", "1")
		assert.Equal(t, "check", *task.Check, api.Check{Command: check, ExitCode: 3, Output: "why"})
		harness.FailedWith(t, c.RunToEnd(api.Failed, answers, "--worktree", "--setup", check), api.KindWorkspace)
	}
	c.RunToEnd(api.OK, answers, "--check", "yes | head -1\nfalse; true\n(echo x; false) | grep -q x")

	id := c.RunToEnd(api.OK, runsCommand("touch bad"), "--worktree").TaskID
	c.Run(1, "apply", id, "--check", "test ! -e bad | tail")
	assert.Equal(t, "the work stays applied", c.Exists("bad"), false)
}

func TestACheckThatCannotStartCostsNoRoundOfFixing(t *testing.T) {
	t.Parallel()
	c := private(t)
	answers := model.Script(kit.Reply{Text: "done", Repeat: true})
	task := c.RunToEnd(api.Failed, answers, "--check", "no-such-tester -q | tail")
	harness.FailedWith(t, task, api.KindCheck)
	assert.Contains(t, string(task.Error), "no-such-tester was not found on PATH")
	assert.Equal(t, "calls", answers.Calls(), 1)

	// The hint works.
	bin := filepath.Dir(c.Home.Command())
	assert.NoError(t, kit.WriteProgram(filepath.Join(bin, "no-such-tester"), "#!/bin/sh\n"))
	c.Run(0, "send", task.TaskID, "continue", "--wait")

	// The model may make the program, or mend what it runs.
	c.RunToEnd(api.OK, runsCommand("ln -s no-such-tester "+bin+"/made-tester"), "--check", "made-tester")
	for _, check := range []string{"./missing.sh", "sh -c missing-inside"} {
		assert.Equal(t, check, len(c.RunToEnd(api.Failed, answers, "--check", check, "--rounds", "2").History), 2)
	}
}

func TestALiveTaskOutlivesTheRemovalOfTheProgram(t *testing.T) {
	t.Parallel()
	c := private(t)
	program, err := os.ReadFile(c.Program)
	assert.NoError(t, err)
	installed := filepath.Join(t.TempDir(), "de-run")
	assert.NoError(t, kit.WriteProgram(installed, string(program)))

	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "done", Gate: gate})
	id := c.Using(installed).Start(script, "--check", "echo checked")
	harness.AwaitCalls(t, script, 1)
	assert.NoError(t, os.Remove(installed))
	close(gate)
	assert.Equal(t, "the check's output", c.AwaitEnd(api.OK, id).Check.Output, "checked")
}

func TestASendAfterAnEarlyCancelBringsThePrompt(t *testing.T) {
	t.Parallel()
	c := shared(t)
	run := c.StartBusyRun(model)
	assert.Equal(t, "queued", c.Receipt(0, "cancel", run.QueuedID).Queued, 0)
	c.Run(0, "cancel", run.WorkingID)

	assert.Equal(t, "released", c.Receipt(0, "send", run.QueuedID, "continue").Released, []string{run.Queued.Prompt})
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, run.QueuedID).Answer, "second")
	assert.Contains(t, run.Queued.Requests()[0].Last("user"), run.Queued.Prompt+"\n", "overrides the text above.\n\ncontinue")

	// A prompt that went out is not sent again.
	assert.Equal(t, "released", c.Receipt(0, "send", run.WorkingID, "continue").Released, nil)
	c.AwaitEnd(api.OK, run.WorkingID)
	assert.Equal(t, "prompt", run.Working.Requests()[1].Last("user"), "continue")
}

func TestThePrintedAnswerFitsOnlyItsOwnAsk(t *testing.T) {
	t.Parallel()
	c := shared(t)
	first := c.Write(t.TempDir()+"/first", "one")
	second := c.Write(t.TempDir()+"/second", "two")
	script := model.Script(kit.Read(first), kit.Read(second), kit.Say("done"))
	id := c.Start(script, "--ask")
	next := regexp.MustCompile(`next: de-run (answer \S+ --allow --ask \S+)`).FindStringSubmatch(c.Run(3, "wait", id).Stdout)
	assert.Equal(t, "the next line is found", len(next), 2)
	c.Run(0, strings.Fields(next[1])...)

	ask := c.Await(id, func(t api.Task) bool { return t.Ask != nil && strings.Contains(t.Ask.Text, second) }).Ask
	assert.Contains(t, c.Run(2, strings.Fields(next[1])...).Stdout, "nothing was answered")
	c.Run(2, "answer", id, "--allow", "--ask", "")
	assert.Equal(t, "the open ask", c.Task(3, "wait", id).Ask, ask)
	c.Run(0, "answer", id, "--deny", "--ask", ask.ID)
	c.AwaitEnd(api.OK, id)
	assert.Lacks(t, script.Requests()[2].Last("tool"), "two")
}
