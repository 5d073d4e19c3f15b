package product

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestDiffIsRefusedWithoutASnapshotAfterTheLastRound(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "original\n")
	const breakSnapshots = "git config filter.broken.clean false; git config filter.broken.required true; echo 'a.txt filter=broken' >.gitattributes"
	id := c.RunToEnd(api.OK, model.Script(kit.Bash("echo edited >a.txt; "+breakSnapshots), kit.Say("done"))).TaskID
	assert.Contains(t, c.Run(0, "result", id).Stdout, "what the task changed is unknown")
	out := c.Try("diff", id)
	assert.Equal(t, "exit code", out.Code, 2)
	assert.Contains(t, out.Stderr, "no diff", "de-run log "+id)

	mend := model.Script(kit.Bash("rm .gitattributes"), kit.Say("done"))
	c.Write(".gitattributes", "")
	assert.Lacks(t, c.Run(0, "send", id, mend.Prompt, "--wait").Stdout, "unknown")
	assert.Contains(t, c.Run(0, "diff", id).Stdout, "+edited")
}
