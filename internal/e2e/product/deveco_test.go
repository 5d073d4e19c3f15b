package product

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// DevEco's errors are built from fragments of its source: no logged-in DevEco was run.

func plainError(message string) kit.Reply {
	return kit.EngineError("UnknownError", kit.ErrorData{Message: message})
}

func httpError(status int, message, body string) kit.Reply {
	return kit.EngineError("APIError", kit.ErrorData{Message: message, StatusCode: status, ResponseBody: body})
}

var newSessionLimit = plainError(`{"message":"New session request rate exceeded","type":"UserSessionLimitExceeded"}`)

func TestDevEcosErrorsNameTheNextCommand(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	const login, send = "`deveco auth login`; then de-run send TASK", "de-run send TASK"
	for _, test := range []struct {
		reply kit.Reply
		kind  api.Kind
		hint  string
	}{
		{reply: plainError("Sign in with HUAWEI ID to use this model"), kind: api.KindAuth, hint: login},
		{reply: plainError("The HUAWEI account changed"), kind: api.KindAuth, hint: login},
		{reply: httpError(401, "Token refresh failed", ""), kind: api.KindAuth, hint: login},
		{reply: plainError("Run `deveco auth consent` first"), kind: api.KindConsent, hint: "`deveco auth consent`; then " + send},
		{reply: plainError("The terms are not accepted.\nRun `deveco auth consent`."), kind: api.KindConsent, hint: "`deveco auth consent`"},
		{reply: httpError(403, "The service agreements changed", ""), kind: api.KindConsent, hint: "`deveco auth consent`"},
		{reply: plainError("DevEco Code is only available in Mainland China"), kind: api.KindProvider, hint: "de-run --engine opencode"},
		{reply: httpError(451, "DevEco Code is only available in Mainland China", ""), kind: api.KindProvider, hint: "de-run --engine opencode"},
		{reply: httpError(403, "Complete real-name verification", ""), kind: api.KindAuth, hint: "must complete it; then " + send},
		{reply: kit.EngineError("QueueError", kit.ErrorData{Message: "7 ahead of you"}), kind: api.KindRateLimit, hint: send},
		{reply: httpError(403, "Forbidden", `{"error":{"type":"UserRateLimit"}}`), kind: api.KindRateLimit, hint: send},
		{reply: httpError(429, "Slow down", ""), kind: api.KindRateLimit, hint: send},
		{reply: httpError(429, "Refused", `{"error":{"type":"FreeUsageLimitError"}}`), kind: api.KindQuota, hint: "de-run retry run_"},
		{reply: plainError("ProviderNoProvidersError"), kind: api.KindModel, hint: "de-run models"},
	} {
		t.Log(test.reply.Text)
		sent := c.requests("/prompt_async")
		task := c.RunToEnd(api.Failed, model.Script(test.reply), "--retries", "0")
		harness.FailedWith(t, task, test.kind)
		assert.Contains(t, *task.ErrorHint, strings.ReplaceAll(test.hint, "TASK", task.TaskID))
		assert.Contains(t, string(task.Error), `"name"`)
		assert.Equal(t, "prompts sent", c.requests("/prompt_async")-sent, 1)
	}
}

func TestDevEcosQueueIsShownAndOutlasted(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	queued := kit.Reply{Status: 429, Text: "WaitingInLine: 7 ahead of you"}
	turn := make(chan struct{})
	id := c.Start(model.Script(queued, kit.Reply{Text: "served", Gate: turn}))
	assert.Contains(t, c.Await(id, harness.BlockedBy("rate_limit")).Blocked.Message, "7 ahead of you")
	close(turn)
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "served")

	// From 0.2.5 DevEco waits in line for ever.
	task := c.RunToEnd(api.Timeout, model.Script(queued, kit.Reply{Stall: true}), "--timeout", "3")
	harness.FailedWith(t, task, api.KindRateLimit)
	assert.Contains(t, string(task.Error), "7 ahead of you")
}

func TestARefusedNewSessionIsHeldAndResent(t *testing.T) {
	t.Parallel()
	c := onStandIn(t).withShortWaits()
	prompts := func(task api.Task) int { return c.requests(*task.SessionID + "/prompt_async") }
	always := c.Start(model.Script(slices.Repeat([]kit.Reply{newSessionLimit}, 9)...))

	// The hold is longer than the round's limit.
	id := c.Start(model.Script(newSessionLimit, kit.Say("admitted")), "--timeout", "4")
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "answer, rounds and prompts", []any{task.Answer, harness.Statuses(task.History), prompts(task)}, []any{"admitted", []api.Status{api.OK}, 2})

	// Once the model has said or done anything, the prompt is not sent again.
	// After words alone, only a compaction makes the engine call the model again.
	for effect, reply := range map[string]kit.Reply{"a call": kit.Bash("true"), "words": {Text: "Let me look.", Tokens: 99000}} {
		task = c.RunToEnd(api.Failed, model.Script(reply, newSessionLimit), "--retries", "0")
		harness.FailedWith(t, task, api.KindRateLimit)
		assert.Equal(t, "prompts after "+effect, prompts(task), 1)
	}

	task = c.AwaitEnd(api.Failed, always)
	harness.FailedWith(t, task, api.KindRateLimit)
	assert.Contains(t, *task.ErrorHint, "de-run send "+always)
	assert.Equal(t, "rounds and prompts", []int{len(task.History), prompts(task)}, []int{1, 1 + 3})
}

func TestAHoldIsShownAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	id := c.Start(model.Script(newSessionLimit))
	task := c.Await(id, harness.BlockedBy("rate_limit"))
	assert.Contains(t, task.Blocked.Message, "resend 1 of 3")
	assert.Equal(t, "status and the hold's length", []any{task.Status, int(*task.Blocked.Until - task.UpdatedAt + 0.5)}, []any{api.Queued, 60})
	c.Run(0, "cancel", id)
	c.AwaitEnd(api.Cancelled, id)
	assert.Equal(t, "prompts", c.requests("/prompt_async"), 1)
}

func TestDevEcosProviderIsRefreshedBeforeAnotherIsChosen(t *testing.T) {
	t.Parallel()
	c := onStandIn(t, kit.LoggedOut)
	assert.Equal(t, "model", *c.RunToEnd(api.OK, says("hi")).Model, "acme/m")
	assert.Contains(t, c.Run(0, "doctor").Stdout, "deveco auth login")
	task := c.RunToEnd(api.Failed, model.Script(), "--model", "deveco/GLM")
	harness.FailedWith(t, task, api.KindAuth)
	assert.Contains(t, *task.ErrorHint, "deveco auth login")

	// The user logs in while another task keeps the directory in use.
	gate := make(chan struct{})
	neighbour := c.Start(model.Script(kit.Reply{Text: "done", Gate: gate}))
	c.Await(neighbour, func(t api.Task) bool { return t.Status == api.Running })
	c.unset(kit.LoggedOut)
	c.Write(filepath.Join(c.Home.Dir, ".local/share/deveco/auth.json"), "token")
	task = c.RunToEnd(api.OK, says("hi"))
	assert.Equal(t, "model", *task.Model, "deveco/GLM")
	assert.Equal(t, "engine", c.EnginePID(task.TaskID), c.EnginePID(neighbour))
	close(gate)
	c.AwaitEnd(api.OK, neighbour)

	refreshes := c.requests("/provider/refresh")
	c.InNewDir("other").RunToEnd(api.OK, says("hi"))
	assert.Equal(t, "refreshes once it is connected", c.requests("/provider/refresh"), refreshes)
}

func TestDoctorFindsMissingConsentAndLeavesItToTheUser(t *testing.T) {
	t.Parallel()
	c := onStandIn(t, kit.NoConsent)
	assert.Contains(t, c.Run(1, "doctor").Stdout, "agreement has not been accepted", "deveco auth consent")
	assert.Equal(t, "attempts to accept it", c.requests("POST /global/product-agreement"), 0)
	c.unset(kit.NoConsent)
	c.Run(0, "doctor")
}
