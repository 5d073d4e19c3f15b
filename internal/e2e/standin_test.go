package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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

func onStandIn(t *testing.T, faults ...string) standIn {
	t.Parallel()
	c := private(t, kit.DevEco)
	path := filepath.Join(c.Dir, "standin-deveco")
	assert.NoError(t, os.Symlink(helper(t, "standin"), path))
	s := standIn{c.with("DE_RUN_ENGINE="+path, "STANDIN_DIR="+c.Dir)}
	for _, fault := range faults {
		s.set(fault, "")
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

func (s standIn) set(fault, content string) { s.write(filepath.Join(s.Dir, fault), content) }

func (s standIn) unset(fault string) { assert.NoError(s.t, os.Remove(filepath.Join(s.Dir, fault))) }

// requests counts the engine's requests whose path ends so.
func (s standIn) requests(end string) int {
	return strings.Count(s.file(filepath.Join(s.Dir, "requests")), end+"\n")
}

func steps(lines ...string) *kit.Script { return &kit.Script{Prompt: strings.Join(lines, "\n")} }

func plainError(message string) string {
	return fmt.Sprintf(`error={"name":"UnknownError","data":{"message":%q}}`, message)
}

func httpError(status int, message, body string) string {
	return fmt.Sprintf(`error={"name":"APIError","data":{"message":%q,"statusCode":%d,"responseBody":%q}}`, message, status, body)
}

var newSessionLimit = plainError(`{"message":"New session request rate exceeded","type":"UserSessionLimitExceeded"}`)

func TestDevEcosErrorsNameTheNextCommand(t *testing.T) {
	c := onStandIn(t)
	const login, send = "`deveco auth login`; then de-run send TASK", "de-run send TASK"
	for _, test := range []struct {
		step string
		kind api.Kind
		hint string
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
		{`error={"name":"QueueError","data":{"position":7,"message":"7 ahead of you"}}`, api.KindRateLimit, send},
		{httpError(403, "Forbidden", `{"error":{"type":"UserRateLimit"}}`), api.KindRateLimit, send},
		{httpError(429, "Slow down", ""), api.KindRateLimit, send},
		{httpError(429, "Refused", `{"error":{"type":"FreeUsageLimitError"}}`), api.KindQuota, "when it resets, " + send},
		{plainError("ProviderNoProvidersError"), api.KindModel, "de-run models"},
	} {
		t.Log(test.step)
		sent := c.requests("/prompt_async")
		task := c.finish(api.Failed, steps(test.step))
		failedWith(t, task, test.kind)
		contains(t, *task.ErrorHint, strings.ReplaceAll(test.hint, "TASK", task.TaskID))
		contains(t, string(task.Error), `"name"`)
		assert.Equal(t, "prompts sent", c.requests("/prompt_async")-sent, 1)
	}
}

func TestDevEcosQueueIsShownAndOutlasted(t *testing.T) {
	c := onStandIn(t)
	const queued = "retry=WaitingInLine: 7 ahead of you"
	id := c.start(steps(queued, "await="+c.path("turn"), "say=served"))
	contains(t, c.until(id, blockedBy("rate_limit")).Blocked.Message, "7 ahead of you")
	c.write("turn", "")
	assert.Equal(t, "answer", c.ends(api.OK, id).Answer, "served")

	// From 0.2.5 DevEco waits in line for ever.
	task := c.finish(api.Timeout, steps(queued, "hang"), "--timeout", "3")
	failedWith(t, task, api.KindRateLimit)
	contains(t, string(task.Error), "7 ahead of you")
}

func TestARefusedNewSessionIsHeldAndResent(t *testing.T) {
	c := onStandIn(t).hasty()
	prompts := func(task api.Task) int { return c.requests(*task.SessionID + "/prompt_async") }
	always := c.start(steps(newSessionLimit))

	// The hold is longer than the round's limit.
	id := c.start(steps("say=admitted", "first=1", newSessionLimit), "--timeout", "4")
	task := c.ends(api.OK, id)
	assert.Equal(t, "answer, rounds and prompts", []any{task.Answer, statuses(task.History), prompts(task)}, []any{"admitted", []api.Status{api.OK}, 2})

	// Once the model has said or done anything, the prompt is not sent again.
	for _, effect := range []string{"calls=1", "narrate=Let me look."} {
		task = c.finish(api.Failed, steps(effect, newSessionLimit))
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
	id := c.start(steps(newSessionLimit))
	task := c.until(id, blockedBy("rate_limit"))
	contains(t, task.Blocked.Message, "resend 1 of 3")
	assert.Equal(t, "status and the hold's length", []any{task.Status, int(*task.Blocked.Until - task.UpdatedAt + 0.5)}, []any{api.Queued, 60})
	c.run(0, "cancel", id)
	c.ends(api.Cancelled, id)
	assert.Equal(t, "prompts", c.requests("/prompt_async"), 1)
}

func TestDevEcosProviderIsRefreshedBeforeAnotherIsChosen(t *testing.T) {
	c := onStandIn(t, "logged-out")
	assert.Equal(t, "model", *c.finish(api.OK, steps("hi")).Model, "acme/m")
	contains(t, c.run(0, "doctor").stdout, "deveco auth login")
	task := c.finish(api.Failed, steps(plainError("Model not found: deveco/GLM.")), "--model", "deveco/GLM")
	failedWith(t, task, api.KindAuth)
	contains(t, *task.ErrorHint, "deveco auth login")

	// The user logs in while another task keeps the directory in use.
	neighbour := c.start(steps("await=" + c.path("go")))
	c.until(neighbour, func(t api.Task) bool { return t.Status == api.Running })
	c.unset("logged-out")
	c.set(".local/share/deveco/auth.json", "token")
	task = c.finish(api.OK, steps("hi"))
	assert.Equal(t, "model", *task.Model, "deveco/GLM")
	assert.Equal(t, "engine", c.enginePID(task.TaskID), c.enginePID(neighbour))
	c.write("go", "")
	c.ends(api.OK, neighbour)

	refreshes := c.requests("/provider/refresh")
	c.fresh("other").finish(api.OK, steps("hi"))
	assert.Equal(t, "refreshes once it is connected", c.requests("/provider/refresh"), refreshes)
}

func TestDoctorFindsMissingConsentAndLeavesItToTheUser(t *testing.T) {
	c := onStandIn(t, "no-consent")
	contains(t, c.run(1, "doctor").stdout, "agreement has not been accepted", "deveco auth consent")
	assert.Equal(t, "attempts to accept it", c.requests("POST /global/product-agreement"), 0)
	c.unset("no-consent")
	c.run(0, "doctor")
}

func TestAnEngineThatCannotServeIsRefusedByName(t *testing.T) {
	for fault, words := range map[string][]string{
		"old":       {"version 1.0.0-standin", "too old", "/session/ID/prompt_async, /question", "upgrade it"},
		"html":      {"does not speak the API", "text/html", "OpenCode 2", "--engine"},
		"other-api": {"does not speak the API", "HTTP 404", "--engine"},
		"exit":      {"exited with code 3", "database is locked", "serve.log", "de-run doctor"},
	} {
		t.Run(fault, func(t *testing.T) {
			c := onStandIn(t)
			c.set(fault, "database is locked")
			task := c.finish(api.Failed, steps("say=served"))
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
		c.set("version", start.version)
		c.finish(api.OK, steps("hi"))
		assert.Equal(t, "checks", c.requests("GET /doc"), start.checks)
		// DevEco's own routes are remembered with the result.
		c.set("no-consent", "")
		contains(t, c.run(1, "doctor").stdout, start.version, "deveco auth consent")
		c.unset("no-consent")
		c.run(0, "shutdown")
	}
}

func TestAStaleBusyStatusIsClearedAndTheResultKept(t *testing.T) {
	c := onStandIn(t).hasty()
	task := c.finish(api.OK, steps("say=kept", "stay-busy"))
	assert.Equal(t, "answer", task.Answer, "kept")
	assert.Equal(t, "the next round", c.task(0, "send", task.TaskID, "say=next", "--wait").Answer, "next")
	failedWith(t, c.finish(api.Incomplete, steps("say=", "stay-busy")), api.KindNoAnswer)
}

func TestAPromptThatIsNeverAnsweredEnds(t *testing.T) {
	c := onStandIn(t).hasty()
	// The answer of the round before must not pass for this one's.
	id := c.finish(api.OK, steps("say=earlier")).TaskID
	c.run(0, "send", id, "no-reply")
	task := c.ends(api.Incomplete, id)
	failedWith(t, task, api.KindNoAnswer)
	assert.Equal(t, "answer", task.Answer, "")
	assert.Equal(t, "the next round", c.task(0, "send", id, "say=later", "--wait").Answer, "later")

	// A prompt that was not even stored may yet run, so only the engine's end proves the stop.
	engine := c.enginePID(id)
	c.run(0, "send", id, "drop")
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
	sendFails(c.finish(api.OK, steps("wrap-ids")).TaskID, "ID clock wrapped", "start a new task")

	task := c.finish(api.Failed, steps("unreadable"))
	failedWith(t, task, api.KindSession)
	sendFails(task.TaskID, "can no longer read", "start a new task")

	task = c.finish(api.OK, steps("hi"))
	c.run(0, "shutdown")
	c.unset(*task.SessionID + ".json")
	sendFails(task.TaskID, "has no session", "start a new task")
}

func TestBackgroundChildrenOutlastEveryIdleLimit(t *testing.T) {
	c := onStandIn(t).hasty()
	parentIdle := func(t api.Task) bool { return *t.FinalResult == "started" && api.Value(t.UpstreamStatus) == "idle" }
	id := c.start(steps("background="+c.path("one"), "background="+c.path("two"), "say=started"))
	c.until(id, parentIdle)
	c.write("one", "")
	c.until(id, func(t api.Task) bool { return strings.HasSuffix(*t.FinalResult, "the child has finished") })
	polls := c.requests("/session/status")
	eventually(t, "more polls than any limit counts", func() bool { return c.requests("/session/status") > polls+20 })
	assert.Equal(t, "status with a child left", c.task(0, "status", id).Status, api.Running)
	c.write("two", "")
	task := c.ends(api.OK, id)
	assert.Equal(t, "actions and tokens", []any{task.Actions, task.Tokens}, []any{map[string]int{"task": 2, "bash": 2}, 9 * 12})

	// The parent's "started" is no answer when its child never reports.
	task = c.finish(api.Timeout, steps("background="+c.path("never"), "say=started"), "--timeout", "2")
	assert.Equal(t, "the next round", c.task(0, "send", task.TaskID, "say=next", "--wait").Answer, "next")
}

func (s standIn) pidIn(name string) (pid int) {
	eventually(s.t, "a process ID in "+name, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(s.file(name)))
		return pid != 0
	})
	return pid
}

func TestAnEngineThatIgnoresSIGTERMIsEnded(t *testing.T) {
	c := onStandIn(t, "ignore-sigterm")
	for _, how := range []string{"shutdown", "kill"} {
		id := c.start(steps("child=" + c.path(how)))
		tool := c.pidIn(how)
		engine, guard, supervisor := c.family(id)
		signal(t, engine, syscall.SIGTERM)
		assert.Equal(t, "the engine that serves after SIGTERM", c.enginePID(c.finish(api.OK, steps("hi")).TaskID), engine)
		if how == "kill" {
			signal(t, supervisor, os.Kill)
		} else {
			c.run(0, "shutdown", "--force")
			assert.Equal(t, "the engine outlives the command", alive(engine), false)
		}
		gone(t, engine, guard, supervisor, tool)
	}
}
