package contract

import (
	"database/sql"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestADeadEngineFailsItsRoundAndTheRunGoesOn(t *testing.T) {
	aloneOnEveryEngine(t, func(t *testing.T, c harness.Caller) {
		run := c.StartBusyRun(model)
		engine := c.EnginePID(run.WorkingID)
		harness.Signal(t, engine, os.Kill)
		harness.FailedWith(t, c.AwaitEnd(api.Failed, run.WorkingID), api.KindCrash)
		assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(run.SleepPID)}, []bool{false, false})
		c.AwaitEnd(api.OK, run.QueuedID)
		assert.Equal(t, "answer", c.Task(0, "send", run.WorkingID, "continue", "--wait").Answer, "continued")
	})
}

func TestRecoveryFindsAnAnswerAndEndsWhatNoGuardCould(t *testing.T) {
	aloneOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		gate := make(chan struct{})
		done := filepath.Join(t.TempDir(), "next-round")
		answered := model.Script(kit.Reply{Text: "finished unseen", Gate: gate})
		answeredID := c.Start(answered)
		harness.AwaitCalls(t, answered, 1)
		c.Run(0, "send", answeredID, model.Script(kit.Bash("touch "+done), kit.Say("follow-up")).Prompt, "--queue")
		refused := model.Script(kit.Reply{Status: 401, Text: "bad key", Gate: gate})
		refusedID := c.Start(refused)
		harness.AwaitCalls(t, refused, 1)
		refusedSession := *c.Task(0, "status", refusedID).SessionID
		run := c.StartBusyRun(model)
		engine, guard, supervisor := c.PIDsBehind(answeredID)
		session := *c.Task(0, "status", answeredID).SessionID

		// As with a kill of every de-run process: the engine is left to itself, and finishes two of its rounds.
		harness.Signal(t, supervisor, syscall.SIGSTOP)
		harness.Signal(t, guard, os.Kill)
		harness.Signal(t, supervisor, os.Kill)
		close(gate)
		harness.Eventually(t, "the engine to store an answer and an error", func() bool {
			return engineHasEndedReply(c, session) && engineHasEndedReply(c, refusedSession)
		})
		assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(run.SleepPID)}, []bool{true, true})

		c.Run(0, "recover", run.WorkingID)
		assert.Equal(t, "left running", []bool{harness.Alive(engine), harness.Alive(run.SleepPID)}, []bool{false, false})
		assert.Equal(t, "a task that was not named", c.Task(0, "status", answeredID).Status, api.Orphaned)
		c.Run(0, "recover", answeredID)
		task := c.AwaitEnd(api.OK, answeredID)
		assert.Equal(t, "the recovered round", []string{string(task.History[0].Status), task.History[0].Answer}, []string{"ok", "finished unseen"})
		assert.Equal(t, "its queued text", c.Exists(done), true)
		assert.Equal(t, "calls on its prompt", answered.Calls(), 1)
		c.Run(0, "recover", refusedID)
		harness.FailedWith(t, c.AwaitEnd(api.Failed, refusedID), api.KindAuth)
		harness.FailedWith(t, c.AwaitEnd(api.Failed, run.WorkingID), api.KindCrash)
		c.Run(0, "recover", run.QueuedID)
		c.AwaitEnd(api.OK, run.QueuedID)
	})
}

// engineHasEndedReply looks in the engine's own database for a completed reply that is final, or has an error.
func engineHasEndedReply(c harness.Caller, session string) (found bool) {
	db, err := sql.Open("sqlite", "file:"+c.Home.EngineDatabase()+"?mode=ro&_pragma=busy_timeout(5000)")
	assert.NoError(c.T, err)
	defer db.Close()
	const query = `SELECT count(*) > 0 FROM message WHERE session_id = ?
		AND (data ->> 'finish' = 'stop' OR data ->> 'error' IS NOT NULL) AND data ->> '$.time.completed'`
	assert.NoError(c.T, db.QueryRow(query, session).Scan(&found))
	return found
}

func TestALostEventStreamCostsNothing(t *testing.T) {
	privateOnEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		c = c.WithFaultyProxy().Retimed(harness.Durations{"Engine.Silence": 3 * time.Second, "Engine.Poll": 500 * time.Millisecond})
		outside := c.Write(filepath.Join(t.TempDir(), "outside.txt"), "seen")
		for _, fault := range []string{"drop-stream", "freeze-stream"} {
			// Unseen go a child's start, its ask, and the round's end.
			gate := make(chan struct{})
			delegate := kit.Delegate(model.Script(kit.Read(outside), kit.Say("child")).Prompt)
			delegate.Gate = gate
			script := model.Script(delegate, kit.Say("whole"))
			id := c.Start(script)
			harness.AwaitCalls(t, script, 1)
			c.SetProxyFault(fault, true)
			close(gate)
			task := c.AwaitEnd(api.OK, id)
			assert.Equal(t, fault, []any{task.Answer, task.Actions, *task.Tokens}, []any{"whole", map[string]int{"task": 1, "read": 1}, 4 * 12})
			c.SetProxyFault(fault, false)
		}
	})
}
