package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// checkAPIOnce checks each build of an engine only once, as listing its routes takes seconds.
func (s *server) checkAPIOnce(cache engine.FeatureCache) error {
	build := s.path + " " + s.version
	if routes, known := cache.KnownAPI(build); known {
		s.optionalRoutes = routes
		return nil
	}
	if err := s.checkAPI(); err != nil {
		return err
	}
	_ = cache.RememberAPI(build, s.optionalRoutes) // at worst the check runs again
	return nil
}

// checkAPI refuses an engine that lacks a route which this driver calls.
func (s *server) checkAPI() error {
	ctx, cancel := context.WithTimeout(context.Background(), s.timing.SlowCall)
	defer cancel()
	var doc struct{ Paths map[string]json.RawMessage }
	if err := s.get(ctx, "/doc", "", &doc); err != nil {
		if _, answered := errors.AsType[*httpError](err); answered {
			return api.Fail(api.KindEngine, "engine.other_api", "path", s.path, "cause", err)
		}
		return s.callFault(err)
	}
	parameter := regexp.MustCompile(`\{\w+\}`)
	offered := map[string]bool{}
	for route := range doc.Paths {
		offered[parameter.ReplaceAllString(route, "ID")] = true
	}
	if !offered["/session"] {
		return api.Fail(api.KindEngine, "engine.other_api", "path", s.path, "cause", "/doc: no /session")
	}
	required := []string{
		"/global/event", "/global/dispose", "/instance/dispose", "/config", "/config/providers", "/agent",
		"/session/status", "/session/ID", "/session/ID/message", "/session/ID/children",
		"/session/ID/prompt_async", "/session/ID/abort", "/permission", "/permission/ID/reply",
		"/question", "/question/ID/reply", "/question/ID/reject",
	}
	missing := slices.DeleteFunc(required, func(route string) bool { return offered[route] })
	if len(missing) > 0 {
		return api.Fail(api.KindEngine, "engine.too_old", "path", s.path, "version", cmp.Or(s.version, "?"), "routes", strings.Join(missing, ", "))
	}
	s.optionalRoutes = slices.DeleteFunc([]string{routeRefresh, routeAgreement}, func(route string) bool { return !offered[route] })
	return nil
}

func (s *server) offers(route string) bool { return slices.Contains(s.optionalRoutes, route) }
