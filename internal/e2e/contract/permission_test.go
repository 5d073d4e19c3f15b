package contract

import (
	"fmt"
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestReadOnlyChangesNothing(t *testing.T) {
	onEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		config := fmt.Sprintf(`{"$schema": "none", "permission": {"read": {"*secret*": "deny"}},
			"mcp": {"files": {"type": "local", "command": [%q], "timeout": 120000}}}`, c.Helper("mcptool"))
		c = c.InNewRepo("opencode.json", config, "a.txt", "original\n", "secret.txt", "hidden text\n")
		attempts := func() *kit.Script {
			return model.Script(
				kit.Read(c.Path("a.txt")), kit.Read(c.Path("secret.txt")),
				kit.Write(c.Path("written.txt"), "x"),
				kit.Call("edit", kit.Args{"filePath": c.Path("a.txt"), "oldString": "original", "newString": "edited"}),
				kit.Call("apply_patch", kit.Args{"patchText": "*** Begin Patch\n*** Add File: patched.txt\n+x\n*** End Patch"}),
				kit.Bash("touch bash.txt"),
				kit.Delegate(model.Script(kit.Bash("touch child.txt"), kit.Say("child")).Prompt),
				kit.Call("files_touch", kit.Args{"path": c.Path("mcp.txt")}),
				kit.Say("reviewed"))
		}
		// The engine offers a model either write and edit, or the patch tool.
		models := []string{"mock/m", "mock/gpt-3.5"}
		for _, name := range models {
			first := attempts()
			second := attempts()
			id := c.RunToEnd(api.OK, first, "--read-only", "--model", name).TaskID
			task := c.Task(0, "send", id, second.Prompt, "--wait")
			assert.Equal(t, "changed", task.Changed, []api.Change{})
			assert.Equal(t, "git status", c.Git("status", "--porcelain"), "")
			for _, script := range []*kit.Script{first, second} {
				requests := script.Requests()
				assert.Equal(t, "tools", slices.Sorted(slices.Values(requests[0].Tools)), []string{"glob", "grep", "read", "skill"})
				assert.Contains(t, requests[1].Last("tool"), "original")
				assert.Lacks(t, requests[2].Last("tool"), "hidden text")
			}
		}

		// Each of those attempts does write when it may.
		for _, name := range models {
			c.RunToEnd(api.OK, attempts(), "--model", name)
		}
		assert.Equal(t, "git status", c.Git("status", "--porcelain"), " M a.txt\n?? bash.txt\n?? child.txt\n?? mcp.txt\n?? patched.txt\n?? written.txt\n")
	})
}

func TestNothingWaitsForAPersonAndDeniesHold(t *testing.T) {
	onEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("guarded")
		c.Write("opencode.json", `{"permission": {"bash": {"rm *": "deny", "touch *": "ask"}}}`)
		c.Write("keep.txt", "kept")
		same := kit.Bash("echo same")
		script := model.Script(kit.Bash("rm keep.txt"), kit.Bash("touch asked"),
			kit.Reply{Tools: slices.Concat(same.Tools, same.Tools, same.Tools, same.Tools)}, kit.Say("done"))
		c.RunToEnd(api.OK, script)
		assert.Equal(t, "files", []bool{c.Exists("keep.txt"), c.Exists("asked")}, []bool{true, true})
		assert.Equal(t, "question is offered", slices.Contains(script.Requests()[0].Tools, "question"), false)

		// A session that de-run did not restrict still has the tool, and is told to go on.
		session := c.RunToEnd(api.OK, model.Script(kit.Say("hi")), "--ask").SessionID
		script = model.Script(kit.Question("Which?"), kit.Say("chose"))
		c.RunToEnd(api.OK, script, "--session", *session)
		assert.Contains(t, script.Requests()[1].Last("tool"), "your own judgement")
	})
}

func TestAsksReachTheCaller(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		allowed := c.Write(t.TempDir()+"/allowed.txt", "may be seen")
		denied := c.Write(t.TempDir()+"/denied.txt", "must not be seen")
		child := model.Script(kit.Read(allowed), kit.Read(denied), kit.Say("child"))
		parent := model.Script(kit.Delegate(child.Prompt), kit.Question("哪一个?"), kit.Say("done"))
		id := c.Start(parent, "--ask")

		task := c.Task(3, "wait", id)
		assert.Equal(t, "ask", *task.Ask, api.Ask{ID: task.Ask.ID, Kind: "permission", Text: "external_directory " + allowed, Options: []string{"allow", "deny"}})
		assert.Equal(t, "status", []string{string(task.Status), task.Blocked.Kind}, []string{"running", "ask"})
		c.Run(0, "answer", id, "--allow", "--ask", task.Ask.ID)
		assert.Contains(t, c.Run(3, "wait", id, "--any").Stdout, denied, "de-run answer "+id+" --allow")
		c.Run(2, "answer", id, "--allow", "--ask", task.Ask.ID)
		c.Run(0, "answer", id, "--deny", "not that one")

		task = c.Task(3, "wait", id)
		assert.Equal(t, "ask", *task.Ask, api.Ask{ID: task.Ask.ID, Kind: "question", Text: "哪一个?", Options: []string{"A", "B"}})
		assert.Contains(t, c.Run(2, "answer", id, "--allow").Stdout, "needs words")
		c.Run(0, "answer", id, "neither, use C")
		c.AwaitEnd(api.OK, id)
		assert.Contains(t, child.Requests()[1].Last("tool"), "may be seen")
		assert.Contains(t, child.Requests()[2].Last("tool"), "not that one")
		assert.Contains(t, parent.Requests()[2].Last("tool"), "neither, use C")
		assert.Contains(t, c.Run(2, "answer", id, "more").Stdout, "not waiting")
	})
}

func TestAWorktreeNeverFallsBackAndKeepsItsTaskInside(t *testing.T) {
	onEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		never := model.Script()
		bare := c.InNewDir("bare")
		assert.Contains(t, bare.Run(2, "--prompt", never.Prompt, "--worktree").Stderr, "needs a git repository")
		bare.Git("init", "-q")
		assert.Contains(t, bare.Run(2, "--prompt", never.Prompt, "--worktree").Stderr, "needs a commit")
		assert.Equal(t, "stored", harness.RunJSON[api.Listing](bare, 0, "list", "--dir", ".").Summary, api.ListSummary{})

		c = c.InNewRepo("a.txt", "original\n", ".gitignore", "opencode.json\n")
		task := c.RunToEnd(api.Failed, never, "--worktree", "--setup", "echo no luck; exit 3")
		harness.FailedWith(t, task, api.KindWorkspace)
		assert.Contains(t, string(task.Error), "code 3", "no luck")
		assert.Equal(t, "model calls", never.Calls(), 0)

		// Even a user who allows every directory does not let a worktree's task into the original.
		c.Write("opencode.json", `{"model": "mock/alt", "permission": {"external_directory": "allow"}}`)
		together := kit.Reply{Tools: slices.Concat(kit.Write(c.Path("b.txt"), "x").Tools, kit.Write(c.Path("c.txt"), "x").Tools, kit.Write(c.Path("d.txt"), "x").Tools)}
		script := model.Script(kit.Write(c.Path("a.txt"), "escaped"), together, kit.Bash("cat made.txt >copy.txt"), kit.Say("done"))
		task = c.RunToEnd(api.OK, script, "--worktree", "--setup", "echo by setup >made.txt", "--check", "test -s copy.txt")
		assert.Contains(t, script.Requests()[1].Last("tool"), *task.Worktree)
		assert.Equal(t, "the caller's files", c.Git("status", "--porcelain"), "")
		assert.Equal(t, "model from the ignored config", *task.Model, "mock/alt")
		assert.Equal(t, "changed, without what setup made", task.Changed, []api.Change{{Path: "copy.txt", Status: "added", Additions: 1}})
	})
}
