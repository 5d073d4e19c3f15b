package engine

import (
	"time"

	"de-run/internal/task"
)

// absorb applies the waiting events, and reports whether some may have been lost before them.
func (r *Round) absorb() (gap bool) {
	for _, e := range r.inbox.take() {
		switch {
		case e.Type == eventConnected:
			gap = true
		case e.respond != nil:
			e.respond()
		case e.Type == "permission.asked" || e.Type == "question.asked":
			if r.owns(e.session(), e.Properties.ask) {
				r.raise(e.Properties.ask)
			} else {
				gap = true // it is an earlier round's, unless its message's event was lost
			}
		default:
			r.apply(e)
		}
	}
	return gap
}

func (r *Round) apply(e *event) {
	p, th, root := &e.Properties, r.thread(e.session()), r.root()
	switch e.Type {
	case "message.updated":
		// The engine announces earlier rounds' messages again.
		if th.byID[p.Info.ID] == nil && p.Info.Time.Created < r.since {
			return
		}
		if th == root && th.byID[p.Info.ID] == nil && p.Info.Role == roleAssistant {
			r.failure = nil // it has recovered, as it does from an overflow
		}
		th.put(p.Info)
		r.seemsOver = r.seemsOver || p.Info.Time.Completed != 0 && root.status.Type == statusIdle
		r.progress(p.Info.Time.Completed != 0)
	case "message.part.updated":
		if m := th.byID[p.Part.MessageID]; m != nil {
			threads := len(r.threads)
			r.putPart(th, m, &p.Part)
			for _, child := range r.threads[threads:] {
				r.server.stream.include(child.id, r.inbox)
			}
			r.progress(p.Part.Type == partText || p.Part.Type == partTool)
		}
	case "message.part.delta":
		if it := r.items[p.PartID]; it != nil && it.Kind == partText && it.State == "" {
			it.text = append(it.text, p.Delta...)
		}
		r.progress(true)
	case "session.status":
		// Until our message is stored, a status is left over from the round before.
		if len(root.messages) > 0 {
			r.setStatus(th, p.Status)
			r.seemsOver = r.seemsOver || root.status.Type == statusIdle
		}
	case "session.error":
		// A child's error goes to its parent as a tool result, and the first error is the readable one.
		if th == root && r.failure == nil && len(p.Error) > 0 && (root.replied() || parseError(p.Error).Name != errorAborted) {
			r.failure, r.failedAt = p.Error, time.Now()
			r.seemsOver = r.seemsOver || root.status.Type == statusIdle
		}
	case "permission.replied", "question.replied", "question.rejected":
		r.withdraw(p.RequestID)
	}
}

// progress notes an event of the round. Only the model's own output ends a retry.
func (r *Round) progress(fromModel bool) {
	r.moved, r.idle, r.quiet = true, 0, 0
	if fromModel && !r.stopping {
		r.retry = nil
	}
}

func (r *Round) setStatus(th *thread, s status) {
	if th.status == s {
		return
	}
	th.status, r.moved = s, true
	if th == r.root() {
		if r.idleSince = (time.Time{}); s.Type == statusIdle {
			r.idleSince = time.Now()
		} else {
			r.ran = true
		}
	}
	if s.Type == statusRetry {
		r.retry = &task.Retry{Attempt: s.Attempt, Message: r.server.hide(s.Message), Next: s.Next / 1000, RateLimited: heldBack(s.Message)}
	}
}
