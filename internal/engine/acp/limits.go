package acp

import "de-run/internal/api"

// What an agent gives no sign of. Each is the code of a message.
const (
	limitLength       = "acp.limit_length"
	limitFilter       = "acp.limit_filter"
	limitRetries      = "acp.limit_retries"
	limitRepeatedText = "acp.limit_repeated_text"
	limitUnknownAgent = "acp.limit_unknown_agent"
)

// Limits implements engine.LimitTeller.
func (d *directory) Limits() (limits []api.Message) {
	for _, code := range d.process.profile.limits {
		limits = append(limits, api.NewMessage(code))
	}
	return append(limits, d.process.optionLimits...)
}
