package task

import "de-run/internal/api"

// Status is the word that users see.
func (s *State) Status() api.Status {
	switch {
	case s.Stage == Ended:
		return s.Outcome
	case s.Stage == Preparing || s.Stage == BackingOff:
		return api.Queued
	case s.isStopping():
		return api.Interrupting
	}
	return api.Running
}

// Block is why a live task is not moving.
type Block struct {
	Kind string      `json:"kind"`
	Why  api.Message `json:"why"`
	// Until is when the wait should end, in seconds since the epoch, or 0 if nobody knows.
	Until float64 `json:"until,omitempty"`
}

// SlotBlock is the wait for a slot.
func SlotBlock() *Block { return &Block{Kind: "slot", Why: api.NewMessage("blocked.slot")} }

// Blocked is nil while the task moves, and once it has ended.
func (s *State) Blocked() *Block {
	needsEngine := s.Stage == Preparing || s.Stage == Recovering
	switch {
	case s.WaitsForParents():
		return &Block{Kind: api.BlockedByParents, Why: api.NewMessage("blocked.after")}
	case s.Wait != nil:
		return s.Wait
	case s.Stage == Preparing && !s.HasSlot:
		return SlotBlock()
	case needsEngine && s.Stalled:
		return &Block{Kind: "engine", Why: api.NewMessage("blocked.engine")}
	case needsEngine:
		return &Block{Kind: "starting", Why: api.NewMessage("blocked.starting")}
	case s.Stage == BackingOff && s.Resends == 0:
		return s.blockedInPause()
	case s.Stage == BackingOff:
		why := api.NewMessage("blocked.hold", "attempt", s.Resends, "most", maxResends)
		return &Block{Kind: "rate_limit", Why: why, Until: s.BackOffUntil}
	case s.Stage == Running:
		return s.blockedInRound()
	}
	return nil
}

func (s *State) blockedInRound() *Block {
	if len(s.Asks) > 0 {
		return &Block{Kind: "ask", Why: api.NewMessage("blocked.ask", "text", s.Asks[0].Text)}
	}
	if retry := s.Round.Report.Retry; retry != nil {
		kind := "retry"
		if retry.RateLimited {
			kind = "rate_limit"
		}
		why := api.NewMessage("blocked.retry", "attempt", retry.Attempt, "cause", retry.Message)
		return &Block{Kind: kind, Why: why, Until: retry.Next}
	}
	if !s.Stalled {
		return nil
	}
	if call := s.runningCall(); call != "" {
		return &Block{Kind: "stalled", Why: api.NewMessage("blocked.tool", "call", call)}
	}
	return &Block{Kind: "stalled", Why: api.NewMessage("blocked.model")}
}

// runningCall describes the newest tool call that has not returned.
func (s *State) runningCall() (description string) {
	for _, call := range s.Round.Report.Activity.Calls {
		if call.State == api.StepRunning {
			description = call.Tool + " " + api.Clip(call.Text, 120)
		}
	}
	return description
}
