package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
)

// Catalog is the connected models and the agents of one directory.
type Catalog struct {
	Models []api.Model
	agents []agent
	config struct {
		Model        string
		DefaultAgent string `json:"default_agent"`
	}
}

type agent struct {
	Name, Mode string
	Hidden     bool
	Model      modelRef
	Permission []rule
}

// Catalog loads the directory. It must come before the directory's first
// prompt: an abort that hits the providers' lazy set-up breaks every later round there.
func (s *Server) Catalog(dir string, loginChanged bool) (*Catalog, error) {
	ctx, cancel := context.WithTimeout(context.Background(), slowLimit)
	defer cancel()
	c := &Catalog{}
	err := s.loadModels(ctx, dir, c)
	// DevEco can be missing from the list while it is logged in, and a paid provider would be chosen.
	if err == nil && slices.Contains(s.routes, routeRefresh) && (loginChanged || !c.hasDevEco()) {
		if s.post(ctx, routeRefresh, dir, nil, nil) == nil {
			err = s.loadModels(ctx, dir, c)
		}
	}
	if err == nil {
		var calls errgroup.Group
		calls.Go(func() error { return s.get(ctx, "/config", dir, &c.config) })
		calls.Go(func() error { return s.get(ctx, "/agent", dir, &c.agents) })
		err = calls.Wait()
	}
	return c, s.fault(err)
}

func (s *Server) loadModels(ctx context.Context, dir string, c *Catalog) error {
	var listing struct {
		Providers []struct {
			ID, Key string
			Options struct{ APIKey string }
			Models  map[string]struct{ Name string }
		}
		Default map[string]string
	}
	if err := s.get(ctx, "/config/providers", dir, &listing); err != nil {
		return err
	}
	c.Models = []api.Model{}
	for _, p := range listing.Providers {
		s.keepSecret(p.Key)
		s.keepSecret(p.Options.APIKey)
		for id, m := range p.Models {
			c.Models = append(c.Models, api.Model{Model: p.ID + "/" + id, Name: cmp.Or(m.Name, id), ProviderDefault: listing.Default[p.ID] == id})
		}
	}
	slices.SortFunc(c.Models, func(a, b api.Model) int { return strings.Compare(a.Model, b.Model) })
	return nil
}

func fromDevEco(model string) bool { return strings.HasPrefix(model, DevEco+"/") }

func (c *Catalog) hasDevEco() bool {
	return slices.ContainsFunc(c.Models, func(m api.Model) bool { return fromDevEco(m.Model) })
}

// agent finds the named agent, or the default one. An unknown name is left for the engine to refuse.
func (c *Catalog) agent(name string) agent {
	name = cmp.Or(name, c.config.DefaultAgent)
	for _, a := range c.agents {
		// The engine lists its default agent first.
		if a.Name == name || name == "" && a.Mode != "subagent" && !a.Hidden {
			return a
		}
	}
	return agent{Name: name}
}

// Choose picks a model and names its source. Both are empty when none is connected.
func (c *Catalog) Choose(explicit, session, agent string) (model, source string) {
	// DevEco loads its own provider when one of its models is named.
	if explicit != "" && (len(c.Models) > 0 || fromDevEco(explicit)) {
		return explicit, "explicit"
	}
	for _, wish := range []struct{ model, source string }{
		{session, "session"}, {c.agent(agent).Model.name(), "agent"}, {c.config.Model, "config"},
	} {
		if slices.ContainsFunc(c.Models, func(m api.Model) bool { return m.Model == wish.model }) {
			return wish.model, wish.source
		}
	}
	for _, source := range []string{"provider_default", "first_available"} {
		for _, anyProvider := range []bool{false, true} {
			for _, m := range c.Models {
				if (m.ProviderDefault || source == "first_available") && (anyProvider || fromDevEco(m.Model)) {
					return m.Model, source
				}
			}
		}
	}
	return "", ""
}

// NoModels is the fault of a directory with no connected model.
func (s *Server) NoModels() *api.Fault {
	return api.Fail(api.KindModel, "engine.no_models", "engine", s.Name)
}

// Gate reports what is known to stop model calls, or nil. Accepting terms is left to the user.
func (s *Server) Gate(ctx context.Context) *api.Fault {
	var agreement struct {
		Accepted bool
		Upload   struct{ State string }
	}
	if slices.Contains(s.routes, routeAgreement) && s.get(ctx, routeAgreement, "", &agreement) == nil &&
		(!agreement.Accepted || agreement.Upload.State == "review_required") {
		return api.Fail(api.KindConsent, "engine.no_consent")
	}
	return nil
}
