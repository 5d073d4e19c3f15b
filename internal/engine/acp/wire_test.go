package acp

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func TestCountsThatCannotBeReadAreUnknown(t *testing.T) {
	for told, want := range map[string]*int{
		`{"inputTokens":5,"outputTokens":2,"thoughtTokens":null}`: new(7),
		`{"inputTokens":-5,"outputTokens":2}`:                     nil,
		`{"inputTokens":"5","outputTokens":2}`:                    nil,
		`{"inputTokens":5.5,"outputTokens":2}`:                    nil,
		`{"input_tokens":5,"output_tokens":2}`:                    nil,
		`{}`:                                                      nil,
	} {
		playRound(t, &anyCommand, func(a *playedAgent) {
			a.say("m", "whole")
			a.write(`{"id":1,"result":{"stopReason":"end_turn","usage":%s}}`, told)
			report := a.wantEnd(task.Answered, "whole")
			assert.Equal(t, told, report.KnownTokens(), want)
		})
	}
}

func TestAnErrorThatIsAMereStringKeepsItsWords(t *testing.T) {
	playRound(t, &anyCommand, func(a *playedAgent) {
		a.write(`{"id":1,"error":"too many requests"}`)
		assert.Equal(t, "kind", a.wantEnd(task.Cut, "").Fault.Kind, api.KindRateLimit)
	})
}

func TestAPromptThatTheAgentCannotReadFailsAtOnce(t *testing.T) {
	const refusal = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`
	playRound(t, &anyCommand, func(a *playedAgent) {
		a.write(refusal)
		assert.Contains(t, a.wantEnd(task.Cut, "").Fault.Error(), "Parse error")
	})
	playRound(t, &anyCommand, func(a *playedAgent) {
		a.process.conn.request("another", nil, func(*message) { t.Error("the refusal was taken for the reply to one of two requests") })
		a.write(refusal)
		a.say("m", "whole")
		a.endTurn(stopEndTurn)
		a.wantEnd(task.Answered, "whole")
	})
}
