package contract

import (
	"path/filepath"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestChildrenCountAndTheirAsksAreAnswered(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		outside := c.Write(filepath.Join(t.TempDir(), "outside.txt"), "from outside")
		child := model.Script(withTokens(kit.Read(outside), 50000), kit.Say("child's report"))
		task := c.RunToEnd(api.OK, model.Script(kit.Delegate(child.Prompt), kit.Say("parent's report")))
		assert.Contains(t, child.Requests()[1].Last("tool"), "from outside")
		assert.Equal(t, "actions", task.Actions, map[string]int{"task": 1, "read": 1})
		assert.Equal(t, "tokens", *task.Tokens, 50002+3*12)
		assert.Equal(t, "text", *task.FinalResult, "parent's report")
		assert.Equal(t, "warnings", len(task.Warnings), 0)
		assert.Contains(t, c.Run(0, "log", task.TaskID).Stdout, "[child] read "+outside)

		// A later round is not charged with them.
		task = c.Task(0, "send", task.TaskID, model.Script(kit.Say("again")).Prompt, "--wait")
		assert.Equal(t, "the next round", []int{task.TotalActions, *task.Tokens}, []int{0, 12})
	})
}

func TestCancelInABlockedChildStartsNothingInTheParent(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		marker := t.TempDir() + "/after"
		for range 3 {
			child := model.Script(kit.Read("/etc/hosts"))
			id := c.Start(model.Script(kit.Delegate(child.Prompt), kit.Bash("touch "+marker), kit.Say("went on")), "--ask")
			c.Run(3, "wait", id)
			c.Run(0, "cancel", id)
			assert.Equal(t, "ask", c.AwaitEnd(api.Cancelled, id).Ask, nil)
			c.Run(0, "send", id, model.Script(kit.Say("again")).Prompt, "--wait")
			assert.Equal(t, "the parent went on", c.Exists(marker), false)
			assert.Equal(t, "the child went on", child.Calls(), 1)
		}
	})
}

func TestARoundLastsUntilABackgroundChildHasReported(t *testing.T) {
	privateOnEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		c = c.WithBackgroundChildren("setting")
		background := func(child *kit.Script) kit.Reply { return kit.DelegateInBackground(child.Prompt) }
		parentIdle := func(t api.Task) bool { return *t.FinalResult == "started" && api.Value(t.UpstreamStatus) == "idle" }

		gate := make(chan struct{})
		id := c.Start(model.Script(background(model.Script(kit.Reply{Text: "found", Gate: gate})), kit.Say("started"), kit.Say("final")))
		assert.Equal(t, "status", c.Await(id, parentIdle).Status, api.Running)
		close(gate)
		task := c.AwaitEnd(api.OK, id)
		assert.Equal(t, "answer and tokens", []any{task.Answer, *task.Tokens}, []any{"final", 4 * 12})
		assert.Equal(t, "what de-run asked for", c.Read("setting"), "false\n")

		command, pid := harness.SleepCommand(t)
		id = c.Start(model.Script(background(model.Script(kit.Bash(command))), kit.Say("started")))
		sleep := pid()
		c.Await(id, parentIdle)
		c.Run(0, "cancel", id)
		assert.Equal(t, "the child's command still runs", harness.Alive(sleep), false)
	})
}

func TestAChildsProviderErrorIsAWarning(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		refused := model.Script(kit.Reply{Status: 400, Text: "no children today"})
		task := c.RunToEnd(api.OK, model.Script(kit.Delegate(refused.Prompt), kit.Say("all is done")))
		assert.Equal(t, "warnings", task.Warnings, []string{
			`the child session "child" failed, so the answer may lack its work: the provider failed: HTTP 400: no children today`,
		})
	})
}

func TestAStopSparesTheSameCommandInANeighboursChild(t *testing.T) {
	// These engines have the tool that delegates, whether or not they tell of the child's steps.
	aloneOnEnginesWith(t, kit.OpenCodeConfig, func(t *testing.T, c harness.Caller) {
		dir := t.TempDir()
		command := "sh " + c.Write(dir+"/suite", "echo >>"+dir+"/began; until test -e "+dir+"/go; do sleep 0.05; done; echo >>"+dir+"/finished")
		awaitCommands := func(count int) {
			harness.Eventually(t, "the command", func() bool { return len(c.Read(dir+"/began")) == count })
		}
		stopped := c.Start(model.Script(kit.Bash(command)))
		awaitCommands(1)
		child := model.Script(kit.Bash(command), kit.Say("passed"))
		neighbour := c.Start(model.Script(kit.Delegate(child.Prompt), kit.Say("done")))
		awaitCommands(2)

		c.Run(0, "cancel", stopped)
		c.Write(dir+"/go", "")
		c.AwaitEnd(api.OK, neighbour)
		assert.Equal(t, "commands that finished", len(c.Read(dir+"/finished")), 1)
	})
}
