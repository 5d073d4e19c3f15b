package acp

import (
	"testing"
	"time"

	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func TestAnUnknownAgentHasStoppedOnlyOnceItIsSilent(t *testing.T) {
	playRound(t, &anyCommand, func(a *playedAgent) {
		a.stop()
		a.endTurn(stopCancelled)
		for range 3 {
			time.Sleep(200 * time.Millisecond)
			assert.Equal(t, "reports", len(a.report), 0)
			a.say("m", "on")
		}
		a.wantEnd(task.Cut, "ononon")
	})
}

func TestWorkAfterAStopIsCancelledAgainBesideAnotherTask(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.open("other")
		a.stop()
		a.endTurn(stopCancelled)
		a.wantEnd(task.Cut, "")
		cancels := len(a.sentBy("session/cancel"))
		a.update(`"sessionUpdate":"tool_call","toolCallId":"c","kind":"edit"`)
		assert.Equal(t, "cancels", len(a.sentBy("session/cancel")), cancels+1)
	})
}
