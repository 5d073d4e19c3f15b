package task

import (
	"cmp"
	"slices"
	"time"

	"de-run/internal/api"
)

// Ask is a request of the engine's that blocks a session until it is answered.
type Ask struct {
	api.Ask
	// Redirect is the path of the task's copy, when the request is for the files that the copy stands in for.
	Redirect string `json:"redirect,omitempty"`

	waited time.Duration
}

func (e Asked) applyTo(m *machine) {
	ask := e.Ask
	switch {
	case m.isStopping():
		// Approving now would start work that the stop has to chase.
	case ask.Redirect != "":
		m.respond(ask, Respond{Text: useYourCopy(ask.Redirect)})
	case m.Spec.Ask:
		wasCut := ask.limitText()
		if wasCut {
			m.warn([]api.Message{askCutWarning(ask.ID)})
		}
		m.Asks = append(slices.Clip(m.Asks), ask)
		m.emit(Save{})
	case ask.OnlyOptions:
		m.respond(ask, Respond{RefusesQuestion: true, Text: nobodyCanDecide})
	default:
		m.respond(ask, Respond{Allow: true, Text: useYourJudgement})
	}
}

func (e AskClosed) applyTo(m *machine) {
	i := slices.IndexFunc(m.Asks, func(ask Ask) bool { return ask.ID == e.ID })
	if i >= 0 {
		m.Asks = slices.Concat(m.Asks[:i], m.Asks[i+1:])
		m.emit(Save{})
	}
}

// askIndex finds the open ask with the ID or, with no ID, the oldest. It is -1 if there is none.
func (m *machine) askIndex(id string) int {
	return slices.IndexFunc(m.Asks, func(ask Ask) bool { return id == "" || ask.ID == id })
}

// answerAsk gives every denial words: without them the engine ends the round.
func (m *machine) answerAsk(command api.Command) {
	i := m.askIndex(command.AskID)
	ask := m.Asks[i]
	m.Asks = slices.Concat(m.Asks[:i], m.Asks[i+1:])
	m.silence = 0
	switch {
	case ask.Kind != api.AskQuestion:
		m.respond(ask, Respond{Allow: command.Verb == api.Allow, Text: cmp.Or(command.Text, callerDenied)})
	case command.Verb != api.Deny:
		m.respond(ask, Respond{Text: command.Text})
	case ask.OnlyOptions:
		m.refuseQuestion(ask, command.Text)
	case command.Text != "":
		m.respond(ask, Respond{Text: refusalWithReason(command.Text)})
	default:
		m.respond(ask, Respond{Text: callerDeclined})
	}
}

func (m *machine) respond(ask Ask, response Respond) {
	// An option such as "No" refuses too.
	mayEndTurn := ask.OnlyOptions || ask.Kind == api.AskPermission && !response.Allow
	if mayEndTurn {
		m.lastDenial = response.Text
	}
	response.ID = ask.ID
	m.emit(response)
}

// waitForCaller charges time to the open asks instead of the round, and denies those that have waited too long.
func (m *machine) waitForCaller(elapsed time.Duration) {
	m.Asks = slices.Clone(m.Asks)
	for i := range m.Asks {
		m.Asks[i].waited += elapsed
	}
	for len(m.Asks) > 0 && m.Asks[0].waited >= m.timing.AskLimit {
		m.answerAsk(api.Command{Verb: api.Deny})
	}
}
