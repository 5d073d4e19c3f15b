package acp

import (
	"cmp"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// ValidateSpec refuses each protection that the protocol gives a client no means to enforce.
func (d driver) ValidateSpec(spec *api.Spec) error {
	name := cmp.Or(spec.Engine.Choice(), d.Name())
	switch {
	// An agent keeps its shell, and a mode's name promises nothing. DE_RUN_SANDBOX will not do, since it grants a read-only task no shell.
	case spec.ReadOnly && !spec.Sandbox:
		return api.Usage("choice.read_only", "name", name)
	case spec.NoDevice:
		return api.Usage("choice.no_device", "name", name)
	case spec.MaxTokens > 0 && !d.profile.countsEachCall:
		return api.Usage("choice.max_tokens", "name", name)
	}
	return nil
}

// optionLimits tells doctor of the options that are refused, or that need another.
func (d driver) optionLimits(launch engine.Launch) []api.Message {
	limits := []api.Message{api.NewMessage("choice.limit_options")}
	if !d.profile.countsEachCall {
		limits = append(limits, api.NewMessage("choice.limit_max_tokens"))
	}
	if d.agentNameFor(launch) == "" {
		limits = append(limits, api.NewMessage("choice.limit_state"))
	}
	return limits
}
