package task

import "de-run/internal/api"

// Consumption is what a round has used, in its session and in that session's children.
type Consumption struct {
	// Models has an entry for each model that was called. A child or a compaction may use another than the round's.
	Models []ModelUse `json:"models,omitempty"`
	// LastActive is the time of the engine's newest message.
	LastActive float64 `json:"last_active,omitempty"`
	// ReadBack marks a round that was read from the engine after a crash, which may have been long ago.
	ReadBack bool `json:"read_back,omitempty"`
	// Unknown marks the counts that the engine has not given for the whole round. They are shown as null, whatever Models holds.
	Unknown UnknownCounts `json:"unknown,omitzero"`
}

// UnknownCounts has a mark for each count that an engine may not give. Tokens covers their parts too.
type UnknownCounts struct {
	Tokens   bool `json:"tokens,omitempty"`
	Requests bool `json:"requests,omitempty"`
	Cost     bool `json:"cost,omitempty"`
}

// KnownTokens is nil if the engine has not counted the round's tokens.
func (r *Report) KnownTokens() *int {
	if api.Value(r.Consumption).Unknown.Tokens {
		return nil
	}
	return new(r.Tokens)
}

// ModelUse is the calls of one model in one round.
type ModelUse struct {
	Model    string `json:"model,omitempty"`
	Requests int    `json:"requests"`
	Tokens   int    `json:"tokens"`
	// Input leaves out the Cached tokens, and Output includes reasoning.
	Input  int     `json:"input"`
	Output int     `json:"output"`
	Cached int     `json:"cached,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// WorkedUntil is when the round's work ended, or now if it goes on. The time between a crash and its recovery is not work.
func (r *Round) WorkedUntil(taskStatus api.Status, now float64) float64 {
	consumption := api.Value(r.Report.Consumption)
	isOpen := r.EndedAt == 0
	isAbandoned := isOpen && taskStatus != api.Running && taskStatus != api.Interrupting
	switch {
	case isAbandoned || consumption.ReadBack:
		return max(consumption.LastActive, r.StartedAt)
	case isOpen:
		return max(now, r.StartedAt)
	}
	return max(r.EndedAt, r.StartedAt)
}
