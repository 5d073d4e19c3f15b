package product

import (
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// withFailingToken has a Huawei login, of which DevEco lists no model until kit.LoggedOut is unset.
func withFailingToken(t *testing.T, switches ...kit.StandInSwitch) standIn {
	c := onStandIn(t, append(switches, kit.LoggedOut)...)
	c.Write(filepath.Join(c.Home.Dir, ".local/share/deveco/auth.json"), `{"deveco": {"access": "encrypted"}}`)
	return c
}

func TestAFailedTokenRefreshMovesNoTaskToAnotherProvider(t *testing.T) {
	t.Parallel()
	for version, switches := range map[string][]kit.StandInSwitch{"0.1": {kit.OldDevEco}, "0.2": nil} {
		t.Run(version, func(t *testing.T) {
			c := withFailingToken(t, switches...)
			script := says("hi")
			task := c.RunToEnd(api.Failed, script)
			harness.FailedWith(t, task, api.KindAuth)
			assert.Contains(t, string(task.Error), "no other provider is used")
			assert.Equal(t, "model calls", script.Calls(), 0)
			assert.Contains(t, c.Run(1, "doctor").Stdout, "did not load its models")
			assert.Equal(t, "a model that is named", *c.RunToEnd(api.OK, says("hi"), "--model", "acme/m").Model, "acme/m")

			c.unset(kit.LoggedOut)
			task = c.Task(0, "send", task.TaskID, "continue", "--wait")
			assert.Equal(t, "model and answer", []string{*task.Model, task.Answer}, []string{"deveco/GLM", "hi"})

			// The session's own model is not given up for the config's either.
			c.set(kit.LoggedOut, "")
			c.WriteEngineConfig(c.Path("."), `{"model": "acme/m"}`)
			harness.FailedWith(t, c.Task(1, "send", task.TaskID, says("again").Prompt, "--wait"), api.KindAuth)
			assert.Equal(t, "the config's model", *c.RunToEnd(api.OK, says("hi")).Model, "acme/m")
		})
	}
}

func TestARunningRoundDoesNotKeepOthersOnAListThatLacksDevEco(t *testing.T) {
	t.Parallel()
	c := withFailingToken(t, kit.OldDevEco)
	gate := make(chan struct{})
	held := model.Script(kit.Reply{Text: "done", Gate: gate})
	neighbour := c.Start(held, "--model", "acme/m")
	harness.AwaitCalls(t, held, 1)
	c.unset(kit.LoggedOut)
	c.RunToEnd(api.OK, says("hi"), "--model", "deveco/GLM")
	close(gate)
	c.AwaitEnd(api.OK, neighbour)
}

func TestAConfigThatLeavesDevEcoOutIsHeeded(t *testing.T) {
	t.Parallel()
	c := withFailingToken(t)
	for name, config := range map[string]string{"off": `{"disabled_providers": ["deveco"]}`, "only": `{"enabled_providers": ["acme"]}`} {
		project := c.InNewDir(name)
		project.WriteEngineConfig(project.Path("."), config)
		assert.Equal(t, name, *project.RunToEnd(api.OK, says("hi")).Model, "acme/m")
	}
}

func TestAFailedRefreshOrLookAtTheAgreementIsTold(t *testing.T) {
	t.Parallel()
	c := onStandIn(t, kit.LoggedOut, kit.FailDevEcoRoutes)
	assert.Contains(t, strings.Join(c.RunToEnd(api.OK, says("hi")).Warnings, "\n"), "did not refresh its list of models", "500")
	assert.Contains(t, c.Run(1, "doctor").Stdout, "did not say whether its agreement", "did not refresh")
	c.unset(kit.LoggedOut)
	c.unset(kit.FailDevEcoRoutes)
	task := c.RunToEnd(api.OK, says("hi"))
	assert.Equal(t, "model and warnings", []any{*task.Model, len(task.Warnings)}, []any{"deveco/GLM", 0})
}

func TestAReadOnlyTaskKeepsDevEcosToolsThatOnlyRead(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	for _, name := range []string{"arkts_knowledge_search", "build_project"} {
		c.Write(".deveco/tools/"+name+".js", kit.NativeToolSource)
	}
	script := says("hi")
	c.RunToEnd(api.OK, script, "--read-only")
	assert.Equal(t, "tools", strings.Join(script.Requests()[0].Tools, " "), "arkts_knowledge_search read glob grep skill")

	c.WriteEngineConfig(c.Path("."), `{"permission": {"skill": "deny", "arkts_*": "deny"}}`)
	script = says("hi")
	c.RunToEnd(api.OK, script, "--read-only")
	assert.Equal(t, "tools that the user's rules leave", strings.Join(script.Requests()[0].Tools, " "), "read glob grep")
}
