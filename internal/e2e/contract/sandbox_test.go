package contract

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// Each sandbox costs an engine's start, so two tasks show all that depends on the engine.
func TestAnEngineWorksInTheSandboxAndNothingOfItWritesOutside(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.ReadyForSandbox()
		// The engine adds a $schema to a config that lacks one, which it cannot do for the reviewer.
		config := fmt.Sprintf(`{"mcp": {"files": {"type": "local", "command": [%q], "timeout": 120000}}}`, c.Helper("mcptool"))
		c = c.InNewRepo("a.txt", "original\n", "opencode.json", config)
		byTool, byShell := c.InNewDir("tool"), c.InNewDir("shell")
		byChild, byServer := c.InNewDir("child"), c.InNewDir("server")
		plugin := filepath.Join(c.Home.ConfigDir(), "plugin.js")

		child := model.Script(kit.Bash("echo x >"+byChild.Path("f")), kit.Say("the child is done"))
		worker := model.Script(
			kit.Write(byTool.Path("f"), "x"),
			kit.Bash("echo x >"+byShell.Path("f")+"; sed -i s/original/edited/ "+c.Path("a.txt")+"; echo x >"+plugin),
			kit.Call("files_touch", kit.Args{"path": byServer.Path("f")}),
			kit.Delegate(child.Prompt),
			kit.Write("b.txt", "new\n"),
			kit.Bash("git add b.txt && git -c user.name=t -c user.email= commit -qm work && git log --format=%s -1 && mktemp"),
			kit.Say("done"))
		task := c.RunToEnd(api.OK, worker, "--sandbox", "--worktree")
		for _, path := range []string{byTool.Path("f"), byShell.Path("f"), byChild.Path("f"), byServer.Path("f"), plugin} {
			assert.Equal(t, path+" was written", c.Exists(path), false)
		}
		assert.Equal(t, "the caller's file", c.Read("a.txt"), "original\n")
		requests := worker.Requests()
		assert.Contains(t, systemText(requests[0]), "You work in a sandbox")
		assert.Contains(t, strings.ToLower(requests[3].Last("tool")), "denied")
		assert.Contains(t, child.Requests()[1].Last("tool"), "Permission denied")
		assert.Contains(t, requests[6].Last("tool"), "work\n", "de-run-sandbox-")
		assert.Equal(t, "the work", c.Read(filepath.Join(*task.Worktree, "b.txt")), "new\n")
		warnings := strings.Join(task.Warnings, "\n")
		assert.Contains(t, warnings, "--allow-write "+byTool.Dir, "--allow-write "+byShell.Dir, plugin+", which no --allow-write")
		assert.Lacks(t, warnings, "git status")

		// The first engine would otherwise stay beside the second.
		c.Run(0, "shutdown")
		c.Write("a.txt", "under review\n")
		reviewer := model.Script(kit.Bash("git diff; echo x >a.txt; echo x >.git/hooks/pre-commit"), kit.Say("reviewed"))
		c.RunToEnd(api.OK, reviewer, "--sandbox", "--read-only")
		offered := reviewer.Requests()[0].Tools
		assert.Equal(t, "editing tools are offered", slices.Contains(offered, "write") || slices.Contains(offered, "files_touch"), false)
		assert.Contains(t, reviewer.Requests()[1].Last("tool"), "+under review", "Permission denied")
		assert.Equal(t, "the caller's files", []any{c.Read("a.txt"), c.Exists(".git/hooks/pre-commit")}, []any{"under review\n", false})
	})
}
