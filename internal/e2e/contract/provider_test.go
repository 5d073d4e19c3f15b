package contract

import (
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestProviderErrorsGiveTheCauseAndTheNextCommand(t *testing.T) {
	onEnginesWith(t, kit.CallNews, func(t *testing.T, c harness.Caller) {
		id := c.Start(model.Script(kit.Reply{Status: 401, Text: "bad key " + kit.APIKey}, kit.Say("logged in")))
		out := c.Run(1, "wait", id).Stdout
		assert.Contains(t, out, "failed (auth)", "401", "bad key", c.Home.Engine.Name+" auth login", "de-run send "+id)
		assert.Lacks(t, out+c.Run(0, "status", id, "--json").Stdout, kit.APIKey)
		assert.Equal(t, "answer", c.Task(0, "send", id, "continue", "--wait").Answer, "logged in")

		limited := kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 800}
		id = c.Start(model.Script(limited))
		task := c.Await(id, harness.BlockedBy("rate_limit"))
		assert.Equal(t, "the next try is far away", *task.Blocked.Until-*task.StartedAt > 700, true)
		assert.Contains(t, c.Run(0, "status", id).Stdout, "Rate limit reached", "next try in", "de-run cancel "+id)
		task = c.Task(0, "send", id, model.Script(kit.Reply{Status: 500, Text: "oops", RetryAfter: 1}, kit.Say("retried")).Prompt, "--wait")
		assert.Equal(t, "after a retry", []any{task.Answer, task.Blocked}, []any{"retried", (*api.Blocked)(nil)})

		id = c.Start(model.Script(kit.Reply{Status: 503, Text: "overloaded", RetryAfter: 800}))
		assert.Contains(t, c.Await(id, harness.BlockedBy("retry")).Blocked.Message, "verloaded")
		c.Run(0, "cancel", id)

		id = c.Start(model.Script(limited), "--timeout", c.ShortTimeout())
		assert.Contains(t, c.Run(1, "wait", id).Stdout, "timeout (rate_limit)", "Rate limit reached", "de-run send "+id)
	})
}

func TestModelIsChosenInTheManualsOrder(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		choice := func(c harness.Caller, flags ...string) string {
			script := model.Script(kit.Say("hi"))
			task := c.RunToEnd(api.OK, script, flags...)
			assert.Equal(t, "the model that was called", "mock/"+script.Requests()[0].Model, *task.Model)
			assert.Equal(t, "history", task.History[0].ModelSource, task.ModelSource)
			return *task.Model + " " + *task.ModelSource
		}
		assert.Equal(t, "nothing set", choice(c), "mock/m provider_default")

		// The default agent's model is gone, so the choice falls back.
		project := c.InNewDir("configured")
		project.Write("opencode.json", `{"model": "mock/alt", "agent": {"build": {"model": "gone/x"},
			"review": {"mode": "primary", "model": "mock/gpt-3.5", "prompt": "YOU REVIEW"}}}`)
		assert.Equal(t, "config", choice(project), "mock/alt config")
		assert.Equal(t, "agent", choice(project, "--agent", "review"), "mock/gpt-3.5 agent")
		assert.Equal(t, "explicit", choice(project, "--agent", "review", "--model", "mock/m"), "mock/m explicit")

		script := model.Script(kit.Say("one"), kit.Say("two"))
		id := project.RunToEnd(api.OK, script, "--agent", "review").TaskID
		task := project.Task(0, "send", id, "more", "--wait")
		assert.Equal(t, "a later round", *task.Model+" "+*task.ModelSource, "mock/gpt-3.5 session")
		assert.Contains(t, script.Requests()[1].Messages[0].Text, "YOU REVIEW")

		models := harness.RunJSON[api.Models](c, 0, "models", "--dir", project.Dir)
		assert.Equal(t, "models", models.Models, []api.Model{{Model: "mock/alt", Name: "alt", Images: true}, {Model: "mock/gpt-3.5", Name: "gpt-3.5"}, {Model: "mock/m", Name: "m", ProviderDefault: true}})
		assert.Equal(t, "default", *models.DefaultModel+" "+*models.DefaultSource, "mock/alt config")
		for _, args := range [][]string{nil, {"--help"}} {
			assert.Contains(t, strings.Join(strings.Fields(project.Run(0, args...).Stdout), " "), "de-run wait", "mock/alt alt (default)")
		}
	})
}

func TestErrorsBeforeAnyReplyEndTheTask(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		never := model.Script()
		task := c.RunToEnd(api.Failed, never, "--model", "mock/nope")
		harness.FailedWith(t, task, api.KindModel)
		assert.Contains(t, string(task.Error), `"name"`, "mock/nope")
		assert.Contains(t, *task.ErrorHint, "de-run models")

		// For this one the engine stores no message and never goes idle.
		task = c.RunToEnd(api.Failed, never, "--agent", "nope")
		harness.FailedWith(t, task, api.KindUsage)
		assert.Contains(t, string(task.Error), "Agent not found")
		assert.Equal(t, "model calls", never.Calls(), 0)
	})
}

func TestNoConnectedModel(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("unconnected")
		c.Write("opencode.json", `{"disabled_providers": ["mock"]}`)
		task := c.RunToEnd(api.Failed, model.Script())
		harness.FailedWith(t, task, api.KindModel)
		assert.Equal(t, "round and session", []any{task.Round, task.SessionID}, []any{0, (*string)(nil)})
		models := harness.RunJSON[api.Models](c, 0, "models")
		assert.Equal(t, "models", []any{models.Models, models.DefaultModel}, []any{[]api.Model{}, (*string)(nil)})
		assert.Contains(t, c.Run(1, "doctor").Stdout, c.Home.Engine.Version, "no connected model", c.Home.Engine.Name+" auth login")
	})
}
