package opencode

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/task"
)

func (r *round) emitAsk(a ask) {
	if _, known := r.asks[a.ID]; known {
		return
	}
	r.limitPlanAnswers(a)
	r.asks[a.ID] = a
	asked := task.Ask{Ask: describeAsk(a)}
	asked.ID = a.ID
	asked.Text = r.server.redact(asked.Text)
	if isForOriginal(a, r.session.dirs) {
		asked.Redirect = r.session.dirs.Copy
	}
	r.observe(task.Asked{Ask: asked}, nil)
}

func describeAsk(a ask) api.Ask {
	if !a.isQuestion() {
		subject := cmp.Or(a.Metadata.Command, a.Metadata.Filepath, strings.Join(a.Patterns, " "))
		return api.Ask{Kind: api.AskPermission, Text: a.Permission + " " + subject, Options: []string{"allow", "deny"}}
	}
	return describeQuestions(a)
}

// isForOriginal reports whether a task that works in a copy asks for the files that were copied.
func isForOriginal(a ask, dirs engine.WorkDirs) bool {
	if a.Permission != permissionOutside || dirs.Copy == "" {
		return false
	}
	return slices.ContainsFunc(a.Patterns, func(pattern string) bool {
		// The model may spell the path through a link, and its last folders may not exist yet.
		path := home.Canonical(filepath.Clean(strings.TrimSuffix(pattern, "*")))
		return isInside(path, dirs.Original) && !isInside(path, dirs.Copy)
	})
}

func isInside(path, root string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}

func (r *round) closeAsk(id string) {
	if _, open := r.asks[id]; open {
		delete(r.asks, id)
		r.observe(task.AskClosed{ID: id}, nil)
	}
}

// ownsAsk reports whether an ask is this round's. An ask outlives its aborted round, and allowing it would revive the old call.
func (r *round) ownsAsk(sessionID string, a ask) bool {
	log := r.findLog(sessionID)
	switch {
	case log == nil:
		return false
	case a.Tool.MessageID == "":
		return log.hasReply()
	}
	return log.byID[a.Tool.MessageID] != nil
}

// findAsks makes up for lost events, and emits again an ask whose answer did not arrive.
func (r *round) findAsks(ctx context.Context) {
	unlisted := maps.Clone(r.asks)
	for _, route := range []string{"/permission", "/question"} {
		var listed []struct {
			ask
			SessionID string
		}
		if r.server.get(ctx, route, r.session.dirs.Dir, &listed) != nil {
			unlisted = nil // tried again at a later poll
		}
		for _, a := range listed {
			delete(unlisted, a.ID)
			if r.ownsAsk(a.SessionID, a.ask) {
				r.emitAsk(a.ask)
			}
		}
	}
	for id := range unlisted {
		r.closeAsk(id)
	}
}

// Answer goes through the inbox, so that only the round's own goroutine touches its asks.
func (s *session) Answer(answer task.Respond) { s.inbox.put(&event{answer: &answer}) }

func (r *round) answerAsk(answer task.Respond) {
	if a, open := r.asks[answer.ID]; open && !r.stopping {
		delete(r.asks, a.ID)
		r.sendAnswer(context.Background(), a, answer)
	}
}

// sendAnswer leaves a failure to findAsks, which emits the ask again.
func (r *round) sendAnswer(ctx context.Context, a ask, answer task.Respond) {
	if a.isQuestion() {
		_ = r.answerQuestion(ctx, a, answer)
	} else {
		_ = r.answerPermission(ctx, a, answer)
	}
}

// answerPermission never says "always", which would outrank the deny rules of other sessions in the directory.
func (r *round) answerPermission(ctx context.Context, a ask, answer task.Respond) error {
	body := struct {
		Reply   string `json:"reply"`
		Message string `json:"message,omitempty"`
	}{Reply: "once"}
	if !answer.Allow {
		body.Reply = "reject"
		body.Message = answer.Text
	}
	return r.server.post(ctx, "/permission/"+a.ID+"/reply", r.session.dirs.Dir, body, nil)
}
