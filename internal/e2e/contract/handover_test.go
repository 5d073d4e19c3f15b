package contract

import (
	"path/filepath"
	"regexp"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAReadOnlyChildReadsItsParentsDiffUnasked(t *testing.T) {
	onEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("a.txt", "base\n")
		parent := c.RunToEnd(api.OK, model.Script(kit.Bash("echo the new line >a.txt"), kit.Say("done")), "--worktree")
		first := model.Script(kit.Say("ready"))
		id := c.RunToEnd(api.OK, first, "--after", parent.TaskID, "--read-only", "--ask").TaskID
		patch := regexp.MustCompile(`can read: (.*\.diff)`).FindStringSubmatch(first.Requests()[0].Last("user"))[1]

		beside := filepath.Join(filepath.Dir(patch), "..", "worker.log")
		review := model.Script(kit.Read(patch), kit.Read(beside), kit.Say("reviewed"))
		task := c.Task(3, "send", id, review.Prompt, "--wait")
		assert.Contains(t, review.Requests()[1].Last("tool"), "+the new line")
		assert.Contains(t, task.Ask.Text, "external_directory", "worker.log")
		c.Run(0, "cancel", id)
	})
}
