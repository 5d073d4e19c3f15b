package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
)

// object is a reply that the stand-in only writes.
type object = map[string]any

// status is a reply with no body.
type status int

// A route runs with the engine locked, and returns a status or a body.
type route func(http.ResponseWriter, *http.Request) any

func always(reply any) route { return func(http.ResponseWriter, *http.Request) any { return reply } }

func (e *engine) routes() map[string]route {
	routes := map[string]route{
		"GET /global/health":              always(object{"healthy": true, "version": version()}),
		"POST /global/dispose":            e.dispose,
		"POST /instance/dispose":          e.dispose,
		"GET /config":                     always(object{}),
		"GET /config/providers":           e.providers,
		"GET /agent":                      always([]object{{"name": "build", "mode": "primary"}}),
		"GET /permission":                 always([]object{}),
		"GET /question":                   always([]object{}),
		"POST /permission/{id}/reply":     always(status(http.StatusNotFound)),
		"POST /question/{id}/reply":       always(status(http.StatusNotFound)),
		"POST /session":                   e.create,
		"GET /session/status":             e.statuses,
		"GET /session/{id}":               e.on(func(s *session, _ http.ResponseWriter, _ *http.Request) any { return s.Info }),
		"PATCH /session/{id}":             e.on((*session).addRules),
		"GET /session/{id}/message":       e.on((*session).page),
		"GET /session/{id}/children":      e.on((*session).listChildren),
		"POST /session/{id}/prompt_async": e.on((*session).prompt),
		"POST /session/{id}/abort":        e.on(func(s *session, _ http.ResponseWriter, _ *http.Request) any { s.abort(); return true }),
	}
	if e.name == "deveco" {
		routes["GET /global/product-agreement"] = func(http.ResponseWriter, *http.Request) any {
			return object{"accepted": !on("no-consent"), "upload": object{"state": "done"}}
		}
		routes["POST /provider/refresh"] = func(http.ResponseWriter, *http.Request) any {
			e.loggedIn = !on("logged-out")
			return true
		}
	}
	if on("old") {
		delete(routes, "POST /session/{id}/prompt_async")
		delete(routes, "GET /question")
	}
	return routes
}

func (e *engine) handler() http.Handler {
	mux, paths := http.NewServeMux(), object{"/global/event": object{}}
	routes := e.routes()
	routes["GET /doc"] = always(object{"paths": paths})
	for pattern, route := range routes {
		_, path, _ := strings.Cut(pattern, " ")
		paths[path] = object{}
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			e.Lock()
			reply := route(w, r)
			body := encode(reply)
			e.Unlock()
			if code, bare := reply.(status); bare {
				w.WriteHeader(int(code))
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		})
	}
	webPage := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "<!DOCTYPE html><title>standin</title>")
	}
	mux.HandleFunc("GET /global/event", e.stream)
	mux.HandleFunc("/", webPage)

	prefix, html, other := strings.ToUpper(e.name)+"_SERVER_", on("html"), on("other-api")
	requests, _ := os.OpenFile(kept("requests"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600) // a nil file takes no writes
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(requests, r.Method, r.URL.Path)
		switch user, password, _ := r.BasicAuth(); {
		case user != os.Getenv(prefix+"USERNAME") || password != os.Getenv(prefix+"PASSWORD"):
			w.WriteHeader(http.StatusUnauthorized)
		case html:
			webPage(w, r)
		case other:
			http.Error(w, `{"_tag":"NotFoundError"}`, http.StatusNotFound)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func encode(value any) []byte {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return raw
}

func directory(r *http.Request) string { return r.URL.Query().Get("directory") }

func (e *engine) on(route func(*session, http.ResponseWriter, *http.Request) any) route {
	return func(w http.ResponseWriter, r *http.Request) any {
		if s := e.find(r.PathValue("id")); s != nil {
			return route(s, w, r)
		}
		return status(http.StatusNotFound)
	}
}

func (e *engine) providers(http.ResponseWriter, *http.Request) any {
	providers := []object{{"id": "acme", "models": object{"m": object{}}}}
	if e.loggedIn {
		providers = append(providers, object{"id": "deveco", "models": object{"GLM": object{}}})
	}
	return object{"providers": providers, "default": object{"acme": "m", "deveco": "GLM"}}
}

func (e *engine) dispose(_ http.ResponseWriter, r *http.Request) any {
	dir := directory(r)
	for _, s := range e.sessions {
		if dir == "" || s.Info.Directory == dir {
			s.abort()
		}
	}
	e.emit("server.instance.disposed", object{"directory": dir})
	return true
}

func (e *engine) create(_ http.ResponseWriter, r *http.Request) any {
	info := sessionInfo{Directory: directory(r)}
	if json.NewDecoder(r.Body).Decode(&info) != nil {
		return status(http.StatusBadRequest)
	}
	return e.newSession(info).Info
}

func (e *engine) statuses(_ http.ResponseWriter, r *http.Request) any {
	busy := object{}
	for s, status := range e.busy {
		if s.Info.Directory == directory(r) {
			busy[s.Info.ID] = status
		}
	}
	return busy
}

func (s *session) addRules(_ http.ResponseWriter, r *http.Request) any {
	var more sessionInfo
	if json.NewDecoder(r.Body).Decode(&more) != nil {
		return status(http.StatusBadRequest)
	}
	s.Info.Permission = append(s.Info.Permission, more.Permission...)
	return s.Info
}

// page gives the newest messages before a cursor, which is an index.
func (s *session) page(w http.ResponseWriter, r *http.Request) any {
	if s.Unreadable {
		return status(http.StatusBadRequest)
	}
	start, end := 0, len(s.Messages)
	if before, err := strconv.Atoi(r.FormValue("before")); err == nil {
		end = min(max(before, 0), end)
	}
	if limit, err := strconv.Atoi(r.FormValue("limit")); err == nil && limit > 0 && limit < end {
		start = end - limit
		w.Header().Set("X-Next-Cursor", strconv.Itoa(start))
	}
	return s.Messages[start:end]
}

func (s *session) listChildren(http.ResponseWriter, *http.Request) any {
	children := []sessionInfo{}
	for _, child := range s.children {
		children = append(children, child.Info)
	}
	return children
}

func (s *session) prompt(_ http.ResponseWriter, r *http.Request) any {
	var request struct {
		Model model
		Parts []*part
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Parts) == 0 {
		return status(http.StatusBadRequest)
	}
	s.Model = request.Model
	s.begin(request.Parts...)
	return status(http.StatusNoContent)
}
