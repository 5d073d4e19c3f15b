package opencode

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// The engine has no event for a request to a model. It writes one assistant message for each, whether in a child
// or for a compaction, and a retry shows in the session's status. A session that has a title needs no request for one.

func (s *session) TellRequests(listener engine.RequestListener) { s.requestListener = listener }

// Rations has the official limit of DevEco's own provider, and the unofficial one of its gateway on new sessions.
func (d devEcoDriver) Rations() api.Rations {
	return api.Rations{devEcoName: {
		Requests:    api.Rate{Count: 50, Window: d.timing.DevEcoWindow},
		NewSessions: api.Rate{Count: 5, Window: d.timing.DevEcoWindow},
	}}
}

// sessionRequests follows the requests of one session of a round.
type sessionRequests struct {
	// counted has the assistant messages whose first request has been told.
	counted map[string]bool
	// open is the request that has been neither answered nor refused.
	open *engine.Request
	// retryIsDue means that the engine waits to send the last request again. attempts counts the failures of that request.
	retryIsDue bool
	attempts   int
	// accepted counts the requests that were not refused.
	accepted int
}

// noteRequests goes after the event has been applied to the log.
func (r *round) noteRequests(log *sessionLog, e *event) {
	if r.session.requestListener == nil {
		return
	}
	r.countNewMessages(log)
	p := &e.Properties
	switch e.Type {
	case "message.part.delta":
		r.noteServed(log)
	case "message.part.updated":
		isOutput := p.Part.Type == partText || p.Part.Type == partReasoning || p.Part.Type == partTool
		if isOutput && p.Part.MessageID == log.lastReplyID() {
			r.noteServed(log)
		}
	case "session.status":
		r.noteRetryStatus(log, p.Status)
	case "session.error":
		r.noteLastFailure(log, p.Error)
	}
}

// countNewMessages also finds those that were read from the engine after their events were lost.
func (r *round) countNewMessages(log *sessionLog) {
	requests := &log.requests
	if r.session.requestListener == nil {
		return
	}
	firstNew := len(log.messages)
	for firstNew > 0 && !requests.counted[log.messages[firstNew-1].ID] {
		firstNew--
	}
	for _, m := range log.messages[firstNew:] {
		if m.Role != roleAssistant {
			continue
		}
		if requests.counted == nil {
			requests.counted = map[string]bool{}
		}
		requests.counted[m.ID] = true
		requests.attempts = 0
		r.noteSent(log, m)
	}
}

func (r *round) noteSent(log *sessionLog, m *message) {
	requests := &log.requests
	requests.open = &engine.Request{
		Model:    cmp.Or(m.name(), r.session.placement.Model),
		At:       time.Now(),
		IsChilds: log != r.root(),
		IsFirst:  requests.accepted == 0,
	}
	requests.accepted++
	requests.retryIsDue = false
	r.session.requestListener.Sent(*requests.open)
}

// noteRetrySent goes with whatever first shows that the engine's wait is over.
func (r *round) noteRetrySent(log *sessionLog) {
	if log.requests.retryIsDue && !r.stopping {
		r.noteSent(log, log.last())
	}
}

func (r *round) noteServed(log *sessionLog) {
	r.noteRetrySent(log)
	if request := log.requests.open; request != nil {
		log.requests.open = nil
		r.session.requestListener.Served(*request)
	}
}

func (r *round) noteRetryStatus(log *sessionLog, status sessionStatus) {
	requests := &log.requests
	isRepeated := status.Type == statusRetry && requests.retryIsDue && status.Attempt == requests.attempts
	if status.Type == statusIdle || isRepeated || !log.hasReply() {
		return
	}
	r.noteRetrySent(log)
	if status.Type != statusRetry {
		return
	}
	requests.retryIsDue = true
	requests.attempts = status.Attempt
	if isRefusalForRate(status.Message) {
		isAtWork := func(other *sessionLog) bool { return other != log && !other.isIdle() }
		isRoundIdle := log == r.root() && !slices.ContainsFunc(r.logs, isAtWork)
		r.noteRefused(log, engine.Refusal{RetryAt: api.Time(status.Next / 1000), Attempt: status.Attempt, IsRoundIdle: isRoundIdle})
	}
	requests.open = nil
}

// noteLastFailure takes an error after which the engine does not try again.
func (r *round) noteLastFailure(log *sessionLog, failure json.RawMessage) {
	if len(failure) == 0 || r.session.classify(failure).Kind != api.KindRateLimit || isQueue(string(failure)) {
		return
	}
	r.noteRetrySent(log)
	r.noteRefused(log, engine.Refusal{Attempt: log.requests.attempts + 1, IsForSession: isNewSessionLimit(string(failure))})
}

func (r *round) noteRefused(log *sessionLog, refusal engine.Refusal) {
	if request := log.requests.open; request != nil {
		log.requests.open = nil
		log.requests.accepted--
		r.session.requestListener.Refused(*request, refusal)
	}
}

// isRefusalForRate is false for a spent quota, which no pacing mends, and for a queue, in which a stopped round would lose its place.
func isRefusalForRate(reason string) bool {
	return isRateLimit(reason) && !mentionsSpentQuota(reason) && !isQueue(reason)
}

func isQueue(text string) bool {
	return mentions(text, "queue", "waitinginline", "waiting in line", "排队")
}
