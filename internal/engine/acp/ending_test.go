package acp

import (
	"encoding/json"
	"testing"

	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func TestAnEndingNeedsEvidence(t *testing.T) {
	type verdict struct {
		Ending  task.Ending
		MayPass bool
	}
	broken := verdict{Ending: task.Cut, MayPass: true}
	for name, c := range map[string]struct {
		change func(*evidence)
		want   verdict
	}{
		"a whole answer":           {func(*evidence) {}, verdict{Ending: task.Answered}},
		"no text":                  {func(e *evidence) { e.hasAnswer = false }, verdict{Ending: task.Empty}},
		"only thought":             {func(e *evidence) { e.hasAnswer, e.hasThought = false, true }, verdict{Ending: task.OnlyThought}},
		"zero tokens":              {func(e *evidence) { e.tokens = new(0) }, broken},
		"promised counts lack":     {func(e *evidence) { e.tokens = nil }, broken},
		"no counts, none promised": {func(e *evidence) { e.tokens, e.countsArePromised = nil, false }, verdict{Ending: task.Answered}},
		"the agent's own sign":     {func(e *evidence) { e.isCut = true }, broken},
		"a call with no result":    {func(e *evidence) { e.hasAnswer, e.hasOpenCall = false, true }, broken},
		"max tokens":               {func(e *evidence) { e.stopReason = stopMaxTokens }, verdict{Ending: task.TooLong}},
		"cancelled by another":     {func(e *evidence) { e.stopReason = stopCancelled }, verdict{Ending: task.Cut}},
		"no reason":                {func(e *evidence) { e.stopReason = "" }, verdict{Ending: task.Cut}},
		"denied, then cancelled":   {func(e *evidence) { e.wasDenied, e.stopReason = true, stopCancelled }, verdict{Ending: task.Denied}},
		"denied, then nothing":     {func(e *evidence) { e.wasDenied, e.hasAnswer = true, false }, verdict{Ending: task.Denied}},
		"denied, then an answer":   {func(e *evidence) { e.wasDenied = true }, verdict{Ending: task.Answered}},
	} {
		known := evidence{stopReason: stopEndTurn, hasAnswer: true, tokens: new(12), countsArePromised: true}
		c.change(&known)
		ending, mayPass := known.ending()
		assert.Equal(t, name, verdict{Ending: ending, MayPass: mayPass}, c.want)
	}
}

func TestErrorsAreClassed(t *testing.T) {
	for raw, want := range map[string]class{
		`{"code":-32000,"message":"Authentication required"}`:                                        classAuth,
		`{"code":401,"message":"no"}`:                                                                classAuth,
		`{"code":-32603,"message":"Internal error","data":{"details":"401 no"}}`:                     classAuth,
		`{"code":-32603,"message":"Internal error: Incorrect API key provided"}`:                     classAuth,
		`{"code":-32603,"message":"Internal error: API Error: 429 slow down"}`:                       classRateLimit,
		`{"code":-32603,"message":"Quota exceeded for requests per minute"}`:                         classRateLimit,
		`{"code":429,"message":"You exceeded your current quota"}`:                                   classQuota,
		`{"code":-32603,"message":"Internal error","data":"Overloaded"}`:                             classOverloaded,
		`{"code":-32603,"message":"unexpected status 502"}`:                                          classBrokenCall,
		`{"code":-32603,"message":"stream disconnected before completion"}`:                          classBrokenCall,
		`{"code":400,"message":"the request timed out of range"}`:                                    classProvider,
		`{"code":400,"message":"prompt is too long"}`:                                                classContext,
		`{"code":-32603,"message":"Internal error: cannot read line 429 of 500","data":[1, "text"]}`: classUnknown,
	} {
		var reply rpcError
		assert.NoError(t, json.Unmarshal([]byte(raw), &reply))
		if got := reply.failure().class(); got != want {
			t.Errorf("%s is %+v, want %+v", raw, got, want)
		}
	}
}
