//go:build agents

package contract

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// The tests here hold each profile to its real agent, and are the source of the table in docs/engines.md.

// The build tag puts the agents of `make agents` in the place of the other engines, for every test of the package.
func init() { enginesToTest = kit.Agents }

func onAgents(t *testing.T, test func(*testing.T, harness.Caller)) {
	onEnginesWith(t, kit.OwnProfile, test)
}

func always(reply kit.Reply) kit.Reply {
	reply.Repeat = true
	return reply
}

func TestAnAgentsFailuresHaveTheirKindAndItsSessionGoesOn(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		for kind, reply := range map[api.Kind]kit.Reply{
			api.KindAuth:     {Status: 401, Text: "bad key " + kit.APIKey},
			api.KindProvider: {Status: 400, Text: "not this request"},
		} {
			task := c.RunToEnd(api.Failed, model.Script(always(reply)), "--retries", "0")
			harness.FailedWith(t, task, kind)
			assert.Lacks(t, c.Run(0, "status", task.TaskID, "--json").Stdout, kit.APIKey)
			assert.Equal(t, "the next answer", c.Task(0, "send", task.TaskID, model.Script(kit.Say("whole")).Prompt, "--wait").Answer, "whole")
		}
	})
}

func TestAnAgentsCutStreamIsNoOK(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		cut := always(kit.Reply{Text: "half a", Finish: "cut"})
		atOnce := c.Start(model.Script(cut), "--retries", "0")
		// The counts of the first call make this turn look whole.
		afterACall := c.Start(model.Script(kit.Bash("true"), cut), "--retries", "0")
		want := api.KindNoAnswer
		if c.Home.Engine.Can(kit.CutIsError) {
			want = api.KindProvider
		}
		for _, id := range []string{atOnce, afterACall} {
			task := c.Task(1, "wait", id)
			harness.FailedWith(t, task, want)
		}
	})
}

func TestAnAgentsCancelledReplyIsNoAnswer(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		script := model.Script(kit.Reply{Text: "half a", Stall: true})
		id := c.Start(script)
		c.Await(id, func(t api.Task) bool { return api.Value(t.FinalResult) == "half a" })
		c.Run(0, "cancel", id)
		c.AwaitEnd(api.Cancelled, id)
		assert.Equal(t, "the next answer", c.Task(0, "send", id, model.Script(kit.Say("whole")).Prompt, "--wait").Answer, "whole")
		assert.Equal(t, "calls on the old prompt", script.Calls(), 1)
	})
}

func TestACommandThatWasHandedBackEndsWithItsRound(t *testing.T) {
	onEnginesWith(t, kit.OwnProfile|kit.HandsCommandsBack, func(t *testing.T, c harness.Caller) {
		for _, status := range []api.Status{api.Cancelled, api.OK} {
			gate := make(chan struct{})
			command, pid := harness.SleepCommand(t)
			script := model.Script(kit.CodexExecFor(command, 250), kit.Reply{Text: "done", Gate: gate})
			id := c.Start(script)
			sleep := pid()
			harness.AwaitCalls(t, script, 2)
			if status == api.Cancelled {
				c.Run(0, "cancel", id)
			}
			close(gate)
			c.AwaitEnd(status, id)
			assert.Equal(t, string(status)+": the command still runs", harness.Alive(sleep), false)
		}
	})
}

func TestAnAgentsAnswerAfterItsOwnRetryIsOK(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		afterError := c.Start(model.Script(kit.Reply{Status: 500, Text: "oops", RetryAfter: 1}, kit.Say("whole")), "--retries", "0")
		script := model.Script(kit.Reply{Text: "half a", Finish: "cut"}, kit.Say("whole"))
		afterCut := c.RunToEnd(api.OK, script, "--retries", "0")
		assert.Equal(t, "after an error", c.AwaitEnd(api.OK, afterError).Answer, "whole")

		want := "whole"
		if c.Home.Engine.Can(kit.ContinuesCutReply) || !c.Home.Engine.Can(kit.RetryNews) {
			want = "half awhole"
		}
		assert.Equal(t, "after a cut", afterCut.Answer, want)
	})
}

func TestAnAgentsRateLimitShowsWhileItLasts(t *testing.T) {
	// The test runs alone, since a rate limit holds up the other tasks of its provider.
	aloneOnEnginesWith(t, kit.OwnProfile|kit.RetryNews, func(t *testing.T, c harness.Caller) {
		gate := make(chan struct{})
		limited := kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 1}
		id := c.Start(model.Script(limited, kit.Reply{Text: "whole", Gate: gate}), "--retries", "0")
		c.Await(id, harness.BlockedBy("rate_limit"))
		close(gate)
		assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "whole")
	})
}

func TestAnAgentsLastingRateLimitIsNoOK(t *testing.T) {
	aloneOnEnginesWith(t, kit.OwnProfile, func(t *testing.T, c harness.Caller) {
		// The call before it gives the turn a text and counts.
		work := kit.Reply{Text: "Let me look.", Tools: kit.Bash("true").Tools}
		limited := always(kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 1})
		harness.FailedWith(t, c.RunToEnd(api.Failed, model.Script(work, limited), "--retries", "0"), api.KindRateLimit)
	})
}

// Where an agent gives no sign the task is ok, and doctor must say so. If a new version gives one, its profile can use it.
func TestAShortenedReplyIsNoOKOrDoctorSaysThatItMayBe(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		tooLong := c.Start(model.Script(always(kit.Reply{Text: "half a", Finish: "length"})), "--retries", "0")
		filtered := c.Start(model.Script(always(kit.Reply{Text: "half a", Finish: "content_filter"})), "--retries", "0")
		engine := c.Home.Engine
		doctor := c.Run(0, "doctor").Stdout
		assert.Equal(t, "what doctor warns of",
			[]bool{strings.Contains(doctor, "output limit"), strings.Contains(doctor, "content filter"), strings.Contains(doctor, "in silence")},
			[]bool{!engine.Can(kit.FinishNews), !engine.Can(kit.FinishNews), !engine.Can(kit.RetryNews)})
		if !engine.Can(kit.FinishNews) {
			c.AwaitEnd(api.OK, tooLong)
			c.AwaitEnd(api.OK, filtered)
			return
		}
		harness.FailedWith(t, c.AwaitEnd(api.Incomplete, tooLong), api.KindNoAnswer)
		harness.FailedWith(t, c.AwaitEnd(api.Failed, filtered), api.KindProvider)
	})
}

func TestAnAgentsStepsAndTokensAreRead(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		const command = "sleep 1; echo hel''lo; exit 3"
		c = c.InNewDir("counted")
		id := c.RunToEnd(api.OK, model.Script(kit.Bash(command), kit.Reply{Text: "done", Tokens: 1000, Cached: 600})).TaskID
		step := harness.RunJSON[api.FullStep](c, 0, "log", id, "--step", "2")
		assert.Contains(t, step.Input, "exit 3")
		assert.Contains(t, step.Output, "hello")
		assert.Equal(t, "has the exit code", api.Value(step.ExitCode) == 3, c.Home.Engine.Can(kit.ExitCodes))
		used := harness.RunJSON[api.Consumption](c, 0, "usage", "--dir", c.Dir).Total
		assert.Equal(t, "all, input, cached and output", []*int{used.Tokens, used.InputTokens, used.CachedTokens, used.OutputTokens}, []*int{new(1014), new(410), new(600), new(4)})
	})
}

func TestAnAgentWorksInItsCopyUntilTheCheckPasses(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("a.txt", "original\n")
		script := model.Script(kit.Say("too early"), kit.Bash("echo new >a.txt"), kit.Say("done"))
		task := c.RunToEnd(api.OK, script, "--worktree", "--check", "grep -q new a.txt")
		assert.Equal(t, "changed", task.Changed, []api.Change{{Path: "a.txt", Status: "modified", Additions: 1, Deletions: 1}})
		assert.Equal(t, "the caller's files", c.Git("status", "--porcelain"), "")
	})
}

func TestAPictureReachesAnAgentsModelOrIsRefused(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		picture, _ := kit.Picture(64)
		script := model.Script(kit.Say("seen"))
		id := c.Start(script, "--file", c.Write(t.TempDir()+"/shot.png", picture))
		if !c.Home.Engine.Can(kit.Pictures) {
			harness.FailedWith(t, c.AwaitEnd(api.Failed, id), api.KindModel)
			assert.Equal(t, "model calls", script.Calls(), 0)
			return
		}
		c.AwaitEnd(api.OK, id)
		assert.Equal(t, "pictures", len(script.Requests()[0].Pictures), 1)
	})
}

func TestAnAgentsListedModelIsTheOneCalled(t *testing.T) {
	onEnginesWith(t, kit.OwnProfile|kit.ModelChoice, func(t *testing.T, c harness.Caller) {
		models := harness.RunJSON[api.Models](c, 0, "models").Models
		isOther := func(m api.Model) bool { return !m.ProviderDefault }
		slices.Reverse(models)
		other := models[slices.IndexFunc(models, isOther)].Model
		script := model.Script(kit.Say("hi"))
		assert.Equal(t, "model", *c.RunToEnd(api.OK, script, "--model", other).Model, other)
		assert.Contains(t, script.Requests()[0].Model, strings.TrimPrefix(other, "mock/"))
		harness.FailedWith(t, c.RunToEnd(api.Failed, model.Script(), "--model", "nope"), api.KindModel)
	})
}

func TestAnAgentAsksBeforeACommandOrJustRunsIt(t *testing.T) {
	onAgents(t, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("asked")
		dir := c.Dir
		id := c.Start(model.Script(kit.Bash("touch "+dir+"/allowed"), kit.Bash("touch "+dir+"/denied"), kit.Say("done")), "--ask")
		if !c.Home.Engine.Can(kit.AsksBeforeCommands) {
			c.AwaitEnd(api.OK, id)
			assert.Equal(t, "files", []bool{c.Exists("allowed"), c.Exists("denied")}, []bool{true, true})
			return
		}
		assert.Contains(t, c.Task(3, "wait", id).Ask.Text, dir+"/allowed")
		c.Run(0, "answer", id, "--allow")
		assert.Contains(t, c.Task(3, "wait", id).Ask.Text, dir+"/denied")
		c.Run(0, "answer", id, "--deny", "not that one")
		assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "done")
		assert.Equal(t, "files", []bool{c.Exists(dir + "/allowed"), c.Exists(dir + "/denied")}, []bool{true, false})
	})
}

// Each sandbox costs an agent's start, so two tasks show all that depends on the agent.
func TestAConfinedAgentWritesOnlyToItsCopyAndAReadOnlyOneNowhere(t *testing.T) {
	privateOnEnginesWith(t, kit.OwnProfile, func(t *testing.T, c harness.Caller) {
		c = c.ReadyForSandbox().InNewRepo("a.txt", "original\n")
		outside := c.InNewDir("outside")
		worker := model.Script(
			kit.Write(outside.Path("by-tool"), "x"),
			kit.Bash("echo x >"+outside.Path("by-shell")+"; echo x >"+c.Path("a.txt")),
			kit.Bash("echo new >b.txt"),
			kit.Say("done"))
		task := c.RunToEnd(api.OK, worker, "--sandbox", "--worktree")
		assert.Contains(t, worker.Requests()[2].Last("tool"), "Permission denied")
		assert.Equal(t, "written outside", []bool{c.Exists(outside.Path("by-tool")), c.Exists(outside.Path("by-shell"))}, []bool{false, false})
		assert.Equal(t, "the caller's file", c.Read("a.txt"), "original\n")
		assert.Equal(t, "changed", task.Changed, []api.Change{{Path: "b.txt", Status: "added", Additions: 1}})
		if c.Home.Engine.Can(kit.RefusedWriteNews) {
			assert.Contains(t, strings.Join(task.Warnings, "\n"), "--allow-write "+outside.Dir)
		}

		// The first agent would otherwise stay beside the second.
		c.Run(0, "shutdown")
		assert.Contains(t, c.Run(2, "--prompt", model.Script().Prompt, "--read-only").Stderr, "--sandbox")
		reviewer := model.Script(kit.Bash("cat a.txt; echo edited >a.txt"), kit.Write(c.Path("b.txt"), "new"), kit.Say("reviewed"))
		assert.Equal(t, "answer", c.RunToEnd(api.OK, reviewer, "--read-only", "--sandbox").Answer, "reviewed")
		assert.Contains(t, reviewer.Requests()[1].Last("tool"), "original", "Permission denied")
		assert.Equal(t, "git status", c.Git("status", "--porcelain"), "")
	})
}
