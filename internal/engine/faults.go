package engine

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

// fault explains a failed call.
func (s *Server) fault(err error) error {
	if _, ours := errors.AsType[*api.Fault](err); ours || err == nil {
		return err
	}
	if reply, ok := errors.AsType[*refusal](err); ok && strings.HasPrefix(reply.name, "Config") {
		return api.Fail(api.KindEngine, "engine.config", "cause", reply.detail)
	}
	return api.Fail(api.KindEngine, "engine.call", "cause", err, "log", s.Log)
}

func (s *Server) death() *api.Fault {
	if s.unreachable.Load() {
		return api.Fail(api.KindCrash, "engine.unreachable", "log", s.Log)
	}
	return api.Fail(api.KindCrash, "engine.died", "log", s.Log)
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
	_ = decode(raw, &e) // absent, or of no known shape
	return e
}

const (
	errorAborted    = "MessageAbortedError"
	newSessionLimit = "new session request rate exceeded"
)

func mentions(text string, fragments ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(text, f) })
}

func aboutRate(text string) bool {
	return mentions(text, "rate limit", "ratelimit", "rate_limit", "rate exceeded", "too many requests",
		"waitinginline", "waiting in line", "排队", "限流", "频繁")
}

// heldBack reports whether a retry's reason is a limit or a queue. It comes as words alone, with no status.
func heldBack(reason string) bool {
	words := strings.FieldsFunc(reason, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return aboutRate(reason) || aboutQuota(reason) || mentions(reason, "queue") || slices.Contains(words, "429")
}

func aboutQuota(text string) bool {
	return mentions(text, "quota", "usagelimit", "usage limit", "insufficient balance", "credit balance", "额度", "配额", "余额")
}

// classify gives an engine's error its kind. DevEco's gates and its gateway differ only in their words.
func (s *Session) classify(raw json.RawMessage) *api.Fault {
	raw = json.RawMessage(s.server.hide(string(raw)))
	e := parseError(raw)
	// A stack trace names files, which could pass for the cause.
	message, _, _ := strings.Cut(e.Data.Message, "\n    at ")
	message = strings.Join(strings.Fields(message), " ")
	text, code := e.Name+" "+message+" "+e.Data.ResponseBody, e.Data.StatusCode
	kind, key := api.KindEngine, "engine.error"
	switch {
	case e.Name == errorAborted:
		key = "engine.aborted"
	case e.Name == "ContextOverflowError":
		kind, key = api.KindContext, "engine.context"
	case mentions(text, "deveco auth consent", "service agreements changed"):
		kind, key = api.KindConsent, "engine.consent"
	case mentions(text, "only available in mainland china"):
		kind, key = api.KindProvider, "engine.region"
	case mentions(text, "real-name"):
		kind, key = api.KindAuth, "engine.real_name"
	case code == http.StatusUnauthorized || e.Name == "ProviderAuthError" ||
		mentions(text, "sign in with huawei id", "account changed", "token refresh failed") ||
		s.loggedOut && mentions(text, "model not found: deveco/"):
		kind, key = api.KindAuth, "engine.auth"
	case mentions(text, "model not found", "model_not_found", "noproviderserror", "no providers"):
		kind, key = api.KindModel, "engine.model"
	case mentions(text, "agent not found"):
		kind, key = api.KindUsage, "engine.agent"
	case code == http.StatusPaymentRequired || aboutQuota(text):
		kind, key = api.KindQuota, "engine.quota"
	case code == http.StatusTooManyRequests || e.Name == "QueueError" || aboutRate(text):
		kind, key = api.KindRateLimit, "engine.rate_limit"
	case code == http.StatusForbidden:
		kind, key = api.KindAuth, "engine.auth"
	case e.Name == "APIError" || e.Name == "ContentFilterError" || e.Name == "EmptyCompletionError":
		kind, key = api.KindProvider, "engine.provider"
	}
	cause := api.Clip(cmp.Or(message, e.Name), 300)
	if code != 0 {
		cause = fmt.Sprintf("HTTP %d: %s", code, cause)
	}
	fault := api.Fail(kind, key, "cause", cause, "log", s.server.Log)
	if json.Valid(raw) {
		fault.Engine = raw
	}
	return fault
}
