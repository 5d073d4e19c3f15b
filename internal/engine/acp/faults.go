package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"de-run/internal/api"
)

// failure reads an error reply. Agents put the provider's words into its message or its data, and some its HTTP status into the code.
func (e *rpcError) failure() *failure {
	var data struct {
		Details, Message, Error string
		Status, StatusCode      int
		// ErrorName is from OpenCode 2, which leaves out the status.
		ErrorName string
	}
	var plainData string
	_ = decode(e.Data, &data)      // data has no fixed shape
	_ = decode(e.Data, &plainData) // it may be a mere string
	text := strings.TrimPrefix(e.Message, "Internal error: ")
	detail := cmp.Or(data.Details, data.Message, data.Error, plainData)
	if !strings.Contains(text, detail) {
		text += ": " + detail
	}
	f := &failure{text: text, status: cmp.Or(data.Status, data.StatusCode)}
	if e.Code >= http.StatusBadRequest && e.Code < 600 {
		f.status = e.Code
	}
	if e.Code == codeAuthRequired && mentions(text, "auth", "login", "log in", "key", "credential") {
		f.kind = api.KindAuth
	}
	if strings.HasPrefix(data.ErrorName, "provider.") && f.class() == classUnknown {
		f.kind = api.KindProvider
	}
	return f
}

func mentions(text string, fragments ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(text, fragment) })
}

// statusInText finds a status only where the text calls it one, or begins with it.
var statusInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|\b(?:status|status ?code|http|code|error)["':= ]{1,4})\(?([45]\d\d)\b`)
})

func (f *failure) httpStatus() int {
	match := statusInText().FindStringSubmatch(f.text)
	if f.status != 0 || match == nil {
		return f.status
	}
	status, _ := strconv.Atoi(match[1]) // they are digits
	return status
}

// class is what a failure means for the task.
type class struct {
	kind api.Kind
	code string
	// mayPass means that the same call may succeed later.
	mayPass bool
}

var (
	classAuth       = class{kind: api.KindAuth, code: "acp.auth"}
	classContext    = class{kind: api.KindContext, code: "engine.context"}
	classModel      = class{kind: api.KindModel, code: "engine.model"}
	classQuota      = class{kind: api.KindQuota, code: "engine.quota"}
	classRateLimit  = class{kind: api.KindRateLimit, code: "engine.rate_limit", mayPass: true}
	classOverloaded = class{kind: api.KindProvider, code: "engine.overloaded", mayPass: true}
	classBrokenCall = class{kind: api.KindProvider, code: "engine.provider", mayPass: true}
	classProvider   = class{kind: api.KindProvider, code: "engine.provider"}
	classUnknown    = class{kind: api.KindEngine, code: "engine.error"}
)

func (f *failure) class() class {
	found := f.classByWords()
	if f.kind == "" || f.kind == found.kind {
		return found
	}
	named := []class{classAuth, classContext, classModel, classQuota, classRateLimit, classProvider}
	if i := slices.IndexFunc(named, func(c class) bool { return c.kind == f.kind }); i >= 0 {
		return named[i]
	}
	return found
}

func (f *failure) classByWords() class {
	status := f.httpStatus()
	text := f.text
	isAboutQuota := mentions(text, "quota", "usage limit", "usagelimit", "usage exceeded", "insufficient balance", "credit balance", "额度", "配额", "余额")
	// Some providers call their rate limit the quota of a minute.
	isOfShortWindow := mentions(text, "per min", "per-min", "perminute", "per_minute", "per sec", "/min", "rpm", "tpm", "qps", "每分钟", "每秒")
	switch {
	case status == http.StatusUnauthorized:
		return classAuth
	case mentions(text, "context length", "context_length", "context window", "prompt is too long", "too large to compact"):
		return classContext
	case mentions(text, "model not found", "model_not_found", "no providers"):
		return classModel
	case status == http.StatusPaymentRequired || isAboutQuota && !isOfShortWindow:
		return classQuota
	case status == http.StatusTooManyRequests || isAboutQuota || mentions(text, "rate limit", "ratelimit", "rate_limit", "too many requests", "限流", "频繁"):
		return classRateLimit
	case mentions(text, "overloaded", "unavailable", "server is busy", "high demand", "过载", "繁忙"):
		return classOverloaded
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return classBrokenCall
	case status == http.StatusForbidden || mentions(text, "unauthorized", "authentication", "api key", "api_key", "api-key", "not logged in"):
		return classAuth
	case status != 0:
		return classProvider
	case mentions(text, "econnreset", "econnrefused", "connection reset", "connection error", "connection was closed", "socket hang up", "unexpected eof",
		"timed out", "stream disconnected", "stream ended", "stream closed", "server error", "bad gateway", "gateway timeout"):
		return classBrokenCall
	}
	return classUnknown
}

// faultOf also says whether the failure may pass.
func (p *process) faultOf(f *failure) (fault *api.Fault, mayPass bool) {
	c := f.class()
	cause := p.shortened(f.text)
	if f.status != 0 && !strings.Contains(cause, strconv.Itoa(f.status)) {
		cause = fmt.Sprintf("HTTP %d: %s", f.status, cause)
	}
	return api.Fail(c.kind, c.code, "cause", cause, "login", p.profile.login, "log", p.output.path), c.mayPass
}

// shortened is an agent's words on one line, without secrets or a stack trace.
func (p *process) shortened(text string) string {
	text, _, _ = strings.Cut(text, "\n    at ")
	return api.Clip(strings.Join(strings.Fields(p.output.redactError(text)), " "), 300)
}

func (p *process) causeOf(err error) string { return p.shortened(err.Error()) }

// isLostInsideAgent is true if OpenCode 2 could not pass a request to its own server. On a busy machine that befalls one request, and not the next.
func isLostInsideAgent(err error) bool {
	refusal, isRefused := errors.AsType[*rpcError](err)
	return isRefused && mentions(refusal.Message, "opencode server is unavailable")
}

// callFault explains the failure of a call that was no prompt.
func (p *process) callFault(err error) error {
	if err == nil {
		return nil
	}
	if refusal, isRefused := errors.AsType[*rpcError](err); isRefused && (refusal.Code == codeAuthRequired || refusal.failure().class() == classAuth) {
		return api.Fail(api.KindAuth, "acp.auth", "cause", p.causeOf(err), "login", p.profile.login)
	}
	return api.Fail(api.KindEngine, "engine.call", "cause", p.causeOf(err), "log", p.output.path)
}

// shownError is the agent's own error object, which users get, or nil if it is too long for that.
func (p *process) shownError(e *rpcError) json.RawMessage {
	const longest = 8 << 10
	encoded, _ := json.Marshal(e) // it was decoded from JSON
	shown := json.RawMessage(p.output.redactError(string(encoded)))
	if len(shown) > longest || !json.Valid(shown) {
		return nil
	}
	return shown
}

// isAboutLength reports whether the model's reply has reached its limit, which some agents tell as an error.
func (f *failure) isAboutLength() bool {
	return f.httpStatus() == 0 && mentions(f.text, "output token maximum", "max_output_tokens", "output length", "outputlength", "output limit", "output token limit")
}
