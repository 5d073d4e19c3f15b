package opencode

import (
	"context"
	"os"
	"regexp"
	"slices"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// DevEco builds its list of providers once for each directory, and leaves its own out if the token's refresh
// fails just then. The user is still logged in, and has not agreed to another provider, which may be a paid one.

// hasDevEcoLogin reads only the names in the file of logins. Its values are encrypted.
func (s *server) hasDevEcoLogin() bool {
	logins, _ := os.ReadFile(s.loginPath) // with no file there is no login
	return regexp.MustCompile(`"` + devEcoName + `"\s*:`).Match(logins)
}

func (c *catalog) allowsProvider(name string) bool {
	isLeftOut := c.config.EnabledProviders != nil && !slices.Contains(c.config.EnabledProviders, name)
	return !isLeftOut && !slices.Contains(c.config.DisabledProviders, name)
}

// refreshDevEcoModels has DevEco load its own provider again, from 0.2. If that fails, the list that was read before stands.
func (d *directory) refreshDevEcoModels(ctx context.Context, loginChanged bool) error {
	mayBeStale := loginChanged || !hasDevEcoModel(d.models)
	if !mayBeStale || !d.server.offers(routeRefresh) {
		return nil
	}
	d.refreshErr = d.server.post(ctx, routeRefresh, d.path, nil, nil)
	if d.refreshErr == nil {
		return d.loadModels(ctx)
	}
	return nil
}

// IsIncomplete implements engine.PartialLoader.
func (d *directory) IsIncomplete() bool { return d.lacksOwnProvider || d.refreshErr != nil }

// awaitsOwnProvider reports whether a choice would have been one of DevEco's own models, had they been loaded.
func (c *catalog) awaitsOwnProvider(choice modelChoice) bool {
	return c.lacksOwnProvider && choice.model == ""
}

func (d *directory) ownProviderFault() *api.Fault {
	fault := api.Fail(api.KindAuth, engine.CodeNotLoaded)
	if d.refreshErr != nil {
		fault.Args = map[string]string{"cause": d.refreshErr.Error()}
	}
	return fault
}
