package acp

import (
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

// loadAndRun ends the first round, and has the agent load the session for another. It returns before the agent's reply to that.
func (a *playedAgent) loadAndRun() (replyToLoad func()) {
	a.endTurn(stopRefusal)
	<-a.report
	a.process.hello.AgentCapabilities.LoadSession = true
	go func() {
		held, err := a.process.restoreSession(a.t.Context(), engine.SessionSpec{ID: "s"}, "")
		assert.Equal(a.t, "error", err, nil)
		loaded := &session{process: a.process, held: held, inbox: newQueue[event]()}
		report, _ := loaded.Run(a.t.Context(), []string{"more"}, func(task.Event, []api.Step) {})
		a.report <- report
	}()
	load := a.sentBy("session/load")[0]
	return func() { a.write(`{"id":%s,"result":null}`, load.ID) }
}

func (a *playedAgent) answerAnew() (warnings []api.Message) {
	time.Sleep(a.process.timing.CallLag)
	synctest.Wait()
	a.say("m", "new")
	a.endTurn(stopEndTurn)
	return a.wantEnd(task.Answered, "new").Warnings
}

func TestAReplayThatTrailsItsReplyIsNoAnswer(t *testing.T) {
	for _, beginsInTime := range []bool{true, false} {
		playRound(t, knownAgent, func(a *playedAgent) {
			replyToLoad := a.loadAndRun()
			if beginsInTime {
				a.say("m", "old ")
			}
			replyToLoad()
			for _, pause := range []time.Duration{100 * time.Millisecond, time.Second, time.Second, time.Second} {
				time.Sleep(pause)
				a.say("m", "old ")
			}
			assert.Equal(t, "warnings", len(a.answerAnew()), 0)
		})
	}
}

func TestAnAnswerInASessionWithNoHistorySaysSo(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.loadAndRun()()
		assert.Equal(t, "warning", a.answerAnew()[0].Code, "acp.nothing_replayed")
	})
}
