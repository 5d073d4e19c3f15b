package opencode

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func failure(name string, status int, message, body string) json.RawMessage {
	return fmt.Appendf(nil, `{"name":%q,"data":{"statusCode":%d,"message":%q,"responseBody":%q}}`, name, status, message, body)
}

// DevEco's own errors are in the end-to-end tests, with their hints.
func TestErrorsGetTheirKind(t *testing.T) {
	s := &session{server: serving(t, nil)}
	for _, test := range []struct {
		raw  json.RawMessage
		kind api.Kind
	}{
		{failure("ProviderAuthError", 0, "no key", ""), api.KindAuth},
		{failure("APIError", 403, "Forbidden", ""), api.KindAuth},
		{failure("APIError", 402, "Payment required", ""), api.KindQuota},
		{failure("APIError", 429, "Too many requests", `{"code":"insufficient_quota"}`), api.KindQuota},
		{failure("APIError", 400, "Your credit balance is too low", ""), api.KindQuota},
		{failure("UnknownError", 0, "今日额度已用完", ""), api.KindQuota},
		{failure("UnknownError", 0, "请求过于频繁", ""), api.KindRateLimit},
		{failure("UnknownError", 0, `{"type":"rate_limit_error"}`, ""), api.KindRateLimit},
		{failure("ModelServiceRateLimitError", 0, "", ""), api.KindRateLimit},
		{failure("APIError", 404, "", `{"code":"model_not_found"}`), api.KindModel},
		{failure("UnknownError", 0, "Model not found: deveco/GLM.", ""), api.KindModel},
		{failure("UnknownError", 0, `Agent not found: "x".`, ""), api.KindUsage},
		{failure("UnknownError", 0, "ImageDecodeError: Image could not be decoded", ""), api.KindUsage},
		{failure("ContextOverflowError", 0, "over the quota of tokens", ""), api.KindContext},
		{failure("APIError", 500, "Internal error", ""), api.KindProvider},
		{failure("UnknownError", 0, `"Built-in model service is currently overloaded"`, ""), api.KindProvider},
		{failure("UnknownError", 0, `"The upstream call failed"`, ""), api.KindProvider},
		{failure("UnknownError", 0, `"New session request rate exceeded"`, ""), api.KindRateLimit},
		{failure("UnknownError", 0, "模型服务繁忙", ""), api.KindProvider},
		{failure("UnknownError", 0, `"x" is not a function`, ""), api.KindEngine},
		{failure("ContentFilterError", 0, "blocked", ""), api.KindProvider},
		{failure("UnknownError", 0, "database is locked\n    at checkQuota (quota.ts:1:1)", ""), api.KindEngine},
		{failure(errorAborted, 0, "Aborted", ""), api.KindEngine},
		{json.RawMessage(`"only words"`), api.KindEngine},
	} {
		fault := s.classify(test.raw)
		assert.Equal(t, string(test.raw), []any{fault.Kind, string(fault.Engine)}, []any{test.kind, string(test.raw)})
	}
}

func TestARetrysReasonTellsALimitFromAFailure(t *testing.T) {
	for reason, want := range map[string]bool{
		"Rate Limited": true, "HTTP 429": true, "状态码429": true, "WaitingInLine": true, "position 3 in the queue": true, "Free usage limit reached": true,
		"Provider is overloaded": false, "cannot connect to port 54291": false, "bad JSON in line 3": false, "request id a429f failed": false,
	} {
		assert.Equal(t, reason, isRateLimit(reason), want)
	}
}

func TestAnotherAPIIsToldFromAnOldOne(t *testing.T) {
	for doc, code := range map[string]string{
		`{"paths":{"/api/session":{}}}`: "engine.other_api",
		`openapi: 3.1.0`:                "engine.other_api",
		`{"paths":{"/session":{}}}`:     "engine.too_old",
	} {
		fault, _ := errors.AsType[*api.Fault](serving(t, map[string]string{"/doc": doc}).checkAPI())
		assert.Equal(t, doc, api.Value(fault).Code, code)
	}
}

func TestTheLogOutlastsALongLineAndHoldsNoSecret(t *testing.T) {
	var log strings.Builder
	o := &output{ready: make(chan struct{})}
	o.copy(&log, strings.NewReader(strings.Repeat("minified", 100_000)+"\n"+
		"bad config\n--- JSONC Input ---\n{\"apiKey\": \"k\"}\n--- Errors ---\nComma expected\n   Line 1: {\"apiKey\": \"k\"}\n   ^\n--- End ---\n"+
		"\x1b[1mlogin "+password+"\x1b[0m\nopencode server listening on http://127.0.0.1:1\n"), serving(t, nil).redact)
	first, rest, _ := strings.Cut(log.String(), "\n")
	assert.Equal(t, "the long line", len([]rune(first)), maxLine)
	assert.Equal(t, "the rest", rest, "bad config\nComma expected\nlogin [redacted]\nopencode server listening on http://127.0.0.1:1\n")
	select {
	case <-o.ready:
	default:
		t.Error("the ready line was missed")
	}
}

func TestTheLogGoesOnAfterAnyAmountOfOutput(t *testing.T) {
	var log strings.Builder
	o := &output{ready: make(chan struct{})}
	noise := strings.Repeat("x", 5<<20) + "\n" + strings.Repeat(strings.Repeat("y", 3000)+"\n", 2000)
	o.copy(&log, strings.NewReader(noise+"the cause\n"), func(line string) string { return line })
	assert.Equal(t, "the log's end", strings.HasSuffix(log.String(), "\nthe cause\n"), true)
	assert.Equal(t, "the last line", o.last[len(o.last)-1], "the cause")
}

func TestAnOverloadInAnErrorFrameIsNamedWithoutItsQuotes(t *testing.T) {
	s := &session{server: serving(t, nil)}
	fault := s.classify(failure("UnknownError", 0, `"Built-in model service is currently overloaded"`, ""))
	assert.Equal(t, "code and cause", []string{fault.Code, fault.Args["cause"]}, []string{"engine.overloaded", "Built-in model service is currently overloaded"})
}

func TestOnlyABlankReplyOfADevEcoModelIsARefusedToken(t *testing.T) {
	const ofDevEco, noTokens = `"providerID":"deveco","modelID":"GLM"`, `"tokens":{"total":0}`
	for name, test := range map[string]struct {
		reply     fakeMessage
		isRefused bool
	}{
		"blank":              {reply("unknown").with(ofDevEco).with(noTokens), true},
		"another provider's": {reply("unknown").with(`"providerID":"acme","modelID":"m"`).with(noTokens), false},
		"with tokens":        {reply("unknown").with(ofDevEco), false},
		"with text":          {reply("unknown", text("I was")).with(ofDevEco).with(noTokens), false},
		"with a thought":     {reply("unknown", `"type":"reasoning"`).with(ofDevEco).with(noTokens), false},
		"finished":           {reply("stop").with(ofDevEco).with(noTokens), false},
	} {
		r := newReader(tree(t, map[string][]fakeMessage{"root": {prompt, test.reply}}), 0)
		assert.NoError(t, r.catchUp(t.Context()))
		assert.Equal(t, name, api.Value(r.reportWithFailure(nil).Fault).Code == "engine.token_refused", test.isRefused)
	}
}
