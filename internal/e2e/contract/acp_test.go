package contract

import (
	"os"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// The tests here ask of an agent what the other files ask of OpenCode's server in its own words.

func TestAnAgentsTurnIsNoOKWithoutAnAnswer(t *testing.T) {
	onEnginesWith(t, kit.ACP, func(t *testing.T, c harness.Caller) {
		for name, replies := range map[string][]kit.Reply{
			"narration, then nothing": {{Text: "Let me look.", Tools: kit.Bash("true").Tools}, {Repeat: true}},
			"only white space":        {{Text: " \n", Repeat: true}},
			"a refused request":       {{Status: 400, Text: "no", Repeat: true}},
		} {
			task := c.Task(1, "wait", c.Start(model.Script(replies...), "--retries", "0"))
			assert.Equal(t, name+": has failed", task.HasFailed(), true)
			assert.Equal(t, name+": the next answer", c.Task(0, "send", task.TaskID, model.Script(kit.Say("whole")).Prompt, "--wait").Answer, "whole")
		}
	})
}

func TestAnAgentGetsFilesAndATextThatLooksLikeItsCommand(t *testing.T) {
	onEnginesWith(t, kit.ACP, func(t *testing.T, c harness.Caller) {
		text := strings.Repeat("第一行\r\n", 3000) + "the end"
		script := model.Script(kit.Say("seen"))
		task := c.Task(0, "--prompt", "/compact "+script.Prompt, "--file", c.Write(t.TempDir()+"/notes.txt", text), "--wait")
		assert.Equal(t, "answer", task.Answer, "seen")
		assert.Equal(t, "times shown", [][]int{script.TimesShown(text), script.TimesShown("/compact " + script.Prompt)}, [][]int{{1}, {1}})
	})
}

func TestAnAgentsLoopIsStopped(t *testing.T) {
	onEnginesWith(t, kit.ACP, func(t *testing.T, c harness.Caller) {
		endless := kit.Bash("echo same")
		endless.Repeat = true
		harness.FailedWith(t, c.RunToEnd(api.Incomplete, model.Script(endless), "--max-repeats", "2"), api.KindLoop)
		harness.FailedWith(t, c.RunToEnd(api.Incomplete, model.Script(endless), "--max-steps", "1"), api.KindBudget)
	})
}

func TestAnAgentsSessionOutlivesItsSupervisor(t *testing.T) {
	aloneOnEnginesWith(t, kit.ACP, func(t *testing.T, c harness.Caller) {
		command, pid := harness.SleepCommand(t)
		first := model.Script(kit.Say("remember 42"), kit.Bash(command))
		id := c.RunToEnd(api.OK, first).TaskID
		c.Run(0, "send", id, "go on")
		sleep := pid()
		agent, _, supervisor := c.PIDsBehind(id)
		harness.Signal(t, supervisor, os.Kill)
		harness.AwaitExit(t, agent, sleep)
		c.Run(0, "recover", id)
		harness.FailedWith(t, c.AwaitEnd(api.Failed, id), api.KindCrash)

		next := model.Script(kit.Say("it was 42"))
		task := c.Task(0, "send", id, next.Prompt, "--wait")
		assert.Equal(t, "only the new round", []any{*task.FinalResult, task.TotalActions}, []any{"it was 42", 0})
		assert.Equal(t, "the earlier answer is context", next.TimesShown("remember 42"), []int{1})
	})
}

func TestAnAgentsModelIsChosenAndFallsBack(t *testing.T) {
	// A spent quota fails the other tasks that are queued for the model.
	aloneOnEnginesWith(t, kit.ACP|kit.OpenCodeConfig, func(t *testing.T, c harness.Caller) {
		models := harness.RunJSON[api.Models](c, 0, "models")
		assert.Equal(t, "lists mock/alt", slices.ContainsFunc(models.Models, func(m api.Model) bool { return m.Model == "mock/alt" }), true)
		never := model.Script()
		harness.FailedWith(t, c.RunToEnd(api.Failed, never, "--model", "mock/nope"), api.KindModel)
		harness.FailedWith(t, c.RunToEnd(api.Failed, never, "--agent", "nope"), api.KindUsage)
		assert.Equal(t, "model calls", never.Calls(), 0)

		script := model.Script(kit.Bash("echo the work"), kit.Reply{Status: 402, Text: "Insufficient balance"}, kit.Say("done"))
		task := c.RunToEnd(api.OK, script, "--model", "mock/gpt-3.5", "--fallback-model", "mock/alt")
		last := script.Requests()[2]
		assert.Equal(t, "models", []string{script.Requests()[0].Model, last.Model, *task.ModelSource}, []string{"gpt-3.5", "alt", "fallback"})
		assert.Contains(t, last.Last("tool"), "the work")

		id := c.Start(model.Script(kit.Reply{Status: 401, Text: "Incorrect API key " + kit.APIKey}, kit.Say("logged in")))
		out := c.Run(1, "wait", id).Stdout
		assert.Contains(t, out, "failed (auth)", "auth login", "de-run send "+id)
		assert.Lacks(t, out+c.Run(0, "status", id, "--json").Stdout, kit.APIKey)
		assert.Equal(t, "answer", c.Task(0, "send", id, "continue", "--wait").Answer, "logged in")
	})
}

func TestAnAgentsAsksReachTheCallerAndItsCopyHoldsIt(t *testing.T) {
	onEnginesWith(t, kit.ACP|kit.OpenCodeConfig, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("a.txt", "original\n")
		allowed := c.Write(t.TempDir()+"/allowed.txt", "may be seen")
		denied := c.Write(t.TempDir()+"/denied.txt", "must not be seen")
		script := model.Script(kit.Write(c.Path("a.txt"), "escaped"), kit.Read(allowed), kit.Read(denied), kit.Bash("echo new >a.txt"), kit.Say("done"))
		id := c.Start(script, "--worktree", "--ask")
		assert.Contains(t, c.Task(3, "wait", id).Ask.Text, allowed)
		c.Run(0, "answer", id, "--allow")
		assert.Contains(t, c.Task(3, "wait", id).Ask.Text, denied)
		c.Run(0, "answer", id, "--deny", "not that one")
		task := c.AwaitEnd(api.OK, id)

		assert.Contains(t, script.Requests()[0].Last("user"), *task.Worktree+", which is your own copy")
		assert.Equal(t, "times shown", [][]int{script.TimesShown("may be seen"), script.TimesShown("not that one"), script.TimesShown("must not be seen")},
			[][]int{{0, 0, 1, 1, 1}, {0, 0, 0, 1, 1}, {0, 0, 0, 0, 0}})
		assert.Equal(t, "the caller's files", c.Git("status", "--porcelain"), "")
		assert.Equal(t, "changed", task.Changed, []api.Change{{Path: "a.txt", Status: "modified", Additions: 1, Deletions: 1}})
	})
}
