package contract

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestTheEngineLeavesTheProjectsConfigAsItWas(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		const config = "{\r\n  // ours\r\n  \"model\": \"mock/alt\"\r\n}\r\n"
		c = c.InNewRepo("opencode.json", config)
		before, err := os.Stat(c.Path("opencode.json"))
		assert.NoError(t, err)
		task := c.RunToEnd(api.OK, model.Script(kit.Say("read")), "--read-only")
		after, err := os.Stat(c.Path("opencode.json"))
		assert.NoError(t, err)
		assert.Equal(t, "model and warnings", []any{*task.Model, task.Warnings}, []any{"mock/alt", []string{}})
		assert.Equal(t, "content and time", []any{c.Read("opencode.json"), after.ModTime().Equal(before.ModTime())}, []any{config, true})
	})
}

// One test has all that needs another environment, since each such test costs an engine.
func TestWhatTheCallersEnvironmentAsksForHolds(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("ci.json", `{"model": "absent/big", "permission": {"bash": {"touch *": "deny"}}}`)
		c = c.WithEnv(c.Home.Var("CONFIG", "ci.json"), "EDITOR=sleep 300;", "GIT_EDITOR=sleep 300;")
		script := model.Script(kit.Bash("touch made"), kit.Bash("git -c user.name=a -c user.email=b commit --allow-empty"), kit.Say("done"))
		task := c.RunToEnd(api.OK, script)
		assert.Equal(t, "a denied command ran", c.Exists("made"), false)
		assert.Equal(t, "git status", c.Git("status", "--porcelain"), "")
		assert.Contains(t, script.Requests()[2].Last("tool"), "empty commit message")

		const warning = "absent/big is not connected, so mock/"
		assert.Contains(t, strings.Join(task.Warnings, "\n"), warning)
		assert.Contains(t, c.Run(0, "result", task.TaskID).Stdout, warning)
		assert.Contains(t, c.Run(0, "doctor").Stdout, warning, "auth login")
		assert.Equal(t, "with --model", c.RunToEnd(api.OK, model.Script(kit.Say("hi")), "--model", "mock/m").Warnings, []string{})
	})
}

func TestANamedModelNeverFallsToTheAnonymousProvider(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		// The scripted model plays OpenCode's hosted provider, with no login. The engine then drops every model that has a price.
		key := fmt.Sprintf(`,"apiKey":%q`, kit.APIKey)
		price := fmt.Sprintf(`,"cost":{"input":%d,"output":%d}`, kit.InputPrice, kit.OutputPrice)
		config := strings.NewReplacer(`"mock"`, `"opencode"`, key, "", price, "").Replace(kit.Config(model.URL()))
		c = c.WithEnv(c.Home.Var("CONFIG_CONTENT", config))
		named := c.InNewDir("named")
		named.Write("opencode.json", `{"model": "absent/big"}`)
		script := model.Script(kit.Say("hi"))
		task := named.RunToEnd(api.Failed, script)
		harness.FailedWith(t, task, api.KindModel)
		assert.Equal(t, "calls", script.Calls(), 0)
		assert.Contains(t, named.Run(1, "doctor").Stdout, "absent/big")

		named.RunToEnd(api.OK, script, "--model", "opencode/m")
		assert.Contains(t, *c.RunToEnd(api.OK, model.Script(kit.Say("hi"))).Model, "opencode/")
	})
}
