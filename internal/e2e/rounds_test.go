package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func withTokens(r kit.Reply, tokens int) kit.Reply {
	r.Tokens = tokens
	return r
}

// Each scripted call reports 12 tokens unless it says otherwise, and so does each summary.
func TestReportsSurviveCompaction(t *testing.T) {
	overflow := kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "This model's maximum context length is 20000 tokens"}
	onBoth(t, func(t *testing.T, c caller) {
		for name, test := range map[string]struct {
			replies       []kit.Reply
			answer        string
			calls, tokens int
		}{
			"midway":            {[]kit.Reply{withTokens(kit.Bash("true"), 99000), kit.Bash("true"), kit.Say("report")}, "report", 2, 99002 + 3*12},
			"after an overflow": {[]kit.Reply{kit.Bash("true"), overflow, kit.Say("report")}, "report", 1, 3 * 12},
			"after the answer":  {[]kit.Reply{withTokens(kit.Say("report"), 99000), kit.Say("filler")}, "report\n\nfiller", 0, 99002 + 2*12},
		} {
			task := c.finish(api.OK, model.Script(test.replies...))
			assert.Equal(t, name, []any{task.Answer, *task.FinalResult, task.TotalActions, task.Tokens}, []any{test.answer, test.answer, test.calls, test.tokens})
			contains(t, c.run(0, "log", task.TaskID).stdout, "compacted")
		}
	})
}

func TestASendThatStopsACompactionReachesTheModel(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		compacting := make(chan struct{})
		old := model.Script(kit.Reply{Text: "one", Tokens: 99000}, kit.Reply{Text: "two", Tokens: 99000, Compacting: compacting}, kit.Say("old answer"))
		id := c.start(old)
		select {
		case <-compacting:
		case <-time.After(patience):
			t.Fatal("gave up waiting for the second compaction")
		}
		next := model.Script(kit.Say("new answer"))
		assert.Equal(t, "answer", c.task(0, "send", id, next.Prompt, "--wait").Answer, "new answer")
		assert.Equal(t, "the old prompt's calls", old.Calls(), 2)
		assert.Equal(t, "the prompt itself is sent", slices.Contains(next.Requests()[0].Messages, kit.Message{Role: "user", Text: next.Prompt}), true)
	})
}

func TestNoOKWithoutACompleteAnswer(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		for name, replies := range map[string][]kit.Reply{
			"narration, then nothing": {{Text: "Let me look.", Tools: kit.Bash("true").Tools}, {}},
			"only white space":        {kit.Say(" \n")},
			"length":                  {{Text: "half a", Finish: "length"}},
			"a cut stream":            {{Text: "half a", Finish: "cut", Repeat: true}},
			"endless compaction":      {{Text: "again", Tokens: 99000, Repeat: true}},
		} {
			t.Log(name)
			script := model.Script(replies...)
			task := c.finish(api.Incomplete, script)
			failedWith(t, task, api.KindNoAnswer)
			calls := script.Calls()
			c.run(0, "send", task.TaskID, model.Script(kit.Say("whole")).Prompt, "--wait")
			assert.Equal(t, name+": calls after the end", script.Calls(), calls)
		}
		failedWith(t, c.finish(api.Failed, model.Script(kit.Reply{Text: "bad", Finish: "content_filter"})), api.KindProvider)

		// A stop that comes with a tool call is not the end.
		task := c.finish(api.OK, model.Script(kit.Reply{Text: "first", Tools: kit.Bash("true").Tools, Finish: "stop"}, kit.Say("last")))
		assert.Equal(t, "answer", task.Answer, "last")
	})
}

func TestChildrenCountAndTheirAsksAreAnswered(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		outside := c.write(filepath.Join(t.TempDir(), "outside.txt"), "from outside")
		child := model.Script(withTokens(kit.Read(outside), 50000), kit.Say("child's report"))
		task := c.finish(api.OK, model.Script(kit.Delegate(child.Prompt), kit.Say("parent's report")))
		contains(t, child.Requests()[1].Last("tool"), "from outside")
		assert.Equal(t, "actions", task.Actions, map[string]int{"task": 1, "read": 1})
		assert.Equal(t, "tokens", task.Tokens, 50002+3*12)
		assert.Equal(t, "text", *task.FinalResult, "parent's report")
		contains(t, c.run(0, "log", task.TaskID).stdout, "[child] read "+outside)

		// A later round is not charged with them.
		task = c.task(0, "send", task.TaskID, model.Script(kit.Say("again")).Prompt, "--wait")
		assert.Equal(t, "the next round", []int{task.TotalActions, task.Tokens}, []int{0, 12})
	})
}

func TestARoundLastsUntilABackgroundChildHasReported(t *testing.T) {
	t.Parallel()
	c := private(t, kit.DevEco)
	// DevEco has background subagents whatever de-run says, when the user has turned all experiments on.
	wrapper := filepath.Join(c.Dir, "experimental-deveco")
	assert.NoError(t, kit.WriteProgram(wrapper, fmt.Sprintf("#!/bin/sh\necho $DEVECO_EXPERIMENTAL_BACKGROUND_SUBAGENTS >%q\n"+
		"DEVECO_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true exec %q \"$@\"\n", c.path("setting"), c.Command())))
	c = c.with("DE_RUN_ENGINE=" + wrapper)
	background := func(child *kit.Script) kit.Reply {
		return kit.Call("task", struct {
			Description string `json:"description"`
			Prompt      string `json:"prompt"`
			Type        string `json:"subagent_type"`
			Background  bool   `json:"background"`
		}{"child", child.Prompt, "general", true})
	}
	parentIdle := func(t api.Task) bool { return *t.FinalResult == "started" && api.Value(t.UpstreamStatus) == "idle" }

	gate := make(chan struct{})
	id := c.start(model.Script(background(model.Script(kit.Reply{Text: "found", Gate: gate})), kit.Say("started"), kit.Say("final")))
	assert.Equal(t, "status", c.until(id, parentIdle).Status, api.Running)
	close(gate)
	task := c.ends(api.OK, id)
	assert.Equal(t, "answer and tokens", []any{task.Answer, task.Tokens}, []any{"final", 4 * 12})
	assert.Equal(t, "what de-run asked for", c.file("setting"), "false\n")

	command, pid := sleeper(t)
	id = c.start(model.Script(background(model.Script(kit.Bash(command))), kit.Say("started")))
	sleep := pid()
	c.until(id, parentIdle)
	c.run(0, "cancel", id)
	assert.Equal(t, "the child's command still runs", alive(sleep), false)
}

func TestHugeEventsHarmNoTask(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		gate, big := make(chan struct{}), strings.Repeat("0123456789abcde\n", 200_000)
		neighbour := model.Script(kit.Reply{Text: "unharmed", Gate: gate})
		id := c.start(neighbour)
		called(t, neighbour, 1)
		task := c.finish(api.OK, model.Script(kit.Write(filepath.Join(t.TempDir(), "big"), big), kit.Say(big)))
		assert.Equal(t, "the answer's length", len(task.Answer), len(big)-1)
		close(gate)
		assert.Equal(t, "the neighbour", c.ends(api.OK, id).Answer, "unharmed")
	})
}

func TestNothingWaitsForAPersonAndDeniesHold(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		c = c.fresh("guarded")
		c.write("opencode.json", `{"permission": {"bash": {"rm *": "deny", "touch *": "ask"}}}`)
		c.write("keep.txt", "kept")
		same := kit.Bash("echo same")
		script := model.Script(kit.Bash("rm keep.txt"), kit.Bash("touch asked"),
			kit.Reply{Tools: slices.Concat(same.Tools, same.Tools, same.Tools, same.Tools)}, kit.Say("done"))
		c.finish(api.OK, script)
		assert.Equal(t, "files", []bool{c.exists("keep.txt"), c.exists("asked")}, []bool{true, true})
		assert.Equal(t, "question is offered", slices.Contains(script.Requests()[0].Tools, "question"), false)

		// A session that de-run did not restrict still has the tool, and is told to go on.
		session := c.finish(api.OK, model.Script(kit.Say("hi")), "--ask").SessionID
		script = model.Script(question("Which?"), kit.Say("chose"))
		c.finish(api.OK, script, "--session", *session)
		contains(t, script.Requests()[1].Last("tool"), "your own judgement")
	})
}

func question(text string) kit.Reply {
	return kit.Reply{Tools: []kit.Tool{{Name: "question", Args: fmt.Appendf(nil,
		`{"questions":[{"question":%q,"header":"h","options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]}]}`, text)}}}
}

func TestProviderErrorsGiveTheCauseAndTheNextCommand(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		id := c.start(model.Script(kit.Reply{Status: 401, Text: "bad key " + kit.APIKey}, kit.Say("logged in")))
		out := c.run(1, "wait", id).stdout
		contains(t, out, "failed (auth)", "401", "bad key", c.Engine.Name+" auth login", "de-run send "+id)
		lacks(t, out+c.run(0, "status", id, "--json").stdout, kit.APIKey)
		assert.Equal(t, "answer", c.task(0, "send", id, "continue", "--wait").Answer, "logged in")

		limited := kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 3600}
		id = c.start(model.Script(limited))
		task := c.until(id, blockedBy("rate_limit"))
		assert.Equal(t, "the next try is an hour away", *task.Blocked.Until-*task.StartedAt > 3500, true)
		contains(t, c.run(0, "status", id).stdout, "Rate limit reached", "next try in", "de-run cancel "+id)
		task = c.task(0, "send", id, model.Script(kit.Reply{Status: 500, Text: "oops", RetryAfter: 1}, kit.Say("retried")).Prompt, "--wait")
		assert.Equal(t, "after a retry", []any{task.Answer, task.Blocked}, []any{"retried", (*api.Blocked)(nil)})

		id = c.start(model.Script(kit.Reply{Status: 503, Text: "overloaded", RetryAfter: 3600}))
		contains(t, c.until(id, blockedBy("retry")).Blocked.Message, "verloaded")
		c.run(0, "cancel", id)

		id = c.start(model.Script(limited), "--timeout", "20")
		contains(t, c.run(1, "wait", id).stdout, "timeout (rate_limit)", "Rate limit reached", "de-run send "+id)
	})
}

func TestASessionTooLargeToCompactSaysSo(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode).fresh("full")
	c.write("opencode.json", `{"compaction": {"auto": false}}`)
	task := c.finish(api.Failed, model.Script(kit.Reply{Status: 400, Code: "context_length_exceeded", Text: "maximum context length is 20000 tokens", Repeat: true}))
	failedWith(t, task, api.KindContext)
	contains(t, *task.ErrorHint, "new task")
}

func TestAStallIsShown(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	id := c.start(model.Script(kit.Reply{Text: "thinking aloud", Stall: true}))
	assert.Equal(t, "streamed text", *c.until(id, blockedBy("stalled")).FinalResult, "thinking aloud")
	c.run(0, "cancel", id)
}
