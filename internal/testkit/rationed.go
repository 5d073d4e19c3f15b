package testkit

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
)

// ProviderRules say how a RationedProvider behaves.
type ProviderRules struct {
	// Ration is enforced over sliding windows. A refused request does not count against it.
	api.Ration
	// ReplyTime passes before each reply that is served.
	ReplyTime time.Duration
	// RetryAfter, in seconds, goes with each refusal. With 0 the engine chooses its pause.
	RetryAfter int
	// SpeaksAsDevEco gives refusals the texts of DevEco's gateway, which only the stand-in can pass on.
	SpeaksAsDevEco bool
}

// RationedProvider is a Model's scripts behind a rate limit. A refused request uses up no reply.
type RationedProvider struct {
	rules  ProviderRules
	model  *Model
	server *httptest.Server

	mu                         sync.Mutex
	requestTimes, sessionTimes []time.Time
	// sessions has the first prompt of each session that was served, in order.
	sessions []string
	refused  int
}

// Rationed starts a provider of its own for the model's scripts.
func (m *Model) Rationed(rules ProviderRules) *RationedProvider {
	p := &RationedProvider{rules: rules, model: m}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	return p
}

// URL is the provider's base URL.
func (p *RationedProvider) URL() string { return p.server.URL + "/v1" }

// Close stops the provider, stalled calls included.
func (p *RationedProvider) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Counts is how many requests the provider has served, and how many it has refused.
func (p *RationedProvider) Counts() (served, refused int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.requestTimes), p.refused
}

// Sessions has the first prompt of each session, in the order in which they were first served.
func (p *RationedProvider) Sessions() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sessions)
}

func (p *RationedProvider) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the engine has hung up
	}
	if refusal, isRefused := p.admit(firstPrompt(body)); isRefused {
		writeError(w, refusal, openAIError(refusal))
		return
	}
	select {
	case <-time.After(p.rules.ReplyTime):
		r.Body = io.NopCloser(bytes.NewReader(body))
		p.model.serve(w, r)
	case <-r.Context().Done():
	}
}

// firstPrompt tells sessions apart, as long as each has a script of its own.
func firstPrompt(body []byte) string {
	var chat chatRequest
	_ = json.Unmarshal(body, &chat) // the model reports a malformed request
	for _, message := range chat.Messages {
		if message.Role == "user" {
			return message.Content.text
		}
	}
	return ""
}

func (p *RationedProvider) admit(session string) (refusal Reply, isRefused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	isNewSession := !slices.Contains(p.sessions, session)
	switch {
	case isNewSession && isWindowFull(p.sessionTimes, p.rules.NewSessions, now):
		p.refused++
		return EngineError("UnknownError", ErrorData{Message: `"New session request rate exceeded"`}), true
	case isWindowFull(p.requestTimes, p.rules.Requests, now):
		p.refused++
		return p.tooManyRequests(), true
	}
	p.requestTimes = append(p.requestTimes, now)
	if isNewSession {
		p.sessions = append(p.sessions, session)
		p.sessionTimes = append(p.sessionTimes, now)
	}
	return Reply{}, false
}

func (p *RationedProvider) tooManyRequests() Reply {
	if p.rules.SpeaksAsDevEco {
		return EngineError("APIError", ErrorData{Message: "Forbidden", StatusCode: http.StatusForbidden, ResponseBody: `{"error":{"type":"UserRateLimit"}}`})
	}
	return Reply{Status: http.StatusTooManyRequests, Text: "Rate limit reached", RetryAfter: p.rules.RetryAfter}
}

func isWindowFull(times []time.Time, rate api.Rate, now time.Time) bool {
	return rate.IsLimit() && len(times) >= rate.Count && now.Sub(times[len(times)-rate.Count]) < rate.Window
}
