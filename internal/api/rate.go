package api

import (
	"fmt"
	"strings"
	"time"
)

// BlockedByPace is the blocked.kind of a task that waits for its provider's grant.
const BlockedByPace = "pace"

// Rate is a limit of Count in any stretch of time as long as Window. The zero Rate is no limit.
type Rate struct {
	Count  int
	Window time.Duration
}

// IsLimit is false for the zero Rate.
func (r Rate) IsLimit() bool { return r.Count > 0 }

// String writes a rate as DE_RUN_RATE takes it, such as 50/1m.
func (r Rate) String() string {
	window := r.Window.String()
	window = strings.Replace(window, "m0s", "m", 1)
	window = strings.Replace(window, "h0m", "h", 1)
	return fmt.Sprintf("%d/%s", r.Count, window)
}

// Ration is what one provider is known to allow.
type Ration struct {
	Requests, NewSessions Rate
	// IsOff means that the provider is never paced, not even after it has refused.
	IsOff bool
}

// Rations has a Ration for each provider's name.
type Rations map[string]Ration

// ProviderOf is the part of a model's name before the first slash.
func ProviderOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	return provider
}
