package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// These tests are for what a real engine cannot be made to do. DevEco's errors
// are built from fragments of its source: no logged-in DevEco was run.

// standIn is a caller whose engine is the stand-in, as DevEco.
type standIn struct{ caller }

func onStandIn(t *testing.T, switches ...kit.StandInSwitch) standIn {
	t.Parallel()
	c := private(t, kit.DevEco)
	path := filepath.Join(c.Dir, "standin-deveco")
	assert.NoError(t, os.Symlink(helper(t, "standin"), path))
	s := standIn{c.with("DE_RUN_ENGINE="+path, kit.StandInDirVar+"="+c.Dir, c.Var("CONFIG_CONTENT", devEcoConfig()))}
	for _, name := range switches {
		s.set(name, "")
	}
	return s
}

// A build whose hold lasts 5 s for 60, and whose polls come 25 times as often.
var hastyBuild = sync.OnceValues(func() (string, error) {
	return buildProduct("retimed", "de-run/internal/testkit/cmd/retimed")
})

func (s standIn) hasty() standIn {
	program, err := hastyBuild()
	assert.NoError(s.t, err)
	return standIn{s.using(program).with(`DE_RUN_TEST_TIMING={"Task.BackOff": "5s", "Engine.Poll": "200ms"}`)}
}

// devEcoConfig has DevEco's own provider, and one that the user pays for.
func devEcoConfig() string {
	return fmt.Sprintf(`{"provider": {"acme": {"options": {"baseURL": %[1]q}, "models": {"m": {}}},
		"deveco": {"options": {"baseURL": %[1]q}, "models": {"GLM": {"limit": {"context": 90000}}}}}}`, model.URL())
}

func (s standIn) set(name kit.StandInSwitch, content string) {
	s.write(filepath.Join(s.Dir, string(name)), content)
}

func (s standIn) unset(name kit.StandInSwitch) {
	assert.NoError(s.t, os.Remove(filepath.Join(s.Dir, string(name))))
}

// requests counts the engine's requests whose path ends so.
func (s standIn) requests(end string) int {
	return strings.Count(s.file(filepath.Join(s.Dir, kit.StandInRequestLog)), end+"\n")
}

func says(text string) *kit.Script { return model.Script(kit.Say(text)) }

// withFault adds one of the stand-in's prompt faults to a script's prompt.
func withFault(fault string, s *kit.Script) *kit.Script {
	s.Prompt += " " + fault
	return s
}

func plainError(message string) kit.Reply {
	return kit.EngineError("UnknownError", kit.ErrorData{Message: message})
}

func httpError(status int, message, body string) kit.Reply {
	return kit.EngineError("APIError", kit.ErrorData{Message: message, StatusCode: status, ResponseBody: body})
}

var newSessionLimit = plainError(`{"message":"New session request rate exceeded","type":"UserSessionLimitExceeded"}`)

func TestDevEcosErrorsNameTheNextCommand(t *testing.T) {
	c := onStandIn(t)
	const login, send = "`deveco auth login`; then de-run send TASK", "de-run send TASK"
	for _, test := range []struct {
		reply kit.Reply
		kind  api.Kind
		hint  string
	}{
		{plainError("Sign in with HUAWEI ID to use this model"), api.KindAuth, login},
		{plainError("The HUAWEI account changed"), api.KindAuth, login},
		{httpError(401, "Token refresh failed", ""), api.KindAuth, login},
		{plainError("Run `deveco auth consent` first"), api.KindConsent, "`deveco auth consent`; then " + send},
		{plainError("The terms are not accepted.\nRun `deveco auth consent`."), api.KindConsent, "`deveco auth consent`"},
		{httpError(403, "The service agreements changed", ""), api.KindConsent, "`deveco auth consent`"},
		{plainError("DevEco Code is only available in Mainland China"), api.KindProvider, "de-run --engine opencode"},
		{httpError(451, "DevEco Code is only available in Mainland China", ""), api.KindProvider, "de-run --engine opencode"},
		{httpError(403, "Complete real-name verification", ""), api.KindAuth, "must complete it; then " + send},
		{kit.EngineError("QueueError", kit.ErrorData{Message: "7 ahead of you"}), api.KindRateLimit, send},
		{httpError(403, "Forbidden", `{"error":{"type":"UserRateLimit"}}`), api.KindRateLimit, send},
		{httpError(429, "Slow down", ""), api.KindRateLimit, send},
		{httpError(429, "Refused", `{"error":{"type":"FreeUsageLimitError"}}`), api.KindQuota, "when it resets, " + send},
		{plainError("ProviderNoProvidersError"), api.KindModel, "de-run models"},
	} {
		t.Log(test.reply.Text)
		sent := c.requests("/prompt_async")
		task := c.finish(api.Failed, model.Script(test.reply))
		failedWith(t, task, test.kind)
		contains(t, *task.ErrorHint, strings.ReplaceAll(test.hint, "TASK", task.TaskID))
		contains(t, string(task.Error), `"name"`)
		assert.Equal(t, "prompts sent", c.requests("/prompt_async")-sent, 1)
	}
}

func TestDevEcosQueueIsShownAndOutlasted(t *testing.T) {
	c := onStandIn(t)
	queued := kit.Reply{Status: 429, Text: "WaitingInLine: 7 ahead of you"}
	turn := make(chan struct{})
	id := c.start(model.Script(queued, kit.Reply{Text: "served", Gate: turn}))
	contains(t, c.until(id, blockedBy("rate_limit")).Blocked.Message, "7 ahead of you")
	close(turn)
	assert.Equal(t, "answer", c.ends(api.OK, id).Answer, "served")

	// From 0.2.5 DevEco waits in line for ever.
	task := c.finish(api.Timeout, model.Script(queued, kit.Reply{Stall: true}), "--timeout", "3")
	failedWith(t, task, api.KindRateLimit)
	contains(t, string(task.Error), "7 ahead of you")
}

func TestARefusedNewSessionIsHeldAndResent(t *testing.T) {
	c := onStandIn(t).hasty()
	prompts := func(task api.Task) int { return c.requests(*task.SessionID + "/prompt_async") }
	always := c.start(model.Script(slices.Repeat([]kit.Reply{newSessionLimit}, 9)...))

	// The hold is longer than the round's limit.
	id := c.start(model.Script(newSessionLimit, kit.Say("admitted")), "--timeout", "4")
	task := c.ends(api.OK, id)
	assert.Equal(t, "answer, rounds and prompts", []any{task.Answer, statuses(task.History), prompts(task)}, []any{"admitted", []api.Status{api.OK}, 2})

	// Once the model has said or done anything, the prompt is not sent again.
	// After words alone, only a compaction makes the engine call the model again.
	for effect, reply := range map[string]kit.Reply{"a call": kit.Bash("true"), "words": {Text: "Let me look.", Tokens: 99000}} {
		task = c.finish(api.Failed, model.Script(reply, newSessionLimit))
		failedWith(t, task, api.KindRateLimit)
		assert.Equal(t, "prompts after "+effect, prompts(task), 1)
	}

	task = c.ends(api.Failed, always)
	failedWith(t, task, api.KindRateLimit)
	contains(t, *task.ErrorHint, "de-run send "+always)
	assert.Equal(t, "rounds and prompts", []int{len(task.History), prompts(task)}, []int{1, 1 + 3})
}

func TestAHoldIsShownAndCanBeCancelled(t *testing.T) {
	c := onStandIn(t)
	id := c.start(model.Script(newSessionLimit))
	task := c.until(id, blockedBy("rate_limit"))
	contains(t, task.Blocked.Message, "resend 1 of 3")
	assert.Equal(t, "status and the hold's length", []any{task.Status, int(*task.Blocked.Until - task.UpdatedAt + 0.5)}, []any{api.Queued, 60})
	c.run(0, "cancel", id)
	c.ends(api.Cancelled, id)
	assert.Equal(t, "prompts", c.requests("/prompt_async"), 1)
}

func TestDevEcosProviderIsRefreshedBeforeAnotherIsChosen(t *testing.T) {
	c := onStandIn(t, kit.LoggedOut)
	assert.Equal(t, "model", *c.finish(api.OK, says("hi")).Model, "acme/m")
	contains(t, c.run(0, "doctor").stdout, "deveco auth login")
	task := c.finish(api.Failed, model.Script(), "--model", "deveco/GLM")
	failedWith(t, task, api.KindAuth)
	contains(t, *task.ErrorHint, "deveco auth login")

	// The user logs in while another task keeps the directory in use.
	gate := make(chan struct{})
	neighbour := c.start(model.Script(kit.Reply{Text: "done", Gate: gate}))
	c.until(neighbour, func(t api.Task) bool { return t.Status == api.Running })
	c.unset(kit.LoggedOut)
	c.write(filepath.Join(c.Dir, ".local/share/deveco/auth.json"), "token")
	task = c.finish(api.OK, says("hi"))
	assert.Equal(t, "model", *task.Model, "deveco/GLM")
	assert.Equal(t, "engine", c.enginePID(task.TaskID), c.enginePID(neighbour))
	close(gate)
	c.ends(api.OK, neighbour)

	refreshes := c.requests("/provider/refresh")
	c.fresh("other").finish(api.OK, says("hi"))
	assert.Equal(t, "refreshes once it is connected", c.requests("/provider/refresh"), refreshes)
}

func TestDoctorFindsMissingConsentAndLeavesItToTheUser(t *testing.T) {
	c := onStandIn(t, kit.NoConsent)
	contains(t, c.run(1, "doctor").stdout, "agreement has not been accepted", "deveco auth consent")
	assert.Equal(t, "attempts to accept it", c.requests("POST /global/product-agreement"), 0)
	c.unset(kit.NoConsent)
	c.run(0, "doctor")
}

func TestAnEngineThatCannotServeIsRefusedByName(t *testing.T) {
	for fault, words := range map[kit.StandInSwitch][]string{
		kit.LackRoutes:    {"version 1.0.0-standin", "too old", "/session/ID/prompt_async, /question", "upgrade it"},
		kit.ServeOnlyHTML: {"does not speak the API", "text/html", "OpenCode 2", "--engine"},
		kit.ServeOtherAPI: {"does not speak the API", "HTTP 404", "--engine"},
		kit.ExitAtStart:   {"exited with code 3", "database is locked", "serve.log", "de-run doctor"},
	} {
		t.Run(string(fault), func(t *testing.T) {
			c := onStandIn(t)
			c.set(fault, "database is locked")
			task := c.finish(api.Failed, says("served"))
			failedWith(t, task, api.KindEngine)
			contains(t, string(task.Error)+*task.ErrorHint, words...)
			contains(t, c.run(2, "models").stderr, words...)
			contains(t, c.run(1, "doctor").stdout, words...)
			assert.Equal(t, "sessions made", c.requests("POST /session"), 0)

			// The refusal is not remembered, and the prompt is.
			c.unset(fault)
			assert.Equal(t, "answer", c.task(0, "send", task.TaskID, "continue", "--wait").Answer, "served")
		})
	}
}

func TestTheAPICheckIsRememberedForEachVersion(t *testing.T) {
	c := onStandIn(t)
	for _, start := range []struct {
		version string
		checks  int
	}{{"0.2.5", 1}, {"0.2.5", 1}, {"0.2.6", 2}} {
		c.set(kit.ReportVersion, start.version)
		c.finish(api.OK, says("hi"))
		assert.Equal(t, "checks", c.requests("GET /doc"), start.checks)
		// DevEco's own routes are remembered with the result.
		c.set(kit.NoConsent, "")
		contains(t, c.run(1, "doctor").stdout, start.version, "deveco auth consent")
		c.unset(kit.NoConsent)
		c.run(0, "shutdown")
	}
}

func TestAStaleBusyStatusIsClearedAndTheResultKept(t *testing.T) {
	c := onStandIn(t).hasty()
	task := c.finish(api.OK, withFault(kit.StayBusy, says("kept")))
	assert.Equal(t, "answer", task.Answer, "kept")
	assert.Equal(t, "the next round", c.task(0, "send", task.TaskID, says("next").Prompt, "--wait").Answer, "next")
	failedWith(t, c.finish(api.Incomplete, withFault(kit.StayBusy, says(""))), api.KindNoAnswer)
}

func TestAPromptThatIsNeverAnsweredEnds(t *testing.T) {
	c := onStandIn(t).hasty()
	// The answer of the round before must not pass for this one's.
	id := c.finish(api.OK, says("earlier")).TaskID
	c.run(0, "send", id, kit.NeverReply)
	task := c.ends(api.Incomplete, id)
	failedWith(t, task, api.KindNoAnswer)
	assert.Equal(t, "answer", task.Answer, "")
	assert.Equal(t, "the next round", c.task(0, "send", id, says("later").Prompt, "--wait").Answer, "later")

	// A prompt that was not even stored may yet run, so only the engine's end proves the stop.
	engine := c.enginePID(id)
	c.run(0, "send", id, kit.DropPrompt)
	contains(t, *c.ends(api.Orphaned, id).ErrorHint, "de-run recover "+id)
	task = c.task(0, "recover", id)
	assert.Equal(t, "status, answer and the engine's life", []any{task.Status, task.Answer, alive(engine)}, []any{api.Failed, "", false})
	assert.Equal(t, "prompts", c.requests("/prompt_async"), 4)
}

func TestASessionThatCannotBeContinuedSaysSo(t *testing.T) {
	c := onStandIn(t)
	sendFails := func(id, cause, hint string) {
		t.Helper()
		// A caller who tries again hears the same.
		for range 2 {
			task := c.task(1, "send", id, "more", "--wait")
			failedWith(t, task, api.KindSession)
			contains(t, string(task.Error), cause)
			contains(t, *task.ErrorHint, hint)
		}
	}
	sendFails(c.finish(api.OK, withFault(kit.WrapIDs, says("hi"))).TaskID, "ID clock wrapped", "start a new task")

	task := c.finish(api.Failed, withFault(kit.BreakTranscript, says("hi")))
	failedWith(t, task, api.KindSession)
	sendFails(task.TaskID, "can no longer read", "start a new task")

	task = c.finish(api.OK, says("hi"))
	c.run(0, "shutdown")
	assert.NoError(t, os.RemoveAll(filepath.Join(c.Dir, ".local/share/deveco")))
	sendFails(task.TaskID, "has no session", "start a new task")
}

func TestBackgroundChildrenOutlastEveryIdleLimit(t *testing.T) {
	c := onStandIn(t).hasty().caller
	wrapper := filepath.Join(c.Dir, "experimental-deveco")
	assert.NoError(t, kit.WriteProgram(wrapper, fmt.Sprintf("#!/bin/sh\nDEVECO_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true exec %q \"$@\"\n", filepath.Join(c.Dir, "standin-deveco"))))
	c = c.with("DE_RUN_ENGINE=" + wrapper)
	child := func(gate chan struct{}) kit.Reply {
		return kit.DelegateInBackground(model.Script(kit.Bash("true"), kit.Reply{Text: "found", Gate: gate}).Prompt)
	}
	one, two := make(chan struct{}), make(chan struct{})
	parentIdle := func(t api.Task) bool { return *t.FinalResult == "started" && api.Value(t.UpstreamStatus) == "idle" }
	id := c.start(model.Script(child(one), child(two), kit.Say("started"), kit.Reply{Text: "the child has finished", Repeat: true}))
	c.until(id, parentIdle)
	close(one)
	c.until(id, func(t api.Task) bool { return strings.HasSuffix(*t.FinalResult, "the child has finished") })
	polls := standIn{c}.requests("/session/status")
	eventually(t, "more polls than any limit counts", func() bool { return standIn{c}.requests("/session/status") > polls+20 })
	assert.Equal(t, "status with a child left", c.task(0, "status", id).Status, api.Running)
	close(two)
	task := c.ends(api.OK, id)
	assert.Equal(t, "actions and tokens", []any{task.Actions, task.Tokens}, []any{map[string]int{"task": 2, "bash": 2}, 9 * 12})

	// The parent's "started" is no answer when its child never reports.
	task = c.finish(api.Timeout, model.Script(child(make(chan struct{})), kit.Say("started")), "--timeout", "2")
	assert.Equal(t, "the next round", c.task(0, "send", task.TaskID, says("next").Prompt, "--wait").Answer, "next")
}

func TestAnEngineThatIgnoresSIGTERMIsEnded(t *testing.T) {
	c := onStandIn(t, kit.IgnoreSIGTERM)
	for _, how := range []string{"shutdown", "kill"} {
		command, pid := sleeper(t)
		id := c.start(model.Script(kit.Bash(command)))
		tool := pid()
		engine, guard, supervisor := c.family(id)
		signal(t, engine, syscall.SIGTERM)
		assert.Equal(t, "the engine that serves after SIGTERM", c.enginePID(c.finish(api.OK, says("hi")).TaskID), engine)
		if how == "kill" {
			signal(t, supervisor, os.Kill)
		} else {
			c.run(0, "shutdown", "--force")
			assert.Equal(t, "the engine outlives the command", alive(engine), false)
		}
		gone(t, engine, guard, supervisor, tool)
	}
}
