package task

import (
	"slices"
	"time"

	"de-run/internal/api"
)

func (e Asked) applyTo(m *machine) {
	a := e.Ask
	switch {
	case m.StopReason != "":
		// Approving now would start work that the abort has to chase.
	case a.Redirect != "":
		m.respond(a, false, redirecting(a.Redirect))
	case m.Spec.Ask:
		m.Asks = append(slices.Clip(m.Asks), a)
		m.emit(Save{})
	default:
		m.respond(a, true, useJudgement)
	}
}

func (e AskClosed) applyTo(m *machine) {
	if i := slices.IndexFunc(m.Asks, func(a Ask) bool { return a.ID == e.ID }); i >= 0 {
		m.Asks = slices.Concat(m.Asks[:i], m.Asks[i+1:])
		m.emit(Save{})
	}
}

// answer settles the oldest ask. A refusal always has words: without them the engine ends the round.
func (m *machine) answer(c api.Command) {
	ask := m.Asks[0]
	m.Asks, m.silence = m.Asks[1:], 0
	text := c.Text
	switch {
	case text != "":
	case ask.Kind == api.AskQuestion:
		text = useJudgement
	default:
		text = denied
	}
	m.respond(ask, c.Verb == api.Allow, text)
}

func (m *machine) respond(ask Ask, allow bool, text string) {
	if ask.Kind == api.AskPermission && !allow {
		m.lastDenial = text
	}
	m.emit(Respond{ask.ID, allow, text})
}

func (m *machine) waitForCaller(d time.Duration) {
	m.Asks = slices.Clone(m.Asks)
	for i := range m.Asks {
		m.Asks[i].waited += d
	}
	for len(m.Asks) > 0 && m.Asks[0].waited >= m.timing.AskLimit {
		m.answer(api.Command{Verb: api.Deny})
	}
}
