package product

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

var isPaced = harness.BlockedBy(api.BlockedByPace)

func rationed(t *testing.T, rules kit.ProviderRules) *kit.RationedProvider {
	provider := model.Rationed(rules)
	t.Cleanup(provider.Close)
	return provider
}

// startEach starts one run, with a task for each script.
func startEach(c harness.Caller, scripts []*kit.Script, flags ...string) api.Snapshot {
	c.T.Helper()
	for _, script := range scripts {
		flags = append(flags, "--prompt", script.Prompt)
	}
	return c.Snapshot(0, flags...)
}

func twoRequestScripts(n int) (scripts []*kit.Script) {
	for range n {
		scripts = append(scripts, model.Script(kit.Bash("true"), kit.Say("done")))
	}
	return scripts
}

func TestAPacedTaskSaysSoAndTakesCommands(t *testing.T) {
	t.Parallel()
	c := onStandIn(t).WithEnv("DE_RUN_RATE=deveco=1/1h")
	c.RunToEnd(api.OK, says("the hour's request"))
	cancelled, moved := says("never"), says("never")
	run := startEach(c, []*kit.Script{cancelled, moved})
	first := c.Await(run.Tasks[0].TaskID, isPaced)
	assert.Equal(t, "status", first.Status, api.Queued)
	assert.Contains(t, first.Blocked.Message, "rate limit of deveco")
	c.Await(run.Tasks[1].TaskID, isPaced)

	c.RunToEnd(api.OK, says("another provider is not held up"), "--model", "acme/m")
	c.Run(0, "cancel", first.TaskID)
	c.AwaitEnd(api.Cancelled, first.TaskID)
	c.Run(0, "send", run.Tasks[1].TaskID, says("moved").Prompt, "--model", "acme/m")
	task := c.AwaitEnd(api.OK, run.Tasks[1].TaskID)
	assert.Equal(t, "model and answer", []string{*task.Model, task.Answer}, []string{"acme/m", "moved"})
	assert.Equal(t, "calls for the cancelled task", cancelled.Calls(), 0)
}

// A held reply keeps the rest of the window for its round, so the second task waits for exactly as long as the test likes.
func TestAWaitForTheProviderIsNeitherOnTheClockNorTheTasksWork(t *testing.T) {
	t.Parallel()
	c := onStandIn(t).WithEnv("DE_RUN_RATE=deveco=12/1h").InNewRepo("README", "hello")
	holder := model.Script(kit.Reply{Stall: true})
	holderID := c.Start(holder, "--worktree")
	harness.AwaitCalls(t, holder, 1)
	id := c.Start(model.Script(kit.Write("tasks.txt", "the task's"), kit.Say("done")), "--timeout", "6")
	c.Await(id, isPaced)
	c.Write("callers.txt", "the caller's")
	// This wait expires after more than the task's limit.
	c.Run(124, "wait", id, "--timeout", "7")
	c.Run(0, "cancel", holderID)

	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "changed files", len(task.Changed), 1)
	c.Run(0, "undo", id)
	assert.Equal(t, "the caller's file", c.Read("callers.txt"), "the caller's")
}

func TestEveryRequestOfARoundCounts(t *testing.T) {
	t.Parallel()
	// The round below sends 6 requests, so the next is expected to need as many.
	const requests = 6
	for _, allowed := range []int{2*requests - 1, 2 * requests} {
		t.Run(fmt.Sprint(allowed), func(t *testing.T) {
			t.Parallel()
			provider := rationed(t, kit.ProviderRules{})
			c := private(t)
			c = c.WithEnv(c.Home.Var("CONFIG_CONTENT", kit.Config(provider.URL())), fmt.Sprintf("DE_RUN_RATE=mock=%d/1h", allowed))
			compacted := kit.Bash("true")
			compacted.Tokens = 99000
			// The child comes last, since a summary of its call would carry its script's marker into the parent.
			c.RunToEnd(api.OK, model.Script(kit.Reply{Status: 500, Text: "retried"}, compacted, kit.Delegate(says("child").Prompt), kit.Say("done")))
			seen, _ := provider.Counts()
			assert.Equal(t, "requests that the provider saw", seen, requests)

			id := c.Start(says("next"))
			if allowed < 2*requests {
				c.Await(id, isPaced)
			} else {
				c.AwaitEnd(api.OK, id)
			}
		})
	}
}

func TestAGivenRateIsKeptAcrossRunsWhichTakeTurns(t *testing.T) {
	t.Parallel()
	// The provider's window is the shorter, so that a busy machine's delays cannot cause a refusal.
	provider := rationed(t, kit.ProviderRules{Ration: api.Ration{Requests: api.Rate{Count: 2, Window: 500 * time.Millisecond}}})
	c := onStandIn(t).Caller
	c = c.WithEnv(c.Home.Var("CONFIG_CONTENT", kit.Config(provider.URL())), "DE_RUN_RATE=mock=2/1s")
	large, small := twoRequestScripts(6), twoRequestScripts(1)
	largeRun := startEach(c, large)
	smallRun := startEach(c, small)
	c.Run(0, "wait", largeRun.RunID, smallRun.RunID)

	served, refused := provider.Counts()
	assert.Equal(t, "served and refused", []int{served, refused}, []int{14, 0})
	order := provider.Sessions()
	assert.Lacks(t, order[len(order)-1], small[0].Prompt)
}

func TestDevEcosNewSessionsAreRationedUnlessThatIsTurnedOff(t *testing.T) {
	t.Parallel()
	for _, rate := range []string{"", "deveco=1000/1m", "deveco=off"} {
		t.Run(rate, func(t *testing.T) {
			t.Parallel()
			c := onStandIn(t).Retimed(harness.Durations{"Engine.DevEcoWindow": time.Hour}).WithEnv("DE_RUN_RATE=" + rate)
			c.Run(0, "wait", startEach(c, twoRequestScripts(3)).RunID)
			parent := c.RunToEnd(api.OK, model.Script(kit.Delegate(says("the fifth session").Prompt), kit.Say("done")))
			sixth := c.Start(says("the sixth session"))
			if rate == "deveco=off" {
				c.AwaitEnd(api.OK, sixth)
				return
			}
			c.Await(sixth, isPaced)
			c.Run(0, "send", parent.TaskID, says("an open session goes on").Prompt)
			c.AwaitEnd(api.OK, parent.TaskID)
		})
	}
}

func TestRefusedRoundsYieldAndGoOnInTheirSessions(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	// The gates see to it that all three are served, and then all three refused, with no accepted request in between.
	serve, refuse := make(chan struct{}), make(chan struct{})
	served := kit.Bash("true")
	served.Gate = serve
	var ids []string
	var scripts []*kit.Script
	for _, retries := range []string{"1", "1", "0"} {
		script := model.Script(served, kit.Reply{Status: 429, Text: "Rate limit reached", RetryAfter: 5, Gate: refuse}, kit.Say("done"))
		scripts = append(scripts, script)
		ids = append(ids, c.Start(script, "--retries", retries, "--model", "acme/m"))
		harness.AwaitCalls(t, script, 1)
	}
	close(serve)
	for _, script := range scripts {
		harness.AwaitCalls(t, script, 2)
	}
	close(refuse)

	for i, id := range ids[:2] {
		task := c.AwaitEnd(api.OK, id)
		assert.Equal(t, "rounds", harness.Statuses(task.History), []api.Status{api.Failed, api.OK})
		messages := scripts[i].Requests()[2].Messages
		prompts := slices.DeleteFunc(messages, func(m kit.Message) bool { return !strings.Contains(m.Text, scripts[i].Prompt) })
		assert.Equal(t, "times that the session has the prompt", len(prompts), 1)
	}
	assert.Equal(t, "rounds with --retries 0", harness.Statuses(c.AwaitEnd(api.OK, ids[2]).History), []api.Status{api.OK})
}

func TestABadRateIsRefusedAndAnotherIsNoted(t *testing.T) {
	t.Parallel()
	c := private(t)
	bad := c.WithEnv("DE_RUN_RATE=mock=50").Run(2, "--prompt", "hi")
	assert.Contains(t, bad.Stderr, `"mock=50"`, "DE_RUN_RATE=deveco=50/1m")

	start := func(rate string) string {
		out := c.WithEnv("DE_RUN_RATE="+rate).Run(0, "--prompt", says("hi").Prompt, "--wait")
		return out.Stdout + out.Stderr
	}
	assert.Lacks(t, start("mock=500/1m"), "in force")
	assert.Lacks(t, start("mock=500/60s"), "in force")
	assert.Contains(t, start("mock=9/1m"), "(mock=9/1m) is not in force", "(mock=500/1m)", "de-run shutdown")
	assert.Contains(t, start(""), "(not set) is not in force")
	other := c.WithEnv("DE_RUN_RATE=mock=9/1m")
	failed := c.RunToEnd(api.Failed, model.Script(kit.Reply{Status: 400}, kit.Say("retried"))).TaskID
	assert.Contains(t, other.Run(0, "retry", failed, "--wait").Stderr, "is not in force")
	assert.Contains(t, other.Run(0, "send", failed, says("sent").Prompt).Stdout, "is not in force")
	c.AwaitEnd(api.OK, failed)
	assert.Lacks(t, other.Run(0, "cancel", failed).Stdout, "in force")
	c.Run(0, "shutdown")
	assert.Lacks(t, start("mock=9/1m"), "in force")
}
