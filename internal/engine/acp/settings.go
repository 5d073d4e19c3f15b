package acp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
)

// setting is a session's model, or its mode.
type setting struct {
	// configID is empty for an agent that has the older method for this setting.
	configID string
	current  string
	choices  []choice
}

type choice struct{ value, name string }

func (s setting) offers(value string) bool {
	return slices.ContainsFunc(s.choices, func(c choice) bool { return c.value == value })
}

func (s setting) listed() string {
	var values []string
	for _, c := range s.choices {
		values = append(values, c.value)
	}
	return api.Clip(strings.Join(values, ", "), 500)
}

type settings struct{ model, mode setting }

func settingsOf(reply *sessionReply) (s settings) {
	s.model.current = reply.Models.CurrentModelID
	for _, model := range reply.Models.AvailableModels {
		s.model.choices = append(s.model.choices, choice{value: model.ModelID, name: model.Name})
	}
	s.mode.current = reply.Modes.CurrentModeID
	for _, mode := range reply.Modes.AvailableModes {
		s.mode.choices = append(s.mode.choices, choice{value: mode.ID, name: mode.Name})
	}
	s.takeOptions(reply.ConfigOptions)
	return s
}

// takeOptions prefers the first option of each category.
func (s *settings) takeOptions(options []configOption) {
	for _, option := range slices.Backward(options) {
		found := setting{configID: option.ID, current: option.CurrentValue, choices: choicesOf(option.Options)}
		switch cmp.Or(option.Category, option.ID) {
		case "model":
			s.model = found
		case "mode":
			s.mode = found
		}
	}
}

func choicesOf(values []configValue) (choices []choice) {
	for _, value := range values {
		if value.Value != "" {
			choices = append(choices, choice{value: value.Value, name: value.Name})
		}
		choices = append(choices, choicesOf(value.Options)...)
	}
	return choices
}

// noteSettings follows the changes that an agent makes by itself.
func (h *heldSession) noteSettings(u *update) {
	switch u.SessionUpdate {
	case updateMode:
		h.settings.mode.current = u.CurrentModeID
	case updateConfig:
		h.settings.takeOptions(u.ConfigOptions)
	}
}

func (p *process) settingsOf(held *heldSession) settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return held.settings
}

// setModel takes only a model that the agent lists, since some would accept any name and fail later, or use another.
func (p *process) setModel(ctx context.Context, held *heldSession, name string) error {
	model := p.settingsOf(held).model
	switch {
	case name == p.shownModel(model.current):
		return nil
	case len(model.choices) == 0:
		return api.Fail(api.KindModel, "acp.no_model_choice", "model", api.Clip(name, 200))
	case !model.offers(name):
		return api.Fail(api.KindModel, "acp.unknown_model", "model", api.Clip(name, 200), "models", model.listed())
	}
	after, err := p.set(ctx, model, name, "session/set_model", setRequest{SessionID: held.id, ModelID: name})
	if err != nil {
		return err
	}
	// A third value is no sign of a refusal, since an agent may spell the name in its own way.
	if after.model.current != "" && after.model.current == model.current {
		return api.Fail(api.KindModel, "acp.model_kept", "model", api.Clip(name, 200), "kept", api.Clip(model.current, 200))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	held.settings.model.current = name
	return nil
}

// shownModel is the engine's name for an agent that does not say which model it uses.
func (p *process) shownModel(id string) string { return cmp.Or(id, p.launch.Name) }

// setMode gives the session the mode that --agent names, or else the profile's, if this version of the agent has that.
func (p *process) setMode(ctx context.Context, held *heldSession, named string) error {
	mode := p.settingsOf(held).mode
	wanted := cmp.Or(named, p.usualMode())
	switch {
	case named != "" && !mode.offers(named):
		return api.Usage("acp.unknown_mode", "agent", api.Clip(named, 200), "modes", mode.listed())
	case wanted == mode.current || !mode.offers(wanted):
		return nil
	}
	if _, err := p.set(ctx, mode, wanted, "session/set_mode", setRequest{SessionID: held.id, ModeID: wanted}); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	held.settings.mode.current = wanted
	return nil
}

// set returns the settings that the agent's reply has, if any.
func (p *process) set(ctx context.Context, s setting, value, olderMethod string, olderRequest setRequest) (settings, error) {
	if s.configID == "" {
		return settings{}, p.callFault(p.call(ctx, p.timing.Call, olderMethod, olderRequest, nil))
	}
	request := setRequest{SessionID: olderRequest.SessionID, ConfigID: s.configID, Value: value}
	var reply sessionReply
	err := p.call(ctx, p.timing.Call, "session/set_config_option", request, &reply)
	return settingsOf(&reply), p.callFault(err)
}
