package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestEditsCountFromTheNextRound(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		chosen := func() (string, int) {
			task := c.RunToEnd(api.OK, model.Script(kit.Say("hi")))
			return *task.Model, c.EnginePID(task.TaskID)
		}
		c.WriteEngineConfig(c.Home.ConfigDir(), `{"model": "mock/alt"}`)
		gate := make(chan struct{})
		running := model.Script(kit.Reply{Text: "undisturbed", Gate: gate})
		id := c.Start(running)
		harness.AwaitCalls(t, running, 1)
		got, first := chosen()
		assert.Equal(t, "model, and the engine after it rewrote its own config", []any{got, first}, []any{"mock/alt", c.EnginePID(id)})

		c.WriteEngineConfig(c.Home.ConfigDir(), `{"model": "mock/gpt-3.5"}`)
		got, _ = chosen()
		assert.Equal(t, "after a global edit", got, "mock/gpt-3.5")
		close(gate)
		assert.Equal(t, "the running task", c.AwaitEnd(api.OK, id).Answer, "undisturbed")
		harness.AwaitExit(t, first)

		c = c.InNewDir("broken")
		c.WriteEngineConfig(".", `{"provider": {"x": {"options": {"apiKey": "sk-in-a-broken-file"}}} oops}`)
		task := c.RunToEnd(api.Failed, model.Script(kit.Say("fixed")))
		harness.FailedWith(t, task, api.KindEngine)
		assert.Contains(t, string(task.Error), "opencode.json", "line 1")
		assert.Lacks(t, string(task.Error), "sk-in-a-broken-file")
		c.WriteEngineConfig(".", `{"model": "mock/m"}`)
		task = c.Task(0, "send", task.TaskID, "continue", "--wait")
		assert.Equal(t, "after a project's fix", []string{*task.Model, task.Answer}, []string{"mock/m", "fixed"})
	})
}

func TestReadOnlyFollowsALaterDeny(t *testing.T) {
	aloneOnEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("denied later")
		c.Write("notes.txt", "private now")
		script := model.Script(kit.Say("one"), kit.Read(c.Path("notes.txt")), kit.Say("two"))
		id := c.RunToEnd(api.OK, script, "--read-only").TaskID
		c.WriteEngineConfig(".", `{"permission": {"read": {"*notes*": "deny"}}}`)
		c.Run(0, "send", id, "read it", "--wait")
		assert.Lacks(t, script.Requests()[2].Last("tool"), "private now")
	})
}

func TestANewLoginCountsFromTheNextRound(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.WithEnv(c.Home.Var("CONFIG_CONTENT", strings.Replace(kit.Config(model.URL()), fmt.Sprintf(`,"apiKey":%q`, kit.APIKey), "", 1)))
		// The build that plays DevEco keeps its logins under its own name.
		data := filepath.Join(c.Home.Dir, ".local", "share")
		assert.NoError(t, os.MkdirAll(filepath.Join(data, "opencode"), 0o700))
		assert.NoError(t, os.Symlink("opencode", filepath.Join(data, "deveco")))
		var engines []int
		for _, key := range []string{"old-key", "the-new-key"} {
			c.Write(filepath.Join(data, "opencode", "auth.json"), fmt.Sprintf(`{"mock": {"type": "api", "key": %q}}`, key))
			// Tasks that arrive together must not take each other for rounds that hold the old login.
			script := model.Script(kit.Reply{Text: "hi", Repeat: true})
			s := c.Snapshot(0, "--prompt", script.Prompt, "--prompt", script.Prompt, "--prompt", script.Prompt, "--wait")
			engines = append(engines, c.EnginePID(s.Tasks[0].TaskID))
			for _, request := range script.Requests() {
				assert.Equal(t, "key", request.Key, key)
			}
		}
		// DevEco rewrites its login every half hour, which must not cost an engine.
		assert.Equal(t, "the engine was kept", engines[0] == engines[1], c.Home.Engine.Name == kit.DevEco.Name)
	})
}
