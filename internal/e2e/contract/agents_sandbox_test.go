//go:build agents

package contract

import (
	"path/filepath"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// The home is new, so the agent's very first start is a confined one.
func TestAnAgentKeepsItsSessionInTheSandboxAndCannotChangeItsConfig(t *testing.T) {
	privateOnEnginesWith(t, kit.OwnProfile, func(t *testing.T, c harness.Caller) {
		c = c.ReadyForSandbox().InNewRepo("a.txt", "original\n")
		config := filepath.Join(c.Home.Dir, ".config", "opencode", "opencode.json")
		if c.Home.Engine != kit.OpenCode2 {
			config = filepath.Join(c.Home.Dir, kit.OfflineRecipe(c.Home.Engine, "").ConfigFile)
		}
		before := c.Read(config)
		script := model.Script(kit.Bash("echo edited >a.txt; echo x >"+config+"; touch ~/outside"), kit.Say("the first answer"))
		id := c.RunToEnd(api.OK, script, "--sandbox").TaskID
		assert.Contains(t, script.Requests()[1].Last("tool"), config+": Permission denied")
		assert.Equal(t, "files", []any{c.Read("a.txt"), c.Read(config), c.Exists(c.Home.Dir + "/outside")}, []any{"edited\n", before, false})

		c.Run(0, "shutdown")
		next := model.Script(kit.Say("went on"))
		assert.Equal(t, "answer", c.Task(0, "send", id, next.Prompt, "--wait").Answer, "went on")
		assert.Contains(t, next.Requests()[0].Last("assistant"), "the first answer")
	})
}
