package main

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"

	"de-run/internal/testkit"
)

func newServer(e *engine) *server {
	s := &server{engine: e}
	s.routes = map[string]route{
		"GET /doc":                        s.document,
		"GET /global/health":              health,
		"POST /global/dispose":            s.disposeAll,
		"POST /instance/dispose":          s.dispose,
		"GET /config":                     s.inInstance(showConfig),
		"GET /config/providers":           s.inInstance(listProviders),
		"GET /agent":                      s.inInstance(listAgents),
		"GET /permission":                 s.listAsks(askPermission),
		"GET /question":                   s.listAsks(askQuestion),
		"POST /permission/{id}/reply":     s.answerAsk(askPermission),
		"POST /question/{id}/reply":       s.answerAsk(askQuestion),
		"POST /question/{id}/reject":      s.rejectQuestion,
		"POST /session":                   s.createSession,
		"GET /session/status":             s.listStatuses,
		"GET /session/{id}":               s.inSession(showSession),
		"PATCH /session/{id}":             s.inSession(s.addRules),
		"GET /session/{id}/message":       s.inSession(s.listMessages),
		"GET /session/{id}/children":      s.inSession(s.listChildren),
		"POST /session/{id}/prompt_async": s.inSession(s.prompt),
		"POST /session/{id}/abort":        s.abort,
	}
	s.routes["POST /session/{id}/message"] = s.inSession(s.storeMessage)
	s.routes["DELETE /session/{id}/message/{message}/part/{part}"] = s.inSession(s.deletePart)
	if e.product.isDevEco() && !isOn(testkit.OldDevEco) {
		s.routes["GET /global/product-agreement"] = failingWhile(testkit.FailDevEcoRoutes, showAgreement)
		s.routes["POST /provider/refresh"] = failingWhile(testkit.FailDevEcoRoutes, s.inInstance(refreshProviders))
	}
	if isOn(testkit.LackRoutes) {
		delete(s.routes, "POST /session/{id}/prompt_async")
		delete(s.routes, "GET /question")
	}
	return s
}

func (s *server) inInstance(serve func(*instance) any) route {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		in, err := s.engine.instances.load(directory(r))
		if err != nil {
			return nil, err
		}
		return serve(in), nil
	}
}

func (s *server) inSession(serve func(session, http.ResponseWriter, *http.Request) (any, error)) route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		if stored, found := s.engine.store.session(r.PathValue("id")); found {
			return serve(stored, w, r)
		}
		return nil, bareStatus(http.StatusNotFound)
	}
}

func health(http.ResponseWriter, *http.Request) (any, error) {
	return struct {
		Healthy bool   `json:"healthy"`
		Version string `json:"version"`
	}{Healthy: true, Version: version()}, nil
}

func showAgreement(http.ResponseWriter, *http.Request) (any, error) {
	return struct {
		Accepted bool `json:"accepted"`
	}{!isOn(testkit.NoConsent)}, nil
}

func (s *server) disposeAll(http.ResponseWriter, *http.Request) (any, error) {
	s.engine.disposeAll()
	return true, nil
}

func (s *server) dispose(_ http.ResponseWriter, r *http.Request) (any, error) {
	s.engine.dispose(directory(r))
	return true, nil
}

func showConfig(in *instance) any {
	return struct {
		Model        string               `json:"model,omitempty"`
		DefaultAgent string               `json:"default_agent,omitempty"`
		Enabled      []string             `json:"enabled_providers,omitempty"`
		Disabled     []string             `json:"disabled_providers,omitempty"`
		MCP          map[string]mcpConfig `json:"mcp,omitempty"`
	}{Model: in.config.Model, DefaultAgent: in.config.DefaultAgent, Enabled: in.config.EnabledProviders, Disabled: in.config.DisabledProviders, MCP: in.config.MCP}
}

func listAgents(in *instance) any { return in.agents }

type providerListing struct {
	Providers []listedProvider  `json:"providers"`
	Default   map[string]string `json:"default"`
}

type listedProvider struct {
	ID     string                 `json:"id"`
	Key    string                 `json:"key,omitempty"`
	Models map[string]listedModel `json:"models"`
}

func listProviders(in *instance) any {
	listing := providerListing{Providers: []listedProvider{}, Default: map[string]string{}}
	for id, provider := range in.providers() {
		listed := listedProvider{ID: id, Key: provider.Options.APIKey, Models: map[string]listedModel{}}
		for model := range provider.Models {
			listed.Models[model] = provider.Models[model].listed()
			// The real engine's default is the model whose name sorts last.
			listing.Default[id] = max(listing.Default[id], model)
		}
		listing.Providers = append(listing.Providers, listed)
	}
	return listing
}

func refreshProviders(in *instance) any {
	in.refreshLogin()
	return true
}

func (s *server) listAsks(kind string) route {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return s.engine.asks.list(kind, directory(r)), nil
	}
}

func (s *server) answerAsk(kind string) route {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		var got answer
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil {
			return nil, err
		}
		if !s.engine.asks.answer(kind, directory(r), r.PathValue("id"), got) {
			return nil, bareStatus(http.StatusNotFound)
		}
		return true, nil
	}
}

func (s *server) createSession(_ http.ResponseWriter, r *http.Request) (any, error) {
	requested := session{Directory: directory(r)}
	if err := json.NewDecoder(r.Body).Decode(&requested); err != nil {
		return nil, err
	}
	return s.engine.createSession(requested), nil
}

func (s *server) listStatuses(_ http.ResponseWriter, r *http.Request) (any, error) {
	return s.engine.statuses(directory(r)), nil
}

func showSession(stored session, _ http.ResponseWriter, _ *http.Request) (any, error) {
	return stored, nil
}

func (s *server) addRules(stored session, _ http.ResponseWriter, r *http.Request) (any, error) {
	var more session
	if err := json.NewDecoder(r.Body).Decode(&more); err != nil {
		return nil, err
	}
	stored.Permission = append(stored.Permission, more.Permission...)
	s.engine.store.putSession(stored)
	return stored, nil
}

// listMessages gives a page of messages. Its cursor is the ID of the oldest.
func (s *server) listMessages(stored session, w http.ResponseWriter, r *http.Request) (any, error) {
	if stored.Unreadable {
		return nil, bareStatus(http.StatusBadRequest)
	}
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil || limit < 1 {
		limit = math.MaxInt32
	}
	page := s.engine.store.messages(stored.ID, r.FormValue("before"), limit+1)
	if len(page) > limit {
		page = page[1:]
		w.Header().Set("X-Next-Cursor", page[0].Info.ID)
	}
	return page, nil
}

func (s *server) listChildren(stored session, _ http.ResponseWriter, _ *http.Request) (any, error) {
	return s.engine.store.children(stored.ID), nil
}

func (s *server) prompt(stored session, _ http.ResponseWriter, r *http.Request) (any, error) {
	var p prompt
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return nil, err
	}
	in, err := s.engine.instances.load(stored.Directory)
	if err != nil {
		return nil, err
	}
	s.engine.prompt(in, stored, p)
	return nil, bareStatus(http.StatusNoContent)
}

func (s *server) abort(_ http.ResponseWriter, r *http.Request) (any, error) {
	s.engine.abort(r.PathValue("id"))
	return true, nil
}
