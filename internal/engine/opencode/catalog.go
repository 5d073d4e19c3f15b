package opencode

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
)

// catalog is the connected models and the agents of one directory.
type catalog struct {
	models []api.Model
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

func (d *directory) loadModels(ctx context.Context) error {
	var listing struct {
		Providers []struct {
			ID, Key string
			Options struct{ APIKey string }
			Models  map[string]struct{ Name string }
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
		for id, model := range provider.Models {
			d.models = append(d.models, api.Model{
				Model:           provider.ID + "/" + id,
				Name:            cmp.Or(model.Name, id),
				ProviderDefault: listing.Default[provider.ID] == id,
			})
		}
	}
	slices.SortFunc(d.models, func(a, b api.Model) int { return strings.Compare(a.Model, b.Model) })
	return nil
}

func (d *directory) Models() api.Models {
	model, source := d.chooseModel(modelWishes{})
	return api.Models{
		Dir:           d.path,
		Models:        d.models,
		DefaultModel:  api.OrNull(model),
		DefaultSource: api.OrNull(source),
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

// chooseModel picks a model and names its source. Both are empty when none is connected.
func (c *catalog) chooseModel(wishes modelWishes) (model, source string) {
	// DevEco loads its own provider when one of its models is named.
	mayBeServed := len(c.models) > 0 || isDevEcoModel(wishes.explicitModel)
	if wishes.explicitModel != "" && mayBeServed {
		return wishes.explicitModel, "explicit"
	}
	agentModel := c.findAgent(wishes.agentName).Model.name()
	choices := []struct {
		source string
		fits   func(api.Model) bool
	}{
		{"session", func(m api.Model) bool { return m.Model == wishes.sessionModel }},
		{"agent", func(m api.Model) bool { return m.Model == agentModel }},
		{"config", func(m api.Model) bool { return m.Model == c.config.Model }},
		{"provider_default", func(m api.Model) bool { return m.ProviderDefault && isDevEcoModel(m.Model) }},
		{"provider_default", func(m api.Model) bool { return m.ProviderDefault }},
		{"first_available", func(m api.Model) bool { return isDevEcoModel(m.Model) }},
		{"first_available", func(api.Model) bool { return true }},
	}
	for _, choice := range choices {
		if i := slices.IndexFunc(c.models, choice.fits); i >= 0 {
			return c.models[i].Model, choice.source
		}
	}
	return "", ""
}
