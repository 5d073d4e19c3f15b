package opencode

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// failedCall is what an engine's error tells of whether, and when, to try again.
type failedCall struct {
	Data struct {
		Message         string
		StatusCode      int
		IsRetryable     bool
		ResponseHeaders map[string]string
	}
}

// describeFailure says of a round that is over whether going on may help, and when.
func describeFailure(report *task.Report, now time.Time) {
	if report.Fault == nil {
		report.Transient = report.Ending == task.Cut && isBrokenStream(report.Finish)
		return
	}
	report.Transient = isTransient(report.Fault)
	report.NextTry = nextTryOf(report.Fault.Engine, now)
}

// isTransient reports whether the fault is one that may pass by itself: a rate limit, an overload, a 5xx or a broken connection.
func isTransient(fault *api.Fault) bool {
	switch fault.Code {
	case "engine.rate_limit", "engine.overloaded":
		return true
	case "engine.provider", "engine.error":
	default:
		return false
	}
	var call failedCall
	_ = decode(fault.Engine, &call) // an error of no known shape is taken to last
	status := call.Data.StatusCode
	if status >= http.StatusBadRequest {
		return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout
	}
	// A stack trace names files, which could pass for the cause.
	message, _, _ := strings.Cut(call.Data.Message, "\n    at ")
	return call.Data.IsRetryable || mentionsBrokenCall(message)
}

func mentionsBrokenCall(text string) bool {
	return mentions(text, "econnreset", "connection reset", "socket connection was closed", "socket hang up", "unexpected eof",
		"read timed out", "internal server error", "bad gateway", "gateway timeout")
}

// isBrokenStream reports whether a reply ended with no reason from the model.
func isBrokenStream(finish string) bool {
	return finish == finishUnknown || finish == "other" || finish == "error"
}

// lastStreamBroke passes over a reply that a stop has cut short.
func (log *sessionLog) lastStreamBroke() bool {
	for _, m := range slices.Backward(log.messages) {
		if m.isModelReply() && m.Finish != "" {
			return isBrokenStream(m.Finish)
		}
	}
	return false
}

// nextTryOf is the time that the provider's Retry-After names, or zero.
func nextTryOf(failure json.RawMessage, now time.Time) time.Time {
	var call failedCall
	_ = decode(failure, &call) // most errors have no headers
	value := call.Data.ResponseHeaders["retry-after"]
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		const longestSeconds = 365 * 24 * 60 * 60 // more could overflow a duration
		return now.Add(time.Duration(min(seconds, longestSeconds) * float64(time.Second)))
	}
	date, _ := http.ParseTime(value) // zero unless the value is a date
	return date
}

// mentionsSpentQuota is false for the "quota" of a minute, which some providers call their rate limit.
func mentionsSpentQuota(text string) bool {
	isOfShortWindow := mentions(text, "per min", "per-min", "perminute", "per_minute", "per sec", "/min", "rpm", "tpm", "qps", "每分钟", "每秒")
	return !isOfShortWindow && (mentionsQuota(text) || mentions(text, "usage exceeded"))
}
