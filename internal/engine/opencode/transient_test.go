package opencode

import (
	"encoding/json"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestOnlyAFailureThatMayPassIsTransient(t *testing.T) {
	s := &session{server: &server{client: &client{}}}
	for raw, want := range map[string]bool{
		`{"name":"APIError","data":{"message":"Slow down","statusCode":429}}`:                                true,
		`{"name":"APIError","data":{"message":"Quota exceeded for requests per minute","statusCode":429}}`:   true,
		`{"name":"APIError","data":{"message":"Forbidden","statusCode":403,"responseBody":"UserRateLimit"}}`: true,
		`{"name":"APIError","data":{"message":"oops","statusCode":500}}`:                                     true,
		`{"name":"APIError","data":{"message":"Cannot connect","isRetryable":true}}`:                         true,
		`{"name":"UnknownError","data":{"message":"The socket connection was closed unexpectedly"}}`:         true,
		`{"name":"UnknownError","data":{"message":"\"The service is currently overloaded\""}}`:               true,
		`{"name":"APIError","data":{"message":"You exceeded your current quota","statusCode":429}}`:          false,
		`{"name":"APIError","data":{"message":"bad gateway name","statusCode":400}}`:                         false,
		`{"name":"APIError","data":{"message":"bad key","statusCode":401}}`:                                  false,
		`{"name":"APIError","data":{"message":"only available in Mainland China","statusCode":503}}`:         false,
		`{"name":"ContentFilterError","data":{"message":"blocked"}}`:                                         false,
		`{"name":"MessageAbortedError","data":{"message":"connection reset"}}`:                               false,
		`{"name":"UnknownError","data":{"message":"TypeError\n    at econnreset.js"}}`:                       false,
	} {
		assert.Equal(t, raw, isTransient(s.classify(json.RawMessage(raw))), want)
	}
	assert.Equal(t, "the engine's death", isTransient(api.Fail(api.KindCrash, "engine.died")), false)
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Time{
		"90":                            now.Add(90 * time.Second),
		"Tue, 01 Jan 2030 08:00:00 GMT": now.Add(8 * time.Hour),
		"1e99":                          now.AddDate(1, 0, 0),
		"soon":                          {},
		"":                              {},
	} {
		failure := `{"data":{"responseHeaders":{"retry-after":"` + value + `"}}}`
		assert.Equal(t, value, nextTryOf(json.RawMessage(failure), now).Equal(want), true)
	}
}
