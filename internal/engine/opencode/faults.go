package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
)

// callFault explains a failed call.
func (s *server) callFault(err error) error {
	if _, ours := errors.AsType[*api.Fault](err); ours || err == nil {
		return err
	}
	if reply, ok := errors.AsType[*httpError](err); ok && strings.HasPrefix(reply.name, "Config") {
		return api.Fail(api.KindEngine, "engine.config", "cause", reply.detail)
	}
	return api.Fail(api.KindEngine, "engine.call", "cause", err, "log", s.logPath)
}

func (s *server) exitFault() *api.Fault {
	if s.unreachable.Load() {
		return api.Fail(api.KindCrash, "engine.unreachable", "log", s.logPath)
	}
	return api.Fail(api.KindCrash, "engine.died", "log", s.logPath)
}

// engineError is the error on a message or a session.error event.
type engineError struct {
	Name string
	Data struct {
		Message, ResponseBody string
		StatusCode            int
	}
}

func parseError(raw json.RawMessage) (e engineError) {
	_ = decode(raw, &e) // the error is absent, or of no known shape
	return e
}

const (
	errorAborted      = "MessageAbortedError"
	errorOverflow     = "ContextOverflowError"
	errorOutputLength = "MessageOutputLengthError"
)

func mentions(text string, fragments ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(text, f) })
}

func mentionsRate(text string) bool {
	return mentions(text, "rate limit", "ratelimit", "rate_limit", "rate exceeded", "too many requests",
		"waitinginline", "waiting in line", "排队", "限流", "频繁")
}

// isRateLimit reports whether a retry's reason is a limit or a queue. The reason comes as words alone, with no status.
func isRateLimit(reason string) bool {
	words := strings.FieldsFunc(reason, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return mentionsRate(reason) || mentionsQuota(reason) || mentions(reason, "queue") || slices.Contains(words, "429")
}

func mentionsQuota(text string) bool {
	return mentions(text, "quota", "usagelimit", "usage limit", "insufficient balance", "credit balance", "额度", "配额", "余额")
}

func mentionsOverload(text string) bool {
	return mentions(text, "overloaded", "service unavailable", "temporarily unavailable", "server is busy", "service is busy", "过载", "繁忙")
}

// errorFrameText unquotes the message of an error that a provider sent inside a successful reply. The engine has no name for such an error.
func errorFrameText(e engineError) (text string, isFrame bool) {
	if e.Name != "UnknownError" || !strings.HasPrefix(e.Data.Message, `"`) {
		return "", false
	}
	err := json.Unmarshal([]byte(e.Data.Message), &text)
	return text, err == nil
}

// classify turns an engine's error into a fault that keeps the original.
func (s *session) classify(raw json.RawMessage) *api.Fault {
	raw = json.RawMessage(s.server.redact(string(raw)))
	e := parseError(raw)
	// A stack trace names files, which could pass for the cause.
	message, _, _ := strings.Cut(e.Data.Message, "\n    at ")
	if text, isFrame := errorFrameText(e); isFrame {
		message = text
	}
	message = strings.Join(strings.Fields(message), " ")
	kind, code := s.kindOf(e, e.Name+" "+message+" "+e.Data.ResponseBody)

	cause := api.Clip(cmp.Or(message, e.Name), 300)
	if e.Data.StatusCode != 0 {
		cause = fmt.Sprintf("HTTP %d: %s", e.Data.StatusCode, cause)
	}
	fault := api.Fail(kind, code, "cause", cause, "log", s.server.logPath)
	if json.Valid(raw) {
		fault.Engine = raw
	}
	return fault
}

func (s *session) kindOf(e engineError, text string) (kind api.Kind, code string) {
	switch e.Name {
	case errorAborted:
		return api.KindEngine, "engine.aborted"
	case errorOverflow:
		return api.KindContext, "engine.context"
	}
	if kind, code, found := classifyDevEcoError(text, s.loggedOut); found {
		return kind, code
	}
	status := e.Data.StatusCode
	_, isFrame := errorFrameText(e)
	switch {
	case e.Data.StatusCode == 0 && mentions(text, "imagedecodeerror", "imagesizeerror"):
		return api.KindUsage, "attach.picture_refused"
	case status == http.StatusUnauthorized || e.Name == "ProviderAuthError":
		return api.KindAuth, "engine.auth"
	case mentions(text, "model not found", "model_not_found", "noproviderserror", "no providers"):
		return api.KindModel, "engine.model"
	case mentions(text, "agent not found"):
		return api.KindUsage, "engine.agent"
	case status == http.StatusPaymentRequired || mentionsSpentQuota(text):
		return api.KindQuota, "engine.quota"
	case status == http.StatusTooManyRequests || e.Name == "QueueError" || mentionsRate(text) || mentionsQuota(text):
		return api.KindRateLimit, "engine.rate_limit"
	case mentionsOverload(text):
		return api.KindProvider, "engine.overloaded"
	case status == http.StatusForbidden:
		return api.KindAuth, "engine.auth"
	case isFrame || e.Name == "APIError" || e.Name == "ContentFilterError" || e.Name == "EmptyCompletionError":
		return api.KindProvider, "engine.provider"
	}
	return api.KindEngine, "engine.error"
}
