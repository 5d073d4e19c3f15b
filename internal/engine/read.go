package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// page returns a session's newest messages before a cursor, oldest first, and the cursor of those before them.
func (s *Session) page(ctx context.Context, id string, limit int, before string) ([]storedMessage, string, error) {
	query := url.Values{"limit": {strconv.Itoa(limit)}}
	if before != "" {
		query.Set("before", before)
	}
	var page []storedMessage
	header, err := s.server.call(ctx, http.MethodGet, "/session/"+id+"/message?"+query.Encode(), s.place.Dir, nil, &page)
	if reply, ok := errors.AsType[*refusal](err); ok && (reply.status == http.StatusBadRequest || reply.status == http.StatusNotFound) {
		err = api.Fail(api.KindSession, "engine.session_unreadable", "session", id, "cause", err)
	}
	return page, header.Get("X-Next-Cursor"), err
}

// reader keeps a transcript in step with the engine.
type reader struct {
	*Session
	transcript
	// since is the time, in milliseconds, before which no message is the round's.
	since int64
}

func (s *Session) newReader(since int64) reader {
	r := reader{Session: s, since: since, transcript: transcript{items: map[string]*item{}, seed: maphash.MakeSeed(), hide: s.server.hide}}
	r.thread(s.ID)
	return r
}

// catchUp reads what is not yet settled, in every session of the tree.
func (r *reader) catchUp(ctx context.Context) error {
	// Reading a thread may add its children to the list.
	for i := 0; i < len(r.threads); i++ {
		th := r.threads[i]
		stored, err := r.tail(ctx, th)
		// A child that was deleted leaves the round's own report whole.
		if _, gone := errors.AsType[*api.Fault](err); gone && i > 0 {
			continue
		}
		if err != nil {
			return err
		}
		r.replace(th, stored)
	}
	return nil
}

func (r *reader) tail(ctx context.Context, th *thread) ([]storedMessage, error) {
	known := ""
	if th.settled > 0 {
		known = th.messages[th.settled-1].ID
	} else if th == r.root() {
		known = r.Seat.Cursor
	}
	var stored []storedMessage
	// The events say how much to expect. One more should reach what is known.
	for cursor, limit := "", min(len(th.messages)-th.settled+2, 200); ; limit = min(4*limit, 200) {
		page, next, err := r.page(ctx, th.id, limit, cursor)
		if err != nil {
			return nil, err
		}
		stored, cursor = append(page, stored...), next
		if i := slices.IndexFunc(page, func(m storedMessage) bool { return m.Info.ID == known }); i >= 0 {
			return stored[i+1:], nil
		}
		if cursor == "" {
			break
		}
	}
	// A child may have worked in earlier rounds, and a revert removes the anchor.
	if th != r.root() || known != "" {
		stored = slices.DeleteFunc(stored, func(m storedMessage) bool { return m.Info.Time.Created < r.since })
	}
	return stored, nil
}

// findChildren adds the descendants that no event or tool call has named.
func (r *reader) findChildren(ctx context.Context) error {
	for i := 0; i < len(r.threads); i++ {
		var children []info
		if err := r.server.get(ctx, "/session/"+r.threads[i].id+"/children", r.place.Dir, &children); err != nil && i == 0 {
			return err
		}
		for _, child := range children {
			if child.Time.Created >= r.since {
				r.thread(child.ID)
			}
		}
	}
	return nil
}

// summary is the report with its error, and without secrets.
func (r *reader) summary(failure []byte) task.Report {
	report := r.report()
	if last := r.root().last(); len(last.Error) > 0 {
		failure = last.Error
	}
	if len(failure) > 0 && !report.Complete && parseError(failure).Name != "MessageOutputLengthError" {
		report.Fault = r.classify(failure)
		report.RejectedUnstarted = report.Text == "" && len(report.Actions) == 0 && mentions(string(failure), newSessionLimit)
		if parseError(failure).Name == errorAborted {
			report.Abort = report.Fault.Engine
		}
	}
	report.Text, report.Answer = r.hide(report.Text), r.hide(report.Answer)
	return report
}

// Recall reads the open round of a task whose engine is gone.
func (s *Server) Recall(ctx context.Context, t *task.State, place Place) (task.Report, []api.Step, error) {
	session := &Session{ID: t.Session, Seat: t.Round.Placement, server: s, place: place}
	r := session.newReader(api.Time(t.Round.StartedAt).UnixMilli())
	stored, err := r.tail(ctx, r.root())
	if err != nil {
		return task.Report{}, nil, s.fault(err)
	}
	r.replace(r.root(), stored[:extent(stored, t.Round.Prompt.Text)])
	for i := 1; i < len(r.threads); i++ {
		child, _ := r.tail(ctx, r.threads[i]) // it adds only to the counts
		r.replace(r.threads[i], child)
	}
	report := r.summary(nil)
	report.Upstream = statusIdle
	return report, r.takeSteps(), nil
}

// extent counts the messages that belong to the prompt. The session's lock died
// with the supervisor, so a later answer may be to somebody else.
func extent(stored []storedMessage, prompt string) int {
	for i, m := range stored {
		typed := slices.IndexFunc(m.Parts, func(p part) bool { return p.Type == partText && !p.Synthetic })
		switch {
		case i == 0 && (m.Info.Role != roleUser || typed < 0 || !strings.Contains(m.Parts[typed].Text, prompt)):
			return 0
		case i > 0 && m.Info.Role == roleUser && typed >= 0 && !bool(stored[i-1].Info.Summary):
			return i
		}
	}
	return len(stored)
}
