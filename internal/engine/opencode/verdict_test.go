package opencode

import (
	"testing"

	"de-run/internal/testkit/assert"
)

func TestTheVerdictOnAnIdleRound(t *testing.T) {
	for name, test := range map[string]struct {
		round idleRound
		want  verdict
	}{
		"the prompt is not stored yet":         {idleRound{idlePolls: maxStartPolls}, notOver},
		"the prompt is never stored":           {idleRound{idlePolls: maxStartPolls + 1}, neverTaken},
		"an error that the prompt may follow":  {idleRound{failed: true, idlePolls: maxStartPolls + 1}, notOver},
		"an error in place of the prompt":      {idleRound{failed: true, errorGraceOver: true}, over},
		"an answer that came after the status": {idleRound{promptStored: true, answered: true, changedWhileRead: true}, askAgain},
		"an answer after an error":             {idleRound{promptStored: true, answered: true, failed: true}, over},
		"an error on a finished message":       {idleRound{promptStored: true, failed: true, lastCompleted: true}, overAfterAbort},
		"a finished message with no answer":    {idleRound{promptStored: true, lastCompleted: true}, over},
		"an ignored prompt":                    {idleRound{promptStored: true, promptIgnored: true}, sessionStuck},
		"no reply yet":                         {idleRound{promptStored: true, idlePolls: maxIdlePolls}, notOver},
		"no reply for too long":                {idleRound{promptStored: true, idlePolls: maxIdlePolls + 1}, overAfterAbort},
	} {
		assert.Equal(t, name, test.round.judge(), test.want)
	}
}
