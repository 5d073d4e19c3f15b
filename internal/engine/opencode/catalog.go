package opencode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"de-run/internal/api"
)

// catalog is the connected models and the agents of one directory.
type catalog struct {
	models []api.Model
	// anonymous is true while OpenCode's hosted provider is connected with no login, as it is out of the box.
	anonymous bool
	// lacksOwnProvider is true if DevEco lists none of its own models, though the user is logged in.
	lacksOwnProvider bool
	agents           []agent
	config           struct {
		Model             string
		DefaultAgent      string   `json:"default_agent"`
		EnabledProviders  []string `json:"enabled_providers"`
		DisabledProviders []string `json:"disabled_providers"`
		Provider          map[string]struct{}
		configuredServers
	}
}

type agent struct {
	Name, Mode string
	Hidden     bool
	Model      modelRef
	Permission []rule
}

func (d *directory) loadModels(ctx context.Context) error {
	var listing struct {
		Providers []struct {
			ID, Key string
			Options struct{ APIKey string }
			Models  map[string]struct {
				Name         string
				Capabilities struct{ Input struct{ Image bool } }
			}
		}
		Default map[string]string
	}
	if err := d.server.get(ctx, "/config/providers", d.path, &listing); err != nil {
		return err
	}
	d.models = []api.Model{}
	for _, provider := range listing.Providers {
		d.server.addSecret(provider.Key)
		d.server.addSecret(provider.Options.APIKey)
		if provider.ID == openCodeName {
			d.anonymous = !isLoginKey(provider.Key) && !isLoginKey(provider.Options.APIKey)
		}
		for id, model := range provider.Models {
			d.models = append(d.models, api.Model{
				Model:           provider.ID + "/" + id,
				Name:            cmp.Or(model.Name, id),
				ProviderDefault: listing.Default[provider.ID] == id,
				Images:          model.Capabilities.Input.Image,
			})
		}
	}
	slices.SortFunc(d.models, func(a, b api.Model) int { return strings.Compare(a.Model, b.Model) })
	return nil
}

// providersInUse lists the connected providers, and those of the config: one whose whitelist leaves it no model is not listed as connected.
func (c *catalog) providersInUse() []string {
	providers := slices.Collect(maps.Keys(c.config.Provider))
	for _, model := range c.models {
		provider, _, _ := strings.Cut(model.Model, "/")
		providers = append(providers, provider)
	}
	return providers
}

// isLoginKey is false for the key that OpenCode gives its hosted provider when the user has none.
func isLoginKey(key string) bool { return key != "" && key != "public" }

func (d *directory) MissingModel() *api.Fault { return d.missingModel(d.chooseModel(modelWishes{})) }

// missingModel is a warning if another model was chosen, and an error if none was.
func (d *directory) missingModel(choice modelChoice) *api.Fault {
	switch {
	case d.awaitsOwnProvider(choice):
		return d.ownProviderFault()
	case choice.missing == "" && choice.model != "" && d.refreshErr != nil:
		return api.Fail(api.KindEngine, "engine.not_refreshed", "model", choice.model, "cause", d.refreshErr, "log", d.server.logPath)
	case choice.missing == "":
		return nil
	case choice.model == "":
		return api.Fail(api.KindModel, "engine.only_anonymous", "missing", choice.missing, "engine", d.server.name)
	}
	return api.Fail(api.KindModel, "engine.other_model", "missing", choice.missing, "model", choice.model, "engine", d.server.name)
}

// requireModel says why no model was chosen, or is nil.
func (d *directory) requireModel(choice modelChoice) error {
	// An engine that cannot refresh its providers does not load one whose model is named either.
	namesUnloadedModel := d.lacksOwnProvider && isDevEcoModel(choice.model) && !d.server.offers(routeRefresh)
	switch {
	case d.awaitsOwnProvider(choice) || namesUnloadedModel:
		return d.ownProviderFault()
	case choice.model != "":
		return nil
	case len(d.models) == 0:
		return api.Fail(api.KindModel, "engine.no_models", "engine", d.server.name)
	}
	return d.missingModel(choice)
}

func (d *directory) Models() api.Models {
	choice := d.chooseModel(modelWishes{})
	return api.Models{
		Dir:           d.path,
		Models:        d.models,
		DefaultModel:  api.OrNull(choice.model),
		DefaultSource: api.OrNull(choice.source),
		Engine:        d.server.name,
		EngineVersion: d.server.version,
	}
}

// findAgent finds the named agent, or the default one. An unknown name is left for the engine to refuse.
func (c *catalog) findAgent(name string) agent {
	name = cmp.Or(name, c.config.DefaultAgent)
	for _, a := range c.agents {
		// The engine lists its default agent first.
		isDefault := name == "" && a.Mode != "subagent" && !a.Hidden
		if a.Name == name || isDefault {
			return a
		}
	}
	return agent{Name: name}
}

// modelWishes is what a task has to say about its model. Any part may be empty.
type modelWishes struct {
	explicitModel, sessionModel, agentName string
}

// modelChoice is the model that a task gets, and its source. Both are empty when there is none to give.
type modelChoice struct {
	model, source string
	// missing is a model that was named and would have been chosen, had it been connected.
	missing string
}

func (c *catalog) chooseModel(wishes modelWishes) modelChoice {
	// DevEco loads its own provider when one of its models is named.
	mayBeServed := len(c.models) > 0 || isDevEcoModel(wishes.explicitModel)
	if wishes.explicitModel != "" && mayBeServed {
		return modelChoice{model: wishes.explicitModel, source: "explicit"}
	}
	missing := ""
	for _, named := range []modelChoice{
		{source: "session", model: wishes.sessionModel},
		{source: "agent", model: c.findAgent(wishes.agentName).Model.name()},
		{source: "config", model: c.config.Model},
	} {
		if slices.ContainsFunc(c.models, func(m api.Model) bool { return m.Model == named.model }) {
			named.missing = missing
			return named
		}
		if c.lacksOwnProvider && isDevEcoModel(named.model) {
			return modelChoice{missing: named.model}
		}
		missing = cmp.Or(missing, named.model)
	}
	if c.lacksOwnProvider {
		return modelChoice{missing: missing}
	}
	candidates := c.models
	// Whoever named a model did not agree to send their code to a service that they never signed up for.
	if missing != "" && c.anonymous {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(m api.Model) bool { return strings.HasPrefix(m.Model, openCodeName+"/") })
	}
	choice := defaultAmong(candidates)
	choice.missing = missing
	return choice
}

func defaultAmong(models []api.Model) modelChoice {
	choices := []struct {
		source string
		fits   func(api.Model) bool
	}{
		{"provider_default", func(m api.Model) bool { return m.ProviderDefault && isDevEcoModel(m.Model) }},
		{"provider_default", func(m api.Model) bool { return m.ProviderDefault }},
		{"first_available", func(m api.Model) bool { return isDevEcoModel(m.Model) }},
		{"first_available", func(api.Model) bool { return true }},
	}
	for _, choice := range choices {
		if i := slices.IndexFunc(models, choice.fits); i >= 0 {
			return modelChoice{model: models[i].Model, source: choice.source}
		}
	}
	return modelChoice{}
}
