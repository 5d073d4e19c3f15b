package opencode

import (
	"time"

	"de-run/internal/task"
)

// applyEvents applies the waiting events, and reports whether some may have been lost before them.
func (r *round) applyEvents() (someWereLost bool) {
	for _, e := range r.session.inbox.take() {
		switch {
		case e.Type == eventConnected:
			someWereLost = true
		case e.answer != nil:
			r.answerAsk(*e.answer)
		case e.steer != nil:
			r.steers = append(r.steers, e.steer)
		case e.Type == "permission.asked" || e.Type == "question.asked":
			if r.ownsAsk(e.session(), e.Properties.ask) {
				r.emitAsk(e.Properties.ask)
			} else {
				someWereLost = true // the ask is an earlier round's, unless its message's event was lost
			}
		default:
			r.applyEvent(e)
		}
	}
	return someWereLost
}

func (r *round) applyEvent(e *event) {
	log := r.logOf(e.session())
	log.steps.note(log, e)
	p := &e.Properties
	switch e.Type {
	case "message.updated":
		r.applyMessage(log, p.Info)
	case "message.part.updated":
		r.applyPart(log, &p.Part)
	case "message.part.delta":
		if it := r.items[p.PartID]; it != nil && it.isStreamingText() {
			it.text = append(it.text, p.Delta...)
		}
		r.noteModelOutput()
	case "session.status":
		// Until the prompt is stored, a status is left over from the round before.
		if r.isPromptStored() {
			r.setStatus(log, p.Status)
			r.checkEndIfIdle()
		}
	case "session.error":
		if parseError(p.Error).Name == errorOverflow {
			log.overflow = p.Error
			log.overflowAt = len(log.messages)
		}
		if log != r.root() {
			log.noteChildError(p.Error)
			r.hasNews = true
		} else if len(p.Error) > 0 {
			r.applyError(p.Error)
		}
	case "permission.replied", "question.replied", "question.rejected":
		r.closeAsk(p.RequestID)
	}
	r.noteRequests(log, e)
}

func (r *round) applyMessage(log *sessionLog, info messageInfo) {
	isNew := log.byID[info.ID] == nil
	if isNew && info.Time.Created < r.since {
		return // the engine announces earlier rounds' messages again
	}
	if isNew && log == r.root() && info.Role == roleAssistant {
		r.failure = nil // the engine has recovered, as it does from an overflow
	}
	if isNew && info.Role == roleAssistant {
		log.failure = nil
	}
	log.put(info)
	if !info.isCompleted() {
		r.noteProgress()
		return
	}
	r.checkEndIfIdle()
	r.noteModelOutput()
}

func (r *round) applyPart(log *sessionLog, p *part) {
	m := log.byID[p.MessageID]
	if m == nil {
		return
	}
	known := len(r.logs)
	r.putPart(log, m, p)
	r.watch(r.logs[known:])
	if p.Type == partText || p.Type == partTool {
		r.noteModelOutput()
	} else {
		r.noteProgress()
	}
}

// applyError keeps the first error, which is the readable one.
func (r *round) applyError(raw []byte) {
	isEarlierRoundsAbort := !r.root().hasReply() && parseError(raw).Name == errorAborted
	if r.failure != nil || isEarlierRoundsAbort {
		return
	}
	r.failure = raw
	r.failedAt = time.Now()
	r.checkEndIfIdle()
}

func (r *round) checkEndIfIdle() {
	if r.root().isIdle() {
		r.seemsOver = true
	}
}

func (r *round) noteProgress() {
	r.hasNews = true
	r.idlePolls = 0
	r.quietPolls = 0
}

// noteModelOutput also ends a retry, which no other event does. What a stop brings forth is not the model's.
func (r *round) noteModelOutput() {
	r.noteProgress()
	if !r.stopping {
		r.retry = nil
	}
}

func (r *round) setStatus(log *sessionLog, status sessionStatus) {
	if log.status == status {
		return
	}
	log.countRetry(status)
	log.status = status
	r.hasNews = true
	switch {
	case log != r.root():
	case log.isIdle():
		r.idleSince = time.Now()
	default:
		r.idleSince = time.Time{}
		r.wasBusy = true
	}
	if status.Type == statusRetry {
		r.retry = &task.Retry{
			Attempt:     status.Attempt,
			Message:     r.server.redact(status.Message),
			Next:        status.Next / 1000,
			RateLimited: isRateLimit(status.Message),
			QuotaSpent:  mentionsSpentQuota(status.Message),
		}
		if log != r.root() {
			r.retry.Model = log.last().name()
		}
	}
}
