package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/testkit"
)

// server is the engine's HTTP API.
type server struct {
	engine *engine
	// routes is keyed by method and path.
	routes map[string]route
}

// route returns the body of a reply, which is encoded as JSON.
type route func(w http.ResponseWriter, r *http.Request) (any, error)

// bareStatus is a reply with no body.
type bareStatus int

func (s bareStatus) Error() string { return http.StatusText(int(s)) }

func (r route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := r(w, request)
	if status, bare := errors.AsType[bareStatus](err); bare {
		w.WriteHeader(int(status))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		failure, named := errors.AsType[*engineError](err)
		if !named {
			failure = newError("BadRequest", err.Error())
		}
		body = failure
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.Write(encode(body)) // the client may have left
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, route := range s.routes {
		mux.Handle(pattern, route)
	}
	mux.Handle("GET /global/event", s.engine.bus)
	mux.HandleFunc("/", serveWebPage)

	var handler http.Handler = mux
	if isOn(testkit.ServeOnlyHTML) {
		handler = http.HandlerFunc(serveWebPage)
	}
	if isOn(testkit.ServeOtherAPI) {
		handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"_tag":"NotFoundError"}`, http.StatusNotFound)
		})
	}
	return logRequests(requireLogin(s.engine.product, handler))
}

// serveWebPage is what the real engine does for an unknown route.
func serveWebPage(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprint(w, "<!DOCTYPE html><title>standin</title>")
}

func requireLogin(p product, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != p.getenv("SERVER_USERNAME") || password != p.getenv("SERVER_PASSWORD") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func logRequests(next http.Handler) http.Handler {
	path := controlFile(testkit.StandInRequestLog)
	if path == "" {
		return next
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(err)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := fmt.Fprintln(file, r.Method, r.URL.Path)
		must(err)
		next.ServeHTTP(w, r)
	})
}

// document is the OpenAPI document, of which de-run reads the paths.
func (s *server) document(http.ResponseWriter, *http.Request) (any, error) {
	paths := map[string]struct{}{"/global/event": {}}
	for pattern := range s.routes {
		_, path, _ := strings.Cut(pattern, " ")
		paths[path] = struct{}{}
	}
	return struct {
		Paths map[string]struct{} `json:"paths"`
	}{paths}, nil
}

// directory is the request's directory, with its links resolved if it exists.
func directory(r *http.Request) string {
	dir := r.URL.Query().Get("directory")
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}
