package product

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// withFault adds one of the stand-in's prompt faults to a script's prompt.
func withFault(fault string, s *kit.Script) *kit.Script {
	s.Prompt += " " + fault
	return s
}

func TestAnEngineThatCannotServeIsRefusedByName(t *testing.T) {
	t.Parallel()
	for fault, words := range map[kit.StandInSwitch][]string{
		kit.LackRoutes:    {"version 1.0.0-standin", "too old", "/session/ID/prompt_async, /question", "upgrade it"},
		kit.ServeOnlyHTML: {"does not speak the API", "text/html", "OpenCode 2", "--engine"},
		kit.ServeOtherAPI: {"does not speak the API", "HTTP 404", "--engine"},
		kit.ExitAtStart:   {"exited with code 3", "database is locked", "serve.log", "de-run doctor"},
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			c := onStandIn(t)
			c.set(fault, "database is locked")
			task := c.RunToEnd(api.Failed, says("served"))
			harness.FailedWith(t, task, api.KindEngine)
			assert.Contains(t, string(task.Error)+*task.ErrorHint, words...)
			assert.Contains(t, c.Run(2, "models").Stderr, words...)
			assert.Contains(t, c.Run(1, "doctor").Stdout, words...)
			assert.Equal(t, "sessions made", c.requests("POST /session"), 0)

			// The refusal is not remembered, and the prompt is.
			c.unset(fault)
			assert.Equal(t, "answer", c.Task(0, "send", task.TaskID, "continue", "--wait").Answer, "served")
		})
	}
}

func TestTheAPICheckIsRememberedForEachVersion(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	for _, start := range []struct {
		version string
		checks  int
	}{{version: "0.2.5", checks: 1}, {version: "0.2.5", checks: 1}, {version: "0.2.6", checks: 2}} {
		c.set(kit.ReportVersion, start.version)
		c.RunToEnd(api.OK, says("hi"))
		assert.Equal(t, "checks", c.requests("GET /doc"), start.checks)
		// DevEco's own routes are remembered with the result.
		c.set(kit.NoConsent, "")
		assert.Contains(t, c.Run(1, "doctor").Stdout, start.version, "deveco auth consent")
		c.unset(kit.NoConsent)
		c.Run(0, "shutdown")
	}
}

func TestAStaleBusyStatusIsClearedAndTheResultKept(t *testing.T) {
	t.Parallel()
	c := onStandIn(t).withShortWaits()
	task := c.RunToEnd(api.OK, withFault(kit.StayBusy, says("kept")))
	assert.Equal(t, "answer", task.Answer, "kept")
	assert.Equal(t, "the next round", c.Task(0, "send", task.TaskID, says("next").Prompt, "--wait").Answer, "next")
	harness.FailedWith(t, c.RunToEnd(api.Incomplete, withFault(kit.StayBusy, says(""))), api.KindNoAnswer)
}

func TestAPromptThatIsNeverAnsweredEnds(t *testing.T) {
	t.Parallel()
	c := onStandIn(t).withShortWaits()
	// The answer of the round before must not pass for this one's.
	id := c.RunToEnd(api.OK, says("earlier")).TaskID
	c.Run(0, "send", id, kit.NeverReply)
	task := c.AwaitEnd(api.Incomplete, id)
	harness.FailedWith(t, task, api.KindNoAnswer)
	assert.Equal(t, "answer", task.Answer, "")
	assert.Equal(t, "the next round", c.Task(0, "send", id, says("later").Prompt, "--wait").Answer, "later")

	// A prompt that was not even stored may yet run, so only the engine's end proves the stop.
	engine := c.EnginePID(id)
	c.Run(0, "send", id, kit.DropPrompt)
	assert.Contains(t, *c.AwaitEnd(api.Orphaned, id).ErrorHint, "de-run recover "+id)
	task = c.Task(0, "recover", id)
	assert.Equal(t, "status, answer and the engine's life", []any{task.Status, task.Answer, harness.Alive(engine)}, []any{api.Failed, "", false})
	assert.Equal(t, "prompts", c.requests("/prompt_async"), 4)
}

func TestASessionThatCannotBeContinuedSaysSo(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	sendFails := func(id, cause, hint string) {
		t.Helper()
		// A caller who tries again hears the same.
		for range 2 {
			task := c.Task(1, "send", id, "more", "--wait")
			harness.FailedWith(t, task, api.KindSession)
			assert.Contains(t, string(task.Error), cause)
			assert.Contains(t, *task.ErrorHint, hint)
		}
	}
	sendFails(c.RunToEnd(api.OK, withFault(kit.WrapIDs, says("hi"))).TaskID, "ID clock wrapped", "start a new task")

	task := c.RunToEnd(api.Failed, withFault(kit.BreakTranscript, says("hi")))
	harness.FailedWith(t, task, api.KindSession)
	sendFails(task.TaskID, "can no longer read", "start a new task")

	task = c.RunToEnd(api.OK, says("hi"))
	c.Run(0, "shutdown")
	assert.NoError(t, os.RemoveAll(filepath.Join(c.Home.Dir, ".local/share/deveco")))
	sendFails(task.TaskID, "has no session", "start a new task")
}

func TestBackgroundChildrenOutlastEveryIdleLimit(t *testing.T) {
	t.Parallel()
	c := standIn{onStandIn(t).withShortWaits().WithBackgroundChildren("setting")}
	child := func(gate chan struct{}) kit.Reply {
		return kit.DelegateInBackground(model.Script(kit.Bash("true"), kit.Reply{Text: "found", Gate: gate}).Prompt)
	}
	one := make(chan struct{})
	two := make(chan struct{})
	parentIdle := func(t api.Task) bool { return *t.FinalResult == "started" && api.Value(t.UpstreamStatus) == "idle" }
	id := c.Start(model.Script(child(one), child(two), kit.Say("started"), kit.Reply{Text: "the child has finished", Repeat: true}))
	c.Await(id, parentIdle)
	close(one)
	c.Await(id, func(t api.Task) bool { return strings.HasSuffix(*t.FinalResult, "the child has finished") })
	polls := c.requests("/session/status")
	harness.Eventually(t, "more polls than any limit counts", func() bool { return c.requests("/session/status") > polls+20 })
	assert.Equal(t, "status with a child left", c.Task(0, "status", id).Status, api.Running)
	close(two)
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "actions and tokens", []any{task.Actions, *task.Tokens}, []any{map[string]int{"task": 2, "bash": 2}, 9 * 12})

	// The parent's "started" is no answer when its child never reports.
	task = c.RunToEnd(api.Timeout, model.Script(child(make(chan struct{})), kit.Say("started")), "--timeout", "2")
	assert.Equal(t, "the next round", c.Task(0, "send", task.TaskID, says("next").Prompt, "--wait").Answer, "next")
}

func TestAnEngineThatIgnoresSIGTERMIsEnded(t *testing.T) {
	t.Parallel()
	c := onStandIn(t, kit.IgnoreSIGTERM)
	for _, how := range []string{"shutdown", "kill"} {
		command, pid := harness.SleepCommand(t)
		id := c.Start(model.Script(kit.Bash(command)))
		tool := pid()
		engine, guard, supervisor := c.PIDsBehind(id)
		harness.Signal(t, engine, syscall.SIGTERM)
		assert.Equal(t, "the engine that serves after SIGTERM", c.EnginePID(c.RunToEnd(api.OK, says("hi")).TaskID), engine)
		if how == "kill" {
			harness.Signal(t, supervisor, os.Kill)
		} else {
			c.Run(0, "shutdown", "--force")
			assert.Equal(t, "the engine outlives the command", harness.Alive(engine), false)
		}
		harness.AwaitExit(t, engine, guard, supervisor, tool)
	}
}
