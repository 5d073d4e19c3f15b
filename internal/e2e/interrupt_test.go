package e2e

import (
	"bufio"
	"os"
	"strings"
	"sync"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestSendInterruptsAndContinuesTheSession(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		command, pid := sleeper(t)
		old, next := model.Script(kit.Bash(command)), model.Script(kit.Say("redirected"))
		id := c.start(old)
		sleep := pid()
		receipt := c.receipt(0, "send", id, next.Prompt)
		assert.Equal(t, "the command still runs", alive(sleep), false)
		assert.Equal(t, "receipt", []any{receipt.Status, receipt.Interrupted, receipt.Queued}, []any{api.Queued, true, 1})

		task := c.ends(api.OK, id)
		assert.Equal(t, "history", statuses(task.History), []api.Status{api.Interrupted, api.OK})
		assert.Equal(t, "session", task.SessionID, receipt.SessionID)
		assert.Equal(t, "the interrupted round's calls", task.History[0].Actions, map[string]int{"bash": 1})
		assert.Equal(t, "the new round's calls", task.TotalActions, 0)
		assert.Equal(t, "calls on the old prompt", old.Calls(), 1)
		contains(t, string(task.History[0].Error), "MessageAbortedError")
		assert.Equal(t, "the old prompt is context", next.Requests()[0].Messages[1].Text, old.Prompt)

		// A finished task goes on, and cancel leaves it as it is.
		out := c.run(0, "send", id, "--prompt", model.Script(kit.Say("third")).Prompt, "--wait")
		contains(t, out.stdout, "third")
		assert.Equal(t, "cancel", c.receipt(0, "cancel", id).Status, api.OK)
		assert.Equal(t, "an earlier round", c.run(0, "result", id, "--round", "2", "--raw").stdout, "redirected\n")
		assert.Equal(t, "an interrupted round", c.task(1, "result", id, "--round", "1").Status, api.Interrupted)
		c.run(2, "result", id, "--round", "9")
	})
}

func TestCancelReturnsOnlyWhenTheWorkHasStopped(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		command, pid := sleeper(t)
		id := c.start(model.Script(kit.Bash(command)))
		sleep := pid()
		c.run(0, "send", id, "afterwards", "--queue")
		out := c.run(0, "cancel", id)
		assert.Equal(t, "the command still runs", alive(sleep), false)
		assert.Equal(t, "lines", strings.Count(out.stdout, "\n"), 1)
		contains(t, out.stdout, `"status":"cancelled"`, `"interrupted":false`, `"queued":0`, `"dropped":["afterwards"]`)
		lacks(t, out.stdout+c.run(0, "status", id).stdout, "ses_")
		contains(t, c.run(0, "cancel", id, "--verbose").stdout, "ses_")
		contains(t, c.run(0, "status", id, "--verbose").stdout, "ses_")
		task := c.ends(api.Cancelled, id)
		assert.Equal(t, "error", string(task.Error), "null")
		assert.Equal(t, "history", statuses(task.History), []api.Status{api.Cancelled})
	})
}

func TestCancelOfARunStartsNoneOfItsQueuedTasks(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	done, running, queued := model.Script(kit.Say("done")), model.Script(kit.Reply{Stall: true}), model.Script()
	s := c.snapshot(0, "--prompt", done.Prompt, "--prompt", running.Prompt, "--prompt", queued.Prompt, "--prompt", queued.Prompt, "--max-parallel", "1")
	called(t, running, 1)
	assert.Equal(t, "receipts", len(parsed[api.Receipts](c, 0, "cancel", s.RunID).Tasks), 3)
	assert.Equal(t, "summary", c.snapshot(1, "result", s.RunID).Summary, api.Summary{Total: 4, OK: 1, Done: 4, Parallel: 1})
	assert.Equal(t, "calls for the queued tasks", queued.Calls(), 0)
}

func TestQueuedTextRunsOnlyAfterOK(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		gate := make(chan struct{})
		first, second, third := model.Script(kit.Reply{Text: "one", Gate: gate}), model.Script(kit.Reply{Status: 400, Text: "no"}), model.Script(kit.Say("three"))
		id := c.start(first)
		called(t, first, 1)
		c.run(0, "send", id, second.Prompt, "--queue")
		receipt := c.receipt(0, "send", id, third.Prompt, "--queue")
		assert.Equal(t, "receipt", []any{receipt.Status, receipt.Interrupted, receipt.Queued}, []any{api.Running, false, 2})
		close(gate)
		task := c.ends(api.Failed, id)
		assert.Equal(t, "history", statuses(task.History), []api.Status{api.OK, api.Failed})
		assert.Equal(t, "held", task.Pending, []string{third.Prompt})
		assert.Equal(t, "calls on the held text", third.Calls(), 0)

		// Queueing more is the decision to go on, and the receipt says what that releases.
		receipt = c.receipt(0, "send", id, model.Script(kit.Say("four")).Prompt, "--queue")
		assert.Equal(t, "released", receipt.Released, []string{third.Prompt})
		assert.Equal(t, "answer", c.ends(api.OK, id).Answer, "four")
	})
}

func TestCtrlCEndsTheWaitAndNotTheTask(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	gate := make(chan struct{})
	cmd := c.command("--prompt", model.Script(kit.Reply{Text: "late", Gate: gate}).Prompt, "--wait")
	stderr, err := cmd.StderrPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stderr).ReadString('\n')
	assert.NoError(t, err)
	assert.NoError(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	assert.Equal(t, "exit", cmd.ProcessState.ExitCode(), 130)
	close(gate)
	assert.Equal(t, "answer", c.ends(api.OK, strings.Fields(line)[1]).Answer, "late")
}

// An abort that comes too early is lost, or breaks a new directory for every later task in it.
func TestCommandsRightAfterThePromptHarmNobody(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		c = c.fresh("new")
		for i := range 6 {
			old := model.Script(kit.Bash("sleep 300; touch old"))
			id := c.start(old, "--model", "mock/m")
			for c.task(0, "status", id).Status == api.Queued {
				continue
			}
			if i%2 == 0 {
				c.run(0, "send", id, model.Script(kit.Say("new")).Prompt)
				assert.Equal(t, "answer", c.ends(api.OK, id).Answer, "new")
			} else {
				c.run(0, "cancel", id)
			}
			calls := old.Calls()
			c.finish(api.OK, model.Script(kit.Say("neighbour")))
			assert.Equal(t, "calls on the old prompt", old.Calls(), calls)
		}
	})
}

func TestCommandsAsTheRoundEndsAndFromTwoCallers(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		for range 4 {
			gate := make(chan struct{})
			first, last := model.Script(kit.Reply{Text: "first", Gate: gate}), model.Script(kit.Reply{Text: "last", Repeat: true})
			id := c.start(first)
			called(t, first, 1)
			var callers sync.WaitGroup
			for _, word := range []string{"alpha", "beta"} {
				callers.Go(func() { assert.Equal(t, "exit of send", c.try("send", id, word+last.Prompt).code, 0) })
			}
			close(gate)
			callers.Wait()
			assert.Equal(t, "answer", c.ends(api.OK, id).Answer, "last")
			var seen string
			for _, m := range last.Requests()[last.Calls()-1].Messages {
				if m.Role == "user" {
					seen += m.Text
				}
			}
			assert.Equal(t, "each text, once", []int{strings.Count(seen, "alpha"), strings.Count(seen, "beta")}, []int{1, 1})
		}
	})
}

func TestCancelInABlockedChildStartsNothingInTheParent(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		marker := t.TempDir() + "/after"
		for range 3 {
			child := model.Script(kit.Read("/etc/hosts"))
			id := c.start(model.Script(kit.Delegate(child.Prompt), kit.Bash("touch "+marker), kit.Say("went on")), "--ask")
			c.run(3, "wait", id)
			c.run(0, "cancel", id)
			assert.Equal(t, "ask", c.ends(api.Cancelled, id).Ask, nil)
			c.run(0, "send", id, model.Script(kit.Say("again")).Prompt, "--wait")
			assert.Equal(t, "the parent went on", c.exists(marker), false)
			assert.Equal(t, "the child went on", child.Calls(), 1)
		}
	})
}

func TestCancelWaitsForACommandThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	// A neighbour's command that ends at the same moment could pass for this one.
	c := private(t, kit.OpenCode)
	command, pid := sleeper(t)
	id := c.start(model.Script(kit.Bash("trap '' TERM; " + command + "; true")))
	sleep := pid()
	c.run(0, "cancel", id)
	assert.Equal(t, "the command still runs", alive(sleep), false)
}
