package acp

import (
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

// meter adds up what an agent says that a round has used.
type meter struct {
	// ended is what the ended turns have used, and open what the calls of the open one have, where an agent tells of each.
	ended, open *usage
	// isPartial means that some call to the model is in no count.
	isPartial bool
	// costBefore and cost are the session's, in dollars, before the round and by now. Either is nil if it is not known.
	costBefore, cost *float64
	lastActive       time.Time
}

func sumOf(a, b *usage) *usage {
	if a == nil && b == nil {
		return nil
	}
	x, y := api.Value(a), api.Value(b)
	return &usage{
		TotalTokens:       x.total() + y.total(),
		InputTokens:       x.InputTokens + y.InputTokens,
		OutputTokens:      x.OutputTokens + y.OutputTokens,
		ThoughtTokens:     x.ThoughtTokens + y.ThoughtTokens,
		CachedReadTokens:  x.CachedReadTokens + y.CachedReadTokens,
		CachedWriteTokens: x.CachedWriteTokens + y.CachedWriteTokens,
	}
}

func (m *meter) take(u *update, found signs, at time.Time) {
	m.lastActive = at
	m.open = sumOf(m.open, found.usage)
	if u.SessionUpdate == updateUsage && u.Cost != nil && u.Cost.Currency == "USD" {
		m.cost = &u.Cost.Amount
	}
}

// endTurn takes the counts of the reply to a prompt, which may be nil, and returns the turn's.
func (m *meter) endTurn(ofReply *usage, coversTurn bool) *usage {
	turn := m.open
	if ofReply != nil {
		turn = ofReply
	}
	m.isPartial = m.isPartial || turn == nil || turn.total() == 0 || ofReply != nil && !coversTurn
	m.ended = sumOf(m.ended, turn)
	m.open = nil
	return turn
}

// fill marks the counts that are not whole. The report's tokens are then only the least that the round has used.
// No agent says how many requests it has sent.
func (m *meter) fill(report *task.Report, model string) {
	sum := sumOf(m.ended, m.open)
	used := api.Value(sum)
	report.Tokens = used.total()
	use := task.ModelUse{
		Model:  model,
		Tokens: used.total(),
		Input:  used.InputTokens + used.CachedWriteTokens,
		Output: used.OutputTokens + used.ThoughtTokens,
		Cached: used.CachedReadTokens,
	}
	unknown := task.UnknownCounts{Tokens: sum == nil || m.isPartial, Requests: true, Cost: m.cost == nil || m.costBefore == nil}
	if !unknown.Cost {
		use.Cost = max(*m.cost-*m.costBefore, 0)
	}
	report.Consumption = &task.Consumption{Models: []task.ModelUse{use}, LastActive: api.Seconds(m.lastActive), Unknown: unknown}
}

// requests tells the pacer of a round's requests to the model. The protocol has no word of them,
// but one follows each prompt, each retry, and the end of the last open tool call.
type requests struct {
	listener engine.RequestListener
	model    string
	// open is the request that has been neither answered nor refused.
	open     *engine.Request
	accepted int
}

func (r *requests) sent() {
	if r.listener == nil || r.open != nil {
		return
	}
	r.open = &engine.Request{Model: r.model, At: time.Now(), IsFirst: r.accepted == 0}
	r.listener.Sent(*r.open)
}

func (r *requests) served() {
	if r.open != nil {
		r.listener.Served(*r.open)
		r.open = nil
		r.accepted++
	}
}

// failed takes a failure of the open request. attempt is 1 for the first of that request.
func (r *requests) failed(f *failure, attempt int) {
	if r.open != nil && f.class() == classRateLimit {
		r.listener.Refused(*r.open, engine.Refusal{Attempt: attempt})
	}
	r.open = nil
}
