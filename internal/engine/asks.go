package engine

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
)

func (r *Round) raise(a ask) {
	if _, known := r.asks[a.ID]; known {
		return
	}
	r.asks[a.ID] = a
	raised := task.Ask{ID: a.ID, Ask: api.Ask{Kind: api.AskPermission, Options: []string{"allow", "deny"}}}
	raised.Text = a.Permission + " " + cmp.Or(a.Metadata.Command, a.Metadata.Filepath, strings.Join(a.Patterns, " "))
	if a.Questions != nil {
		var texts []string
		raised.Kind, raised.Options = api.AskQuestion, []string{}
		for _, q := range a.Questions {
			texts = append(texts, q.Question)
			for _, option := range q.Options {
				raised.Options = append(raised.Options, option.Label)
			}
		}
		raised.Text = strings.Join(texts, "\n")
	}
	raised.Text = r.server.hide(raised.Text)
	if a.Permission == outsideDirs && slices.ContainsFunc(a.Patterns, r.place.inOriginal) {
		raised.Redirect = r.place.Worktree
	}
	r.observe(task.Asked{Ask: raised}, nil)
}

func (p Place) inOriginal(pattern string) bool {
	// The model may spell the path through a link, and its last folders may not exist yet.
	path := home.Canonical(filepath.Clean(strings.TrimSuffix(pattern, "*")))
	inside := func(root string) bool {
		rel, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(rel)
	}
	return p.Worktree != "" && inside(p.Original) && !inside(p.Worktree)
}

func (r *Round) withdraw(id string) {
	if _, open := r.asks[id]; open {
		delete(r.asks, id)
		r.observe(task.AskClosed{ID: id}, nil)
	}
}

// owns reports whether an ask is this round's. One outlives its aborted round, and allowing it would revive the old call.
func (r *Round) owns(session string, a ask) bool {
	return slices.ContainsFunc(r.threads, func(th *thread) bool {
		return th.id == session && (a.Tool.MessageID == "" && th.replied() || th.byID[a.Tool.MessageID] != nil)
	})
}

// findAsks makes up for lost events, and raises again an ask whose answer did not arrive.
func (r *Round) findAsks(ctx context.Context) {
	unlisted := maps.Clone(r.asks)
	for _, route := range []string{"/permission", "/question"} {
		var listed []struct {
			ask
			SessionID string
		}
		if r.server.get(ctx, route, r.place.Dir, &listed) != nil {
			unlisted = nil // tried again at a later poll
		}
		for _, a := range listed {
			if delete(unlisted, a.ID); r.owns(a.SessionID, a.ask) {
				r.raise(a.ask)
			}
		}
	}
	for id := range unlisted {
		r.withdraw(id)
	}
}

// Respond answers an ask. It may be called from any goroutine.
func (r *Round) Respond(answer task.Respond) {
	r.inbox.put(&event{respond: func() {
		if a, open := r.asks[answer.ID]; open && !r.stopping {
			delete(r.asks, a.ID)
			r.reply(context.Background(), a, answer)
		}
	}})
}

// reply never says "always", which would outrank the deny rules of other sessions in the directory.
func (r *Round) reply(ctx context.Context, a ask, answer task.Respond) {
	var body struct {
		Reply   string     `json:"reply,omitempty"`
		Message string     `json:"message,omitempty"`
		Answers [][]string `json:"answers,omitempty"`
	}
	route := "/permission/"
	switch {
	case a.Questions != nil:
		route, body.Answers = "/question/", slices.Repeat([][]string{{answer.Text}}, len(a.Questions))
	case answer.Allow:
		body.Reply = "once"
	default:
		body.Reply, body.Message = "reject", answer.Text
	}
	_ = r.server.post(ctx, route+a.ID+"/reply", r.place.Dir, body, nil) // findAsks raises it again
}
