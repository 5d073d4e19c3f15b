package contract

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func systemText(request kit.Request) (text string) {
	for _, message := range request.Messages {
		if message.Role == "system" {
			text += message.Text
		}
	}
	return text
}

// A new directory costs a real engine seconds, so this one copy serves for all that the engine does with it.
func TestTheEngineWorksInACopyAsItDoesInPlaceAndLetsGoOfIt(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("a.txt", "original\n", ".gitignore", "*.md\nopencode.json\nsecret\n.agents/\n")
		pidFile := filepath.Join(t.TempDir(), "pid")
		c.Write("CLAUDE.md", "a rule from the root")
		c.Write("docs/style.md", "a rule from a pattern")
		c.Write("secret", "mock/alt\n")
		c.Write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: how to deploy\n---\nthe steps of the skill\n")
		c.Write("opencode.json", fmt.Sprintf(`{"$schema": "none", "model": "{file:secret}", "instructions": ["docs/*.md"],
			"mcp": {"files": {"type": "local", "command": ["sh", "-c", "echo $$ >%s; exec %s"], "timeout": 120000}}}`, pidFile, c.Helper("mcptool")))

		script := model.Script(kit.Call("skill", kit.Args{"name": "deploy"}), kit.Write(c.Path("b.txt"), "refused"), kit.Say("one"),
			kit.Bash("echo edited | tee "+c.Path("a.txt")), kit.Say("two"))
		task := c.RunToEnd(api.OK, script, "--worktree")
		first := script.Requests()[0]
		assert.Equal(t, "the model that the config draws from a file", *task.Model, "mock/alt")
		assert.Contains(t, systemText(first), "a rule from the root", "a rule from a pattern", *task.Worktree+", which is your own copy of the project at "+c.Dir)
		assert.Equal(t, "the prompt", first.Last("user"), script.Prompt)
		assert.Contains(t, script.Requests()[1].Last("tool"), "the steps of the skill")
		assert.Equal(t, "warnings after an edit that was refused", task.Warnings, []string{})

		task = c.Task(0, "send", task.TaskID, "go on", "--wait")
		assert.Contains(t, systemText(script.Requests()[3]), "your own copy")
		assert.Contains(t, strings.Join(task.Warnings, "\n"), "git status", "tee "+c.Path("a.txt"))

		server, err := strconv.Atoi(strings.TrimSpace(c.Read(pidFile)))
		assert.NoError(t, err)
		assert.Equal(t, "the engine's snapshot folders, which nobody asked for", countSnapshotFolders(c, *task.Worktree), 0)
		c.Run(0, "discard", task.TaskID)
		assert.Equal(t, "the engine's server stays", harness.Alive(server), false)
	})
}
