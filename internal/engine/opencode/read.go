package opencode

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

const maxPage = 200

// readPage returns the newest messages before a page token, oldest first, and the token of those before them.
func (s *session) readPage(ctx context.Context, sessionID string, limit int, before string) (page []storedMessage, older string, err error) {
	query := url.Values{"limit": {strconv.Itoa(limit)}}
	if before != "" {
		query.Set("before", before)
	}
	header, err := s.server.call(ctx, http.MethodGet, "/session/"+sessionID+"/message?"+query.Encode(), s.dirs.Dir, nil, &page)
	if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		err = api.Fail(api.KindSession, "engine.session_unreadable", "session", sessionID, "cause", err)
	}
	return page, header.Get("X-Next-Cursor"), err
}

// reader keeps a transcript in step with the engine.
type reader struct {
	transcript
	server  *server
	session *session
	// since is the time, in milliseconds, before which no message is the round's.
	since int64
}

func newReader(s *session, since int64) reader {
	r := reader{transcript: newTranscript(s.id, s.server.redact, s.server.variableSecrets), server: s.server, session: s, since: since}
	r.original = originalFinder{dirs: s.dirs, userHome: s.server.userHome}
	r.isConfined = s.server.confinement != nil
	r.original.isOutOfReach = r.isConfined && !slices.ContainsFunc(s.server.confinement.Writable, r.original.opensOriginal)
	return r
}

// catchUp reads what is not yet final, in every session of the round.
func (r *reader) catchUp(ctx context.Context) error {
	// Reading a session may add its children to the list.
	for i := 0; i < len(r.logs); i++ {
		log := r.logs[i]
		stored, err := r.readUnread(ctx, log)
		// A child that was deleted leaves the round's own report whole.
		if _, gone := errors.AsType[*api.Fault](err); gone && log != r.root() {
			continue
		}
		if err != nil {
			return err
		}
		r.replace(log, stored)
	}
	return nil
}

// readUnread pages back to the last message that is final or, with none, to the round's start.
func (r *reader) readUnread(ctx context.Context, log *sessionLog) ([]storedMessage, error) {
	knownID := ""
	if log.finalCount > 0 {
		knownID = log.messages[log.finalCount-1].ID
	} else if log == r.root() {
		knownID = r.session.placement.Cursor
	}
	// The events say how many messages to expect. A few more should reach the known one.
	limit := min(len(log.messages)-log.finalCount+2, maxPage)
	var stored []storedMessage
	before := ""
	for {
		page, older, err := r.session.readPage(ctx, log.id, limit, before)
		if err != nil {
			return nil, err
		}
		stored = append(page, stored...)
		if i := slices.IndexFunc(page, func(m storedMessage) bool { return m.Info.ID == knownID }); i >= 0 {
			return stored[i+1:], nil
		}
		if older == "" {
			break
		}
		if older == before {
			return nil, api.Fail(api.KindSession, "engine.session_unreadable", "session", log.id, "cause", "its pages repeat")
		}
		before = older
		limit = min(4*limit, maxPage)
	}
	// A child may have worked in earlier rounds, and a revert removes the known message.
	mayHoldEarlierRounds := log != r.root() || knownID != ""
	if mayHoldEarlierRounds {
		stored = slices.DeleteFunc(stored, func(m storedMessage) bool { return m.Info.Time.Created < r.since })
	}
	return stored, nil
}

// findChildren adds the descendants that no event or tool call has named.
func (r *reader) findChildren(ctx context.Context) error {
	for i := 0; i < len(r.logs); i++ {
		parent := r.logs[i]
		var children []messageInfo
		err := r.server.get(ctx, "/session/"+parent.id+"/children", r.session.dirs.Dir, &children)
		if err != nil && parent == r.root() {
			return err
		}
		for _, child := range children {
			if child.Time.Created >= r.since {
				r.logOf(child.ID)
			}
		}
	}
	return nil
}

// reportWithFailure is the report with its error, and without secrets. The last message's own error comes before the given one.
func (r *reader) reportWithFailure(failure []byte) task.Report {
	report := r.report()
	report.Text = r.redact(report.Text)
	report.Answer = r.redact(report.Answer)
	r.reportChildren(&report)
	report.Warnings = append(report.Warnings, r.server.misplacedToolWarnings(report.Actions)...)
	last := r.root().last()
	if len(last.Error) > 0 {
		failure = last.Error
	}
	if report.Ending == task.Answered {
		return report
	}
	if len(failure) == 0 {
		report.Fault = refusedTokenFault(last)
		return report
	}
	name := parseError(failure).Name
	if name == errorOutputLength {
		return report // the ending says so already
	}
	report.Fault = r.session.classify(failure)
	if name == errorAborted {
		report.Abort = report.Fault.Engine
	}
	didNothing := report.Text == "" && len(report.Actions) == 0
	if didNothing && isNewSessionLimit(string(failure)) {
		report.Ending = task.Rejected
	}
	return report
}

func (d *directory) ReadRound(ctx context.Context, sessionID string, open *task.Round) (task.Report, []api.Step, error) {
	ctx, cancel := context.WithTimeout(ctx, d.server.timing.SlowCall)
	defer cancel()
	s := &session{server: d.server, id: sessionID, placement: open.Placement, dirs: engine.WorkDirs{Dir: d.path}}
	r := newReader(s, api.Time(open.StartedAt).UnixMilli())
	stored, err := r.readUnread(ctx, r.root())
	if err != nil {
		return task.Report{}, nil, d.server.callFault(err)
	}
	r.replace(r.root(), stored[:countRoundMessages(stored, open.Prompt.Text)])
	for i := 1; i < len(r.logs); i++ {
		messages, _ := r.readUnread(ctx, r.logs[i]) // a child adds only to the counts
		r.replace(r.logs[i], messages)
	}
	report := r.reportWithFailure(nil)
	report.Upstream = statusIdle
	report.Consumption.ReadBack = true
	return report, r.takeSteps(), nil
}

// countRoundMessages counts the messages that belong to the prompt. The session's
// lock died with the supervisor, so a later answer may be to somebody else.
func countRoundMessages(stored []storedMessage, prompt string) int {
	if len(stored) == 0 {
		return 0
	}
	if text, typed := stored[0].typedText(); !typed || !strings.Contains(text, prompt) {
		return 0
	}
	followsSummary := false
	for i := 1; i < len(stored); i++ {
		if stored[i].isSteer() {
			continue
		}
		_, typed := stored[i].typedText()
		// After an overflow's summary the engine itself repeats the prompt.
		if typed && !followsSummary {
			return i
		}
		followsSummary = bool(stored[i].Info.Summary)
	}
	return len(stored)
}

// typedText is the first text of a user message that a client sent, and the engine did not make up.
func (m storedMessage) typedText() (text string, found bool) {
	i := slices.IndexFunc(m.Parts, func(p part) bool { return p.Type == partText && !p.Synthetic })
	if m.Info.Role != roleUser || i < 0 {
		return "", false
	}
	return m.Parts[i].Text, true
}
