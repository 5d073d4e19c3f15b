package product

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func awaitWithoutReading(c harness.Caller, id string) {
	harness.Eventually(c.T, "the end of "+id, func() bool {
		s := c.Snapshot(0, "status", id)
		return s.Ended()
	})
}

func TestListKeepsUnreadTasksAndUnappliedWorkInSight(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo()
	list := func(flags ...string) string { return c.Run(0, append([]string{"list"}, flags...)...).Stdout }
	failed := c.Start(model.Script(kit.Reply{Status: 400, Text: "no"}))
	awaitWithoutReading(c, failed)
	first := "first words " + model.Script(kit.Bash("echo new >new.txt"), kit.Say("done")).Prompt
	copied := c.Task(0, "--prompt", first, "--worktree", "--wait").TaskID
	c.Run(0, "send", copied, "later words "+saysDone().Prompt, "--wait")
	undone := c.RunToEnd(api.OK, model.Script(kit.Bash("echo here >here.txt"), kit.Say("done"))).TaskID
	c.Run(0, "undo", undone)
	c.Run(0, "--prompt", saysDone().Prompt, "--wait")

	assert.Contains(t, list("--recent", "1"), failed, copied, undone, "[unapplied] first words")
	assert.Lacks(t, list("--active")+list("--dir", t.TempDir()), failed, copied)
	listing := harness.RunJSON[api.Listing](c, 0, "list", "--recent", "1")
	assert.Equal(t, "recent and inbox", []int{len(listing.Recent), len(listing.Inbox)}, []int{1, 3})

	// An older release made no marks.
	c.Run(0, "shutdown")
	marks := home.Dir(c.Home.State()).UnappliedMarks()
	assert.NoError(t, os.RemoveAll(marks))
	assert.Contains(t, list("--recent", "0"), copied, undone)
	many := c.Snapshot(0, slices.Repeat([]string{"--prompt", saysDone().Prompt}, 22)...).RunID
	awaitWithoutReading(c, many)
	harness.Eventually(t, "the marks", func() bool { return c.Exists(marks + "/.gitignore") })

	assert.Contains(t, list("--recent", "1", "--dir", "."), failed, copied, undone, "21 more unread: de-run list --inbox --dir .")
	assert.Contains(t, list("--recent", "1", "--run", many), "21 more unread: de-run list --inbox --run "+many)
	assert.Equal(t, "unread rows", strings.Count(list("--recent", "1", "--inbox"), "*  "), 23)
	assert.Equal(t, "unread rows of the run", strings.Count(list("--run", many), "*  "), 22)

	c.Run(0, "apply", copied)
	c.Run(0, "discard", undone)
	c.Run(1, "result", failed, many)
	assert.Lacks(t, list("--recent", "0"), "task_", "unread", "unapplied")
}

func TestWaitAnyWithNoIDTakesThisProjectsTasks(t *testing.T) {
	t.Parallel()
	mine := shared(t).InNewRepo()
	theirs := mine.InNewRepo()
	assert.Contains(t, mine.Run(0, "wait", "--any").Stdout, "nothing is unread")
	other := theirs.Start(saysDone())
	awaitWithoutReading(theirs, other)

	gate := make(chan struct{})
	elsewhere := mine.Start(model.Script(kit.Reply{Text: "late", Gate: gate}), "--dir", t.TempDir())
	early := mine.Start(saysDone())
	got := mine.Snapshot(0, "wait", "--any")
	assert.Equal(t, "the first", []any{len(got.Tasks), got.Tasks[0].TaskID, *got.Remaining}, []any{1, early, 1})
	assert.Contains(t, mine.Run(124, "wait", "--any", "--timeout", "0").Stdout, "next: de-run wait --any\n", elsewhere)
	assert.Contains(t, mine.WithEnv("DE_RUN_DEPTH=1").Run(2, "wait", "--any").Stderr, "itself")
	close(gate)
	assert.Equal(t, "over MCP", overMCP(mine).callTool(false, "wait", toolArgs{"any": true}).Tasks[0].Answer, "late")
	assert.Equal(t, "theirs is still unread", theirs.Task(0, "wait", "--any").TaskID, other)
}

func TestBudgetThirtyTasksWithFourFailures(t *testing.T) {
	t.Parallel()
	c := private(t)
	gate := make(chan struct{})
	var args []string
	for n := 1; n <= 30; n++ {
		reply := kit.Reply{Text: fmt.Sprint("module ", n, " has no faults")}
		switch n {
		case 2, 17, 29:
			reply = kit.Reply{Status: 400, Text: "the request was malformed"}
		case 11:
			reply = kit.Reply{}
		}
		if n > 12 {
			reply.Gate = gate
		}
		args = append(args, "--prompt", model.Script(reply).Prompt, "--name", fmt.Sprint("mod", n))
	}
	run := c.Snapshot(0, args...).RunID
	harness.Eventually(t, "the first twelve", func() bool { return c.Snapshot(0, "status", run).Summary.Done == 12 })
	m := meter{Caller: c}
	assert.Contains(t, m.count(124, "wait", run, "--timeout", "0"), "12 of 30 ended, 10 ok", "1 failed (provider)", "blocked (slot)")
	m.within(1, 599)

	close(gate)
	m = meter{Caller: c}
	out := m.count(1, "wait", run)
	m.within(1, 2499)
	assert.Contains(t, out, "\nnext: de-run retry "+run+"\n")
	assert.Contains(t, out, "30 of 30 ended, 26 ok, 3 failed, 1 incomplete\nfailed (provider)", "mod30: module 30 has no faults")
	assert.Equal(t, "causes", strings.Count(out, "malformed"), 1)
	assert.Equal(t, "failures come first", strings.Index(out, "mod11\n") < strings.Index(out, "\nok "), true)
	assert.Contains(t, c.Run(0, "wait", run, "--any").Stdout, "nothing is unread")
}

func TestAnAnswerThatFindsNoRoomStaysUnread(t *testing.T) {
	t.Parallel()
	c := shared(t)
	long := model.Script(kit.Reply{Text: strings.Repeat("finding\n", 290) + "the end", Repeat: true})
	run := c.Snapshot(0, slices.Repeat([]string{"--prompt", long.Prompt}, 7)...).RunID
	out := c.Run(0, "wait", run).Stdout
	assert.Equal(t, "answers", strings.Count(out, "the end"), 3)
	assert.Contains(t, out, "no room for 4 more, which stay unread. next: de-run wait "+run+" --any")
	assert.Equal(t, "the next call", len(c.Snapshot(0, "wait", run, "--any").Tasks), 4)
}

func TestMCPCountsAnAnswerThatFindsNoRoomAsRemaining(t *testing.T) {
	t.Parallel()
	c := shared(t)
	long := model.Script(kit.Reply{Text: strings.Repeat("finding\n", 290) + "the end", Repeat: true})
	run := c.Snapshot(0, slices.Repeat([]string{"--prompt", long.Prompt}, 7)...).RunID
	for n := 1; n <= 7; n++ {
		c.Await(api.TaskID(run, n), func(task api.Task) bool { return task.Status.Ended() })
	}
	got := overMCP(c).callTool(false, "wait", toolArgs{"ids": []string{run}, "any": true})
	assert.Equal(t, "answers and remaining", []int{strings.Count(got.shown, "the end"), *got.Remaining}, []int{3, 4})
}
