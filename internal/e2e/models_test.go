package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestModelIsChosenInTheManualsOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		choice := func(c caller, flags ...string) string {
			script := model.Script(kit.Say("hi"))
			task := c.finish(api.OK, script, flags...)
			assert.Equal(t, "the model that was called", "mock/"+script.Requests()[0].Model, *task.Model)
			assert.Equal(t, "history", task.History[0].ModelSource, task.ModelSource)
			return *task.Model + " " + *task.ModelSource
		}
		assert.Equal(t, "nothing set", choice(c), "mock/m provider_default")

		// The default agent's model is gone, so the choice falls back.
		project := c.fresh("configured")
		project.write("opencode.json", `{"model": "mock/alt", "agent": {"build": {"model": "gone/x"},
			"review": {"mode": "primary", "model": "mock/gpt-3.5", "prompt": "YOU REVIEW"}}}`)
		assert.Equal(t, "config", choice(project), "mock/alt config")
		assert.Equal(t, "agent", choice(project, "--agent", "review"), "mock/gpt-3.5 agent")
		assert.Equal(t, "explicit", choice(project, "--agent", "review", "--model", "mock/m"), "mock/m explicit")

		script := model.Script(kit.Say("one"), kit.Say("two"))
		id := project.finish(api.OK, script, "--agent", "review").TaskID
		task := project.task(0, "send", id, "more", "--wait")
		assert.Equal(t, "a later round", *task.Model+" "+*task.ModelSource, "mock/gpt-3.5 session")
		contains(t, script.Requests()[1].Messages[0].Text, "YOU REVIEW")

		models := parsed[api.Models](c, 0, "models", "--dir", project.dir)
		assert.Equal(t, "models", models.Models, []api.Model{{Model: "mock/alt", Name: "alt"}, {Model: "mock/gpt-3.5", Name: "gpt-3.5"}, {Model: "mock/m", Name: "m", ProviderDefault: true}})
		assert.Equal(t, "default", *models.DefaultModel+" "+*models.DefaultSource, "mock/alt config")
		for _, args := range [][]string{nil, {"--help"}} {
			contains(t, strings.Join(strings.Fields(project.run(0, args...).stdout), " "), "de-run wait", "mock/alt alt (default)")
		}
	})
}

func TestErrorsBeforeAnyReplyEndTheTask(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		never := model.Script()
		task := c.finish(api.Failed, never, "--model", "mock/nope")
		failedWith(t, task, api.KindModel)
		contains(t, string(task.Error), `"name"`, "mock/nope")
		contains(t, *task.ErrorHint, "de-run models")

		// For this one the engine stores no message and never goes idle.
		task = c.finish(api.Failed, never, "--agent", "nope")
		failedWith(t, task, api.KindUsage)
		contains(t, string(task.Error), "Agent not found")
		assert.Equal(t, "model calls", never.Calls(), 0)
	})
}

func TestNoConnectedModel(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	c = c.with(c.Var("CONFIG_CONTENT", `{"enabled_providers": []}`))
	task := c.finish(api.Failed, model.Script())
	failedWith(t, task, api.KindModel)
	assert.Equal(t, "round and session", []any{task.Round, task.SessionID}, []any{0, (*string)(nil)})
	models := parsed[api.Models](c, 0, "models")
	assert.Equal(t, "models", []any{models.Models, models.DefaultModel}, []any{[]api.Model{}, (*string)(nil)})
	contains(t, c.run(1, "doctor").stdout, "1.19.5", "no connected model", "opencode auth login")
}

func TestDoctorOnAHealthyMachine(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		// A live task is no fault.
		defer c.run(0, "cancel", c.start(model.Script(kit.Reply{Stall: true})))
		diagnosis := parsed[api.Diagnosis](c, 0, "doctor")
		assert.Equal(t, "checks", len(diagnosis.Checks), 7)
		contains(t, c.run(0, "doctor").stdout, c.Command(), c.Engine.Version, "mock/m", c.State())
	})
}

func TestEngineDiscovery(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode).with("DE_RUN_ENGINE=", "PATH=/nowhere")
	for _, args := range [][]string{{"--prompt", "x"}, {"models"}, {"--sessions"}} {
		failure := parsed[api.Failure](c, 2, args...)
		assert.Equal(t, "kind", failure.ErrorKind, api.KindEngine)
		contains(t, failure.ErrorHint, "npm install -g @deveco/deveco-code", "opencode-ai")
	}
	out := c.run(2)
	contains(t, out.stdout, "de-run wait")
	contains(t, out.stderr, "no engine is installed")
	contains(t, c.run(1, "doctor").stdout, "no engine is installed", "npm install -g")
	contains(t, c.run(0, "help", "wait").stdout+c.run(0, "send", "--help").stdout+c.run(0, "--version").stdout, "--any", "--queue", "de-run ")
	contains(t, c.run(2, "--prompt", "x", "--engine", "./nope").stderr, "was not found")

	// These programs only have to be found: the receipt names the engine before it has started.
	install := func(path string) {
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, kit.WriteProgram(path, "#!/bin/sh\necho broken\nexit 7\n"))
	}
	install(filepath.Join(c.Dir, "path", "opencode"))
	c = c.with("PATH=" + filepath.Join(c.Dir, "path"))
	s := c.snapshot(0, "--prompt", "x")
	assert.Equal(t, "engine", s.Tasks[0].Engine, "opencode")
	contains(t, s.Warnings[0], "deveco was not found")

	install(filepath.Join(c.Dir, ".local", "bin", "deveco"))
	task := c.task(1, "--prompt", "x", "--wait")
	assert.Equal(t, "engine", task.Engine, "deveco")
	failedWith(t, task, api.KindEngine)
	contains(t, string(task.Error), "code 7", "broken")
	assert.Equal(t, "the flag", c.task(0, "--prompt", "x", "--engine", "opencode").Engine, "opencode")
	assert.Equal(t, "the variable", c.with("DE_RUN_ENGINE=opencode").task(0, "--prompt", "x").Engine, "opencode")
}

func TestSessionsComeFromTheEnginesDatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		task := c.finish(api.OK, model.Script(kit.Say("hi")), "--name", "listed")
		found := false
		for _, session := range parsed[[]api.Session](c, 0, "--sessions", "5000") {
			if session.SessionID == *task.SessionID && session.UpdatedAt > 1e12 {
				found = true
				assert.Equal(t, "title and dir", []string{session.Title, session.Dir}, []string{"listed", c.dir})
				contains(t, *session.Model, `"providerID":"mock"`)
			}
		}
		assert.Equal(t, "found", found, true)
		line := c.run(0, "--sessions", "1").stdout
		assert.Equal(t, "one line of JSON", json.Valid([]byte(line)) && strings.Count(line, "\n") == 1, true)
	})
}
