package opencode

import (
	"maps"
	"sync"
	"time"

	"de-run/internal/api"
)

// shellCalls follows the shell calls of every round on an engine. A stop needs them to tell its own processes from its neighbours'.
type shellCalls struct {
	mu     sync.Mutex
	byPart map[string]*shellCall
}

type shellCall struct {
	command string
	// round stands for the round that made the call.
	round *inbox
	// seenAt and endedAt are when the engine told of it. endedAt is zero while the call runs.
	seenAt, endedAt time.Time
	// exited means that the command ended by itself, and so may have left a daemon on purpose.
	exited bool
}

func (c *shellCalls) note(round *inbox, p *part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.byPart[p.ID]
	if call == nil && p.State.Status == api.StepRunning {
		var input toolInput
		_ = decode(p.State.Input, &input) // a call with no command fits no process
		call = &shellCall{command: input.Command, round: round, seenAt: time.Now()}
		if c.byPart == nil {
			c.byPart = map[string]*shellCall{}
		}
		c.byPart[p.ID] = call
	}
	hasEnded := p.State.Status != api.StepRunning && p.State.Status != toolPending
	if call != nil && hasEnded && call.endedAt.IsZero() {
		call.endedAt = time.Now()
		call.exited = p.exitCode() != nil
	}
}

// endRound ends the calls of a round whose last events were missed, and forgets those that no stop can still ask about.
func (c *shellCalls) endRound(round *inbox, keep time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.byPart {
		if call.round == round && call.endedAt.IsZero() {
			call.endedAt = time.Now()
		}
	}
	maps.DeleteFunc(c.byPart, func(_ string, call *shellCall) bool {
		return !call.endedAt.IsZero() && time.Since(call.endedAt) > keep
	})
}

// ofOthers lists the other rounds' calls that ran at any time from one moment to another.
func (c *shellCalls) ofOthers(round *inbox, from, to time.Time) (calls []shellCall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.byPart {
		endedBefore := !call.endedAt.IsZero() && call.endedAt.Before(from)
		if call.round != round && !endedBefore && !call.seenAt.After(to) {
			calls = append(calls, *call)
		}
	}
	return calls
}
