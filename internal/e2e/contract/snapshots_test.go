package contract

import (
	"crypto/sha1"
	"fmt"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// countSnapshotFolders counts the folders in which the engine keeps its own snapshots of the repository at root.
func countSnapshotFolders(c harness.Caller, root string) int {
	name := fmt.Sprintf("%x", sha1.Sum([]byte(root)))
	found, err := filepath.Glob(filepath.Join(c.Home.Dir, ".local", "share", "*", "snapshot", "*", name))
	assert.NoError(c.T, err)
	return len(found)
}

func TestTheEngineTakesSnapshotsOnlyWhereAConfigAsks(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo("a.txt", "original\n")
		id := c.RunToEnd(api.OK, model.Script(kit.Bash("echo edited >a.txt"), kit.Say("done"))).TaskID
		assert.Equal(t, "snapshot folders by default", countSnapshotFolders(c, c.Dir), 0)
		assert.Contains(t, c.Run(0, "diff", id).Stdout, "-original", "+edited")
		c.Run(0, "undo", id)
		assert.Equal(t, "after undo", c.Read("a.txt"), "original\n")

		c.WriteEngineConfig(".", `{"snapshot": true}`)
		task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--worktree")
		assert.Equal(t, "snapshot folders once the project asks", countSnapshotFolders(c, *task.Worktree), 1)
		c.Run(0, "discard", task.TaskID)
		assert.Equal(t, "snapshot folders of a discarded copy", countSnapshotFolders(c, *task.Worktree), 0)
	})
}
