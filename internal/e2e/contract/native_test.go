package contract

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAStopEndsANativeToolsProcessesAndNoOthers(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("native")
		c.Write("opencode.json", fmt.Sprintf(`{"$schema": "none", "mcp": {"files": {"type": "local", "command": [%q], "timeout": 120000}}}`, c.Helper("mcptool")))
		c.Write(".opencode/tools/build.js", kit.NativeToolSource)
		assert.NoError(t, kit.StubInstall(c.Path(".opencode")))
		build := func(laterSteps ...string) (id string, pid int) {
			command, awaitPID := harness.SleepCommand(t)
			id = c.Start(model.Script(kit.Native("build", append([]string{command + "; true"}, laterSteps...)...)))
			pid = awaitPID()
			c.Await(id, func(task api.Task) bool { return task.TotalActions == 1 })
			return id, pid
		}
		// The first tool goes on to another step when its process is ended.
		nextStep := c.Path("next.pid")
		first, firstPID := build("echo $$ >" + nextStep + "; exec sleep 300")
		second, secondPID := build()

		c.Run(0, "cancel", first)
		c.AwaitEnd(api.Cancelled, first)
		assert.Equal(t, "which builds run", []bool{harness.Alive(firstPID), harness.Alive(secondPID)}, []bool{false, true})

		nextPID, _ := strconv.Atoi(strings.TrimSpace(c.Read(nextStep))) // a step that was ended at once wrote nothing
		assert.Equal(t, "the next step runs", harness.Alive(nextPID), false)

		c.Run(0, "send", second, model.Script(kit.Call("files_touch", kit.Args{"path": c.Path("mcp.txt")}), kit.Say("done")).Prompt, "--wait")
		assert.Equal(t, "the second build runs", harness.Alive(secondPID), false)
		assert.Equal(t, "the MCP server still works", c.Exists("mcp.txt"), true)
	})
}
