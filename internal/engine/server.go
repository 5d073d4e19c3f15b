package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

const readyLimit = 90 * time.Second

// Server is a running engine.
type Server struct {
	api.Engine
	*proc.Child
	Version string
	// Log is the path of the engine's output.
	Log string

	client
	timing timing.Engine
	output *output
	stream stream
	routes []string
	// unreachable is set when the server was stopped for not answering.
	unreachable atomic.Bool
}

// APIs remembers which engines have passed the API check.
type APIs interface {
	KnownAPI(engine string) (routes []string, found bool)
	RememberAPI(engine string, routes []string) error
}

// Start launches an engine with dir as its own folder. Call Ready before using it.
func Start(l Launch, dir, mark string, limits timing.Engine) (*Server, error) {
	// An engine scans and watches its working directory, so that one is empty.
	cwd := filepath.Join(dir, "cwd")
	if err := os.MkdirAll(cwd, 0o700); err != nil {
		return nil, err
	}
	// The engine takes port 0 to mean 4096, which the user's own server may want.
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := probe.Addr().String()
	_ = probe.Close()

	password := rand.Text()
	s := &Server{Engine: l.Engine, timing: limits, Log: filepath.Join(dir, "serve.log")}
	s.init(addr, l.Name, password)
	pipe, err := s.capture()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	_, port, _ := net.SplitHostPort(addr)
	s.Child, err = proc.Start(proc.Spec{
		Argv: []string{l.Path, "serve", "--hostname", "127.0.0.1", "--port", port},
		Dir:  cwd, Env: l.environment(password), Tag: mark, Addr: addr,
		ShutdownRequest: fmt.Appendf(nil, "POST /global/dispose HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nContent-Length: 0\r\n\r\n", addr, s.auth),
	}, pipe)
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.Done()
		s.close()
	}()
	return s, nil
}

// Ready waits until the engine serves, and refuses one whose API de-run does not speak.
func (s *Server) Ready(apis APIs) error {
	if err := s.await(); err != nil {
		return err
	}
	key := s.Path + " " + s.Version
	var known bool
	if s.routes, known = apis.KnownAPI(key); !known {
		if err := s.checkAPI(); err != nil {
			return err
		}
		_ = apis.RememberAPI(key, s.routes) // at worst the check runs again
	}
	go s.follow()
	return nil
}

// await trusts the ready line, since the port accepts before it serves. It also
// asks now and then, so that an engine which prints another line is refused by name.
func (s *Server) await() error {
	limit, line := time.After(readyLimit), s.output.ready
	for pause, patience := 2*time.Second, 200*time.Millisecond; ; {
		select {
		case <-line:
			line, pause, patience = nil, 100*time.Millisecond, 10*time.Second
		case <-time.After(pause):
		case <-s.Done():
			code, _ := s.Wait()
			return api.Fail(api.KindEngine, "engine.exited", "path", s.Path, "code", code, "output", s.output.tail(), "log", s.Log)
		case <-limit:
			return api.Fail(api.KindEngine, "engine.not_ready", "path", s.Path, "output", s.output.tail(), "log", s.Log)
		}
		version, err := s.health(patience)
		if err == nil {
			s.Version = version
			return nil
		}
		if reply, ok := errors.AsType[*refusal](err); ok && reply.status < http.StatusInternalServerError {
			return api.Fail(api.KindEngine, "engine.other_api", "path", s.Path, "cause", err)
		}
	}
}

func (s *Server) health(limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var health struct{ Version string }
	err := s.get(ctx, "/global/health", "", &health)
	return health.Version, err
}

// DevEco's own routes.
const (
	routeRefresh   = "/provider/refresh"
	routeAgreement = "/global/product-agreement"
)

func (s *Server) checkAPI() error {
	ctx, cancel := context.WithTimeout(context.Background(), slowLimit)
	defer cancel()
	var doc struct{ Paths map[string]json.RawMessage }
	if err := s.get(ctx, "/doc", "", &doc); err != nil {
		if _, refused := errors.AsType[*refusal](err); refused {
			return api.Fail(api.KindEngine, "engine.other_api", "path", s.Path, "cause", err)
		}
		return s.fault(err)
	}
	parameter := regexp.MustCompile(`\{\w+\}`)
	offered := map[string]bool{}
	for route := range doc.Paths {
		offered[parameter.ReplaceAllString(route, "ID")] = true
	}
	if !offered["/session"] {
		return api.Fail(api.KindEngine, "engine.other_api", "path", s.Path, "cause", "/doc: no /session")
	}
	missing := slices.DeleteFunc([]string{
		"/global/event", "/global/dispose", "/instance/dispose", "/config", "/config/providers", "/agent",
		"/session/status", "/session/ID", "/session/ID/message", "/session/ID/children",
		"/session/ID/prompt_async", "/session/ID/abort", "/permission", "/permission/ID/reply", "/question", "/question/ID/reply",
	}, func(route string) bool { return offered[route] })
	if len(missing) > 0 {
		return api.Fail(api.KindEngine, "engine.too_old", "path", s.Path, "version", cmp.Or(s.Version, "?"), "routes", strings.Join(missing, ", "))
	}
	s.routes = slices.DeleteFunc([]string{routeRefresh, routeAgreement}, func(route string) bool { return !offered[route] })
	return nil
}

// Gone reports whether the engine has ended.
func (s *Server) Gone() bool {
	select {
	case <-s.Done():
		return true
	default:
		return false
	}
}

// Dispose frees a directory's instance. No round may be running in it.
func (s *Server) Dispose(dir string) error {
	ctx, cancel := context.WithTimeout(s.life, callLimit)
	defer cancel()
	// The call may return before the work is done; an event marks the end.
	disposed := s.stream.watch(dir)
	defer s.stream.unwatch(disposed)
	if err := s.post(ctx, "/instance/dispose", dir, nil, nil); err != nil {
		return err
	}
	for {
		select {
		case <-disposed.ready:
			if slices.ContainsFunc(disposed.take(), func(e *event) bool { return e.Type == eventDisposed }) {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
