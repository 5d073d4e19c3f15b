package contract

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestSendInterruptsAndContinuesTheSession(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		command, pid := harness.SleepCommand(t)
		old := model.Script(kit.Bash(command))
		next := model.Script(kit.Say("redirected"))
		id := c.Start(old)
		sleep := pid()
		// Codex tells of a command a moment after it has begun, and never of one that is stopped before then.
		c.Await(id, func(task api.Task) bool { return task.TotalActions == 1 })
		receipt := c.Receipt(0, "send", id, next.Prompt)
		assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
		assert.Equal(t, "receipt", []any{receipt.Status, receipt.Interrupted, receipt.Queued}, []any{api.Queued, true, 1})

		task := c.AwaitEnd(api.OK, id)
		assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.Interrupted, api.OK})
		assert.Equal(t, "session", task.SessionID, receipt.SessionID)
		assert.Equal(t, "the interrupted round's calls", task.History[0].TotalActions, 1)
		assert.Equal(t, "the new round's calls", task.TotalActions, 0)
		assert.Equal(t, "calls on the old prompt", old.Calls(), 1)
		assert.Equal(t, "the old prompt is context", next.TimesShown(old.Prompt), []int{1})
		if c.Home.Engine.Can(kit.OpenCodeServer) {
			assert.Equal(t, "the interrupted round's tools", task.History[0].Actions, map[string]int{"bash": 1})
			assert.Contains(t, string(task.History[0].Error), "MessageAbortedError")
			assert.Equal(t, "the old prompt, as it was", next.Requests()[0].Messages[1].Text, old.Prompt)
		}

		// A finished task goes on, and cancel leaves it as it is.
		out := c.Run(0, "send", id, "--prompt", model.Script(kit.Say("third")).Prompt, "--wait")
		assert.Contains(t, out.Stdout, "third")
		assert.Equal(t, "cancel", c.Receipt(0, "cancel", id).Status, api.OK)
		assert.Equal(t, "an earlier round", c.Run(0, "result", id, "--round", "2", "--raw").Stdout, "redirected\n")
		assert.Equal(t, "an interrupted round", c.Task(1, "result", id, "--round", "1").Status, api.Interrupted)
		c.Run(2, "result", id, "--round", "9")
	})
}

func TestCancelReturnsOnlyWhenTheWorkHasStopped(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		command, pid := harness.SleepCommand(t)
		id := c.Start(model.Script(kit.Bash(command)))
		sleep := pid()
		c.Run(0, "send", id, "afterwards", "--queue")
		out := c.Run(0, "cancel", id)
		assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
		assert.Equal(t, "lines", strings.Count(out.Stdout, "\n"), 1)
		assert.Contains(t, out.Stdout, `"status":"cancelled"`, `"interrupted":false`, `"queued":0`, `"dropped":["afterwards"]`)
		session := *c.Task(0, "status", id).SessionID
		assert.Lacks(t, out.Stdout+c.Run(0, "status", id).Stdout, session)
		assert.Contains(t, c.Run(0, "cancel", id, "--verbose").Stdout, session)
		assert.Contains(t, c.Run(0, "status", id, "--verbose").Stdout, session)
		task := c.AwaitEnd(api.Cancelled, id)
		assert.Equal(t, "error", string(task.Error), "null")
		assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.Cancelled})
	})
}

func TestRoundTimeoutStopsTheWork(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		// The limit must not run out while a cold directory loads.
		c.RunToEnd(api.OK, model.Script(kit.Say("warm")))
		command, pid := harness.SleepCommand(t)
		id := c.Start(model.Script(kit.Bash(command)), "--timeout", c.ShortTimeout())
		sleep := pid()
		task := c.AwaitEnd(api.Timeout, id)
		harness.FailedWith(t, task, api.KindTimeout)
		assert.Contains(t, string(task.Error), "sleep 300")
		assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
	})
}

func TestABudgetStopsALoopAndKeepsItsWork(t *testing.T) {
	onEnginesWith(t, kit.ChildSessions, func(t *testing.T, c harness.Caller) {
		c = c.InNewRepo()
		loop := kit.Bash("echo again >>loop.txt")
		loop.Repeat = true
		loop.Text = "Once more."
		for _, flags := range [][]string{{"--max-steps", "3"}, {"--max-tokens", "40"}} {
			// The loop is a child's, which counts too.
			task := c.RunToEnd(api.Incomplete, model.Script(kit.Reply{Text: "Delegating.", Tools: kit.Delegate(model.Script(loop).Prompt).Tools}), flags...)
			harness.FailedWith(t, task, api.KindBudget)
			assert.Contains(t, string(task.Error), flags[0])
			assert.Equal(t, "text and changed", []string{*task.FinalResult, task.Changed[0].Path}, []string{"Delegating.", "loop.txt"})

			// The budget is each round's.
			written := c.Read("loop.txt")
			c.Run(0, "send", task.TaskID, model.Script(kit.Bash("true"), kit.Say("stopped")).Prompt, "--wait")
			assert.Equal(t, "the file after the stop", c.Read("loop.txt"), written)
		}
	})
}

// An abort that comes too early is lost, or breaks a new directory for every later task in it.
func TestCommandsRightAfterThePromptHarmNobody(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		c = c.InNewDir("new")
		var namedModel []string
		if c.Home.Engine.Can(kit.OpenCodeConfig) {
			namedModel = []string{"--model", "mock/m"}
		}
		for i := range 6 {
			old := model.Script(kit.Bash("sleep 300; touch old"))
			id := c.Start(old, namedModel...)
			for c.Task(0, "status", id).Status == api.Queued {
				continue
			}
			if i%2 == 0 {
				c.Run(0, "send", id, model.Script(kit.Say("new")).Prompt)
				assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "new")
			} else {
				c.Run(0, "cancel", id)
			}
			stoppedAt := time.Now()
			c.RunToEnd(api.OK, model.Script(kit.Say("neighbour")))
			// A call that was made before the stop may be read after it, so its time counts.
			isLate := func(call kit.Request) bool { return call.At.After(stoppedAt) }
			assert.Equal(t, "a call on the old prompt after the stop", slices.ContainsFunc(old.Requests(), isLate), false)
		}
	})
}

// userTextOfNewestRound goes by length, since the call of a round that was stopped at once may reach the model after the next round's.
func userTextOfNewestRound(script *kit.Script) (longest string) {
	for _, request := range script.Requests() {
		var text string
		for _, message := range request.Messages {
			if message.Role == "user" {
				text += message.Text
			}
		}
		if len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}

func TestCommandsAsTheRoundEndsAndFromTwoCallers(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		for range 4 {
			gate := make(chan struct{})
			first := model.Script(kit.Reply{Text: "first", Gate: gate})
			last := model.Script(kit.Reply{Text: "last", Repeat: true})
			id := c.Start(first)
			harness.AwaitCalls(t, first, 1)
			var callers sync.WaitGroup
			for _, word := range []string{"alpha", "beta"} {
				callers.Go(func() { assert.Equal(t, "exit of send", c.Try("send", id, word+last.Prompt).Code, 0) })
			}
			close(gate)
			callers.Wait()
			assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "last")
			seen := userTextOfNewestRound(last)
			counts := []int{strings.Count(seen, "alpha"), strings.Count(seen, "beta")}
			slices.Sort(counts)
			// ACP has no receipt for a prompt. So the earlier text, if it was stopped before the model's first word, goes again with the later.
			wasHandedBack := c.Home.Engine.Can(kit.ACP) && slices.Equal(counts, []int{1, 2})
			if !wasHandedBack {
				assert.Equal(t, "each text, once", counts, []int{1, 1})
			}
		}
	})
}

func TestCancelWaitsForACommandThatIgnoresSIGTERM(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		command, pid := harness.SleepCommand(t)
		id := c.Start(model.Script(kit.Bash("trap '' TERM; " + command + "; true")))
		sleep := pid()
		c.Run(0, "cancel", id)
		assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
	})
}

// The engine would kill it only if it were the shell itself, or held the shell's output.
func TestCancelEndsAProcessThatOutlivesItsShell(t *testing.T) {
	aloneOnEveryEngine(t, func(t *testing.T, c harness.Caller) {
		command, pid := harness.SleepCommand(t)
		neighbourCommand, neighbourPID := harness.SleepCommand(t)
		defer c.Run(0, "cancel", c.Start(model.Script(kit.Bash(neighbourCommand))))
		id := c.Start(model.Script(kit.Bash("(trap '' TERM; " + command + ") >/dev/null 2>&1; true")))
		sleep := pid()
		neighbour := neighbourPID()
		c.Await(id, func(t api.Task) bool { return t.TotalActions == 1 })
		c.Run(0, "cancel", id)
		assert.Equal(t, "ours and the neighbour's still run", []bool{harness.Alive(sleep), harness.Alive(neighbour)}, []bool{false, true})
	})
}

func TestANeighbourThatEndsDuringAStopIsNeitherProofNorVictim(t *testing.T) {
	aloneOnEnginesWith(t, kit.StopsOnSignal, func(t *testing.T, c harness.Caller) {
		// With exec, the command line no longer shows whose the process is.
		for _, way := range []string{"sh %s; true", "exec -a hidden sh %s"} {
			dir := t.TempDir()
			ours := c.Write(dir+"/ours", "trap 'touch "+dir+"/aborted' TERM; echo $$ >"+dir+"/pid; while :; do sleep 0.05; done 2>/dev/null")
			daemonCommand, daemonPID := harness.SleepCommand(t)
			theirs := c.Write(dir+"/theirs", daemonCommand+" >/dev/null 2>&1 &\nuntil test -e "+dir+"/aborted; do sleep 0.05; done")
			plain := c.Write(dir+"/plain", "touch "+dir+"/began; until test -e "+dir+"/aborted; do sleep 0.05; done")
			id := c.Start(model.Script(kit.Bash(fmt.Sprintf(way, ours))))
			var pid int
			harness.Eventually(t, "our command", func() bool {
				_, err := fmt.Sscan(c.Read(dir+"/pid"), &pid)
				return err == nil
			})
			leavesDaemon := c.Start(model.Script(kit.Bash("sh "+theirs+"; true"), kit.Say("done")))
			justEnds := c.Start(model.Script(kit.Bash(fmt.Sprintf(way, plain)), kit.Say("done")))
			daemon := daemonPID()
			harness.Eventually(t, "the neighbour's command", func() bool { return c.Exists(dir + "/began") })

			c.Run(0, "cancel", id)
			assert.Equal(t, way+": ours and the daemon still run", []bool{harness.Alive(pid), harness.Alive(daemon)}, []bool{false, true})
			c.AwaitEnd(api.OK, leavesDaemon)
			c.AwaitEnd(api.OK, justEnds)
			harness.Signal(t, daemon, os.Kill)
		}
	})
}

func TestCancelEndsWhatTheEnginesSignalMisses(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		const inOwnGroup = "timeout 300 %s; true"
		withoutParent := "(trap '' TERM; %s) &"
		if !c.Home.Engine.Can(kit.WaitsForOutput) {
			withoutParent = "( " + withoutParent + " ); sleep 300"
		}
		for _, way := range []string{inOwnGroup, withoutParent} {
			command, pid := harness.SleepCommand(t)
			id := c.Start(model.Script(kit.Bash(fmt.Sprintf(way, command))))
			sleep := pid()
			c.Run(0, "cancel", id)
			assert.Equal(t, way+": the command still runs", harness.Alive(sleep), false)
		}
	})
}
