package product

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// runExample runs one of the jobs in examples on a new shop, and holds it to a budget of commands and of bytes besides the answers.
func runExample(t *testing.T, job string, maxCommands, maxBytes int) (c harness.Caller, output string) {
	t.Helper()
	c = shared(t).InNewDir("shop")
	root, err := kit.Root()
	assert.NoError(t, err)
	tally := filepath.Join(t.TempDir(), "commands")
	runScript := func(name string) string {
		countingDeRun := fmt.Sprintf(`de-run() { echo "$1" >>%q; %q "$@"; }; . "$0"`, tally, c.Program)
		cmd := exec.CommandContext(t.Context(), "bash", "-c", countingDeRun, filepath.Join(root, "examples", name))
		cmd.Dir = c.Dir
		cmd.Env = c.Env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		return string(out)
	}
	runScript("shop.sh")
	output = runScript(job)

	besidesAnswers := output
	for _, row := range harness.RunJSON[*api.Listing](c, 0, "list", "--dir", ".", "--recent", "100").Rows() {
		if row.Answer != "" {
			assert.Contains(t, output, row.Answer)
			besidesAnswers = strings.Replace(besidesAnswers, row.Answer, "", 1)
		}
	}
	commands := strings.Count(c.Read(tally), "\n")
	t.Logf("%s: %d commands, %d bytes besides answers", job, commands, len(besidesAnswers))
	if commands > maxCommands || len(besidesAnswers) > maxBytes {
		t.Errorf("the budget is %d commands and %d bytes:\n%s", maxCommands, maxBytes, output)
	}
	return c, output
}

func TestExampleMigratesThirtyFiles(t *testing.T) {
	t.Parallel()
	c, output := runExample(t, "migrate.sh", 5, 5000)
	assert.Contains(t, output, "27 ok, 3 failed", "30 ok", "src/pages/page01.sh +1 -1: Migrated.", "27 ok were read before", "tasks applied: 30")
	assert.Lacks(t, output, "ID...")
	assert.Lacks(t, c.Git("grep", "log"), "old_log")
	assert.Equal(t, "changed files", strings.Count(c.Git("status", "--short"), " M "), 30)
	assert.Equal(t, "answers in a result", strings.Count(c.Run(0, "result", "migrate").Stdout, "Migrated"), 30)
}

func TestExampleResearchesPlansImplementsAndReviews(t *testing.T) {
	t.Parallel()
	c, output := runExample(t, "plan.sh", 2, 1000)
	assert.Contains(t, output, "6 ok")
	assert.Equal(t, "new files", c.Git("status", "--short"), "?? src/coupon.sh\n?? src/receipt.sh\n?? src/tax.sh\n")
	assert.Contains(t, *c.Task(0, "result", "tax").Prompt, c.Task(0, "result", "plan").Answer)
	assert.Contains(t, *c.Task(0, "result", "review").Prompt, "Added tax.", "Added coupon.", "Added receipt.")
}

func TestExampleMergesTheBestOfThree(t *testing.T) {
	t.Parallel()
	c, output := runExample(t, "best-of-three.sh", 2, 600)
	assert.Contains(t, output, "of 3 won")
	assert.Contains(t, c.Read("src/cart.sh"), "$1 + $2")
}
