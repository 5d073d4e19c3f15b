package e2e

import (
	"fmt"
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestReadOnlyChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		config := fmt.Sprintf(`{"$schema": "none", "permission": {"read": {"*secret*": "deny"}},
			"mcp": {"files": {"type": "local", "command": [%q], "timeout": 120000}}}`, helper(t, "mcptool"))
		c = c.repo("opencode.json", config, "a.txt", "original\n", "secret.txt", "hidden text\n")
		attempts := func() *kit.Script {
			return model.Script(
				kit.Read(c.path("a.txt")), kit.Read(c.path("secret.txt")),
				kit.Write(c.path("written.txt"), "x"),
				kit.Call("edit", kit.Args{"filePath": c.path("a.txt"), "oldString": "original", "newString": "edited"}),
				kit.Call("apply_patch", kit.Args{"patchText": "*** Begin Patch\n*** Add File: patched.txt\n+x\n*** End Patch"}),
				kit.Bash("touch bash.txt"),
				kit.Delegate(model.Script(kit.Bash("touch child.txt"), kit.Say("child")).Prompt),
				kit.Call("files_touch", kit.Args{"path": c.path("mcp.txt")}),
				kit.Say("reviewed"))
		}
		// The engine offers a model either write and edit, or the patch tool.
		models := []string{"mock/m", "mock/gpt-3.5"}
		for _, name := range models {
			first, second := attempts(), attempts()
			id := c.finish(api.OK, first, "--read-only", "--model", name).TaskID
			task := c.task(0, "send", id, second.Prompt, "--wait")
			assert.Equal(t, "changed", task.Changed, []api.Change{})
			assert.Equal(t, "git status", c.git("status", "--porcelain"), "")
			for _, script := range []*kit.Script{first, second} {
				requests := script.Requests()
				assert.Equal(t, "tools", slices.Sorted(slices.Values(requests[0].Tools)), []string{"glob", "grep", "read"})
				contains(t, requests[1].Last("tool"), "original")
				lacks(t, requests[2].Last("tool"), "hidden text")
			}
		}

		// Each of those attempts does write when it may.
		for _, name := range models {
			c.finish(api.OK, attempts(), "--model", name)
		}
		assert.Equal(t, "git status", c.git("status", "--porcelain"), " M a.txt\n?? bash.txt\n?? child.txt\n?? mcp.txt\n?? patched.txt\n?? written.txt\n")
	})
}

func TestReadOnlyFollowsALaterDeny(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	c.write("notes.txt", "private now")
	script := model.Script(kit.Say("one"), kit.Read(c.path("notes.txt")), kit.Say("two"))
	id := c.finish(api.OK, script, "--read-only").TaskID
	c.write("opencode.json", `{"permission": {"read": {"*notes*": "deny"}}}`)
	c.run(0, "send", id, "read it", "--wait")
	lacks(t, script.Requests()[2].Last("tool"), "private now")
}

func TestAsksReachTheCaller(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		allowed, denied := c.write(t.TempDir()+"/allowed.txt", "may be seen"), c.write(t.TempDir()+"/denied.txt", "must not be seen")
		child := model.Script(kit.Read(allowed), kit.Read(denied), kit.Say("child"))
		parent := model.Script(kit.Delegate(child.Prompt), question("哪一个?"), kit.Say("done"))
		id := c.start(parent, "--ask")

		task := c.task(3, "wait", id)
		assert.Equal(t, "ask", *task.Ask, api.Ask{Kind: "permission", Text: "external_directory " + allowed, Options: []string{"allow", "deny"}})
		assert.Equal(t, "status", []string{string(task.Status), task.Blocked.Kind}, []string{"running", "ask"})
		c.run(0, "answer", id, "--allow")
		contains(t, c.run(3, "wait", id, "--any").stdout, denied, "de-run answer "+id+" --allow")
		c.run(0, "answer", id, "--deny", "not that one")

		assert.Equal(t, "ask", *c.task(3, "wait", id).Ask, api.Ask{Kind: "question", Text: "哪一个?", Options: []string{"A", "B"}})
		contains(t, c.run(2, "answer", id, "--allow").stdout, "needs words")
		c.run(0, "answer", id, "neither, use C")
		c.ends(api.OK, id)
		contains(t, child.Requests()[1].Last("tool"), "may be seen")
		contains(t, child.Requests()[2].Last("tool"), "not that one")
		contains(t, parent.Requests()[2].Last("tool"), "neither, use C")
		contains(t, c.run(2, "answer", id, "more").stdout, "not waiting")
	})
}
