package engine

import (
	"time"

	"de-run/internal/api"
)

// RationKnower is a Driver that knows what some providers allow.
type RationKnower interface {
	Rations() api.Rations
}

// RequestTeller is a Session that can tell of each request to a model. Without it, a round is not counted against any rate.
type RequestTeller interface {
	// TellRequests must be called before Run.
	TellRequests(listener RequestListener)
}

// RequestListener hears of a round's requests: those of child sessions, compactions and the engine's retries too. It does not block.
type RequestListener interface {
	Sent(request Request)
	// Served means that the provider has begun to answer.
	Served(request Request)
	// Refused means that the provider has turned the request down for its rate. No other failure is told.
	Refused(request Request, refusal Refusal)
}

// Request is one request to a model.
type Request struct {
	Model string
	At    time.Time
	// IsChilds means that a child session sent it.
	IsChilds bool
	// IsFirst means that the provider has accepted no other request of that session in this round.
	IsFirst bool
}

// Refusal is what is known of a refused request.
type Refusal struct {
	// RetryAt is when the engine will try again, or zero if it will not.
	RetryAt time.Time
	// Attempt is 1 for the first refusal of a request, 2 for that of its first retry, and so on.
	Attempt int
	// IsRoundIdle means that nothing of the round is at work until RetryAt.
	IsRoundIdle bool
	// IsForSession means that there were too many new sessions, not too many requests.
	IsForSession bool
}
