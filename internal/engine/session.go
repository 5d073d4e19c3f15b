package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// Place is where a task works.
type Place struct {
	Dir string
	// Original and Worktree are the two roots of a task that has a worktree.
	Original, Worktree string
}

// Session is an idle session, ready for a round.
type Session struct {
	ID   string
	Seat task.Placement

	server *Server
	place  Place
	agent  string
	rules  []rule
	// stoppedAt is its last message, once a stop has proven that nothing follows.
	stoppedAt string
	// loggedOut is true when DevEco has none of its own models.
	loggedOut bool
}

// Open creates the task's session or checks the one that it has, and chooses the model.
// held is the round before's, if its lock has been held ever since, and otherwise nil.
func (s *Server) Open(ctx context.Context, c *Catalog, t *task.State, place Place, held *Session) (*Session, error) {
	agent := c.agent(t.Spec.Agent)
	session := &Session{ID: t.Session, server: s, place: place, agent: agent.Name, loggedOut: s.Name == DevEco && !c.hasDevEco()}
	if model, _ := c.Choose(t.Spec.Model, "", ""); model == "" {
		return nil, s.NoModels()
	}
	session.rules = sessionRules(&t.Spec, agent, place)
	var earlier string
	var err error
	switch {
	case t.Session == "":
		err = session.create(ctx, t.Spec.Title)
	case held != nil && held.stoppedAt != "" && held.server == s && slices.Equal(held.rules, session.rules):
		// The stop has just shown all that resume would ask, and a send is waiting.
		session.place, session.Seat.Cursor = held.place, held.stoppedAt
	default:
		earlier, err = session.resume(ctx, t.Spec.ReadOnly)
	}
	if err != nil {
		return nil, s.fault(err)
	}
	seat := &session.Seat
	seat.ProcessTag = s.Tag
	seat.Model, seat.ModelSource = c.Choose(t.Spec.Model, cmp.Or(t.Round.Model, earlier), t.Spec.Agent)

	// An error that comes before any message is told only on the stream.
	select {
	case <-s.stream.connected():
		return session, nil
	case <-time.After(callLimit):
	case <-s.Done():
	case <-ctx.Done():
	}
	return nil, api.Fail(api.KindEngine, "engine.no_stream", "log", s.Log)
}

type sessionInfo struct {
	ID, Directory string
	Permission    []rule
	Model         struct{ ID, ProviderID string }
}

func (s *Session) route(rest string) string { return "/session/" + s.ID + rest }

func (s *Session) create(ctx context.Context, title string) error {
	// Without a title the engine spends a model call on one.
	request := struct {
		Title      string `json:"title"`
		Permission []rule `json:"permission,omitempty"`
	}{title, s.rules}
	var created sessionInfo
	if err := s.server.post(ctx, "/session", s.place.Dir, request, &created); err != nil {
		return err
	}
	s.ID = created.ID
	return s.checkDirectory(created)
}

func (s *Session) checkDirectory(found sessionInfo) error {
	ours, _ := os.Stat(s.place.Dir)
	theirs, _ := os.Stat(found.Directory)
	if !os.SameFile(ours, theirs) {
		return api.Fail(api.KindSession, "engine.session_elsewhere", "session", s.ID, "found", found.Directory, "dir", s.place.Dir)
	}
	// The engine keeps an instance for each spelling, and finds a session's by the stored one.
	s.place.Dir = filepath.FromSlash(found.Directory)
	return nil
}

// resume returns the model that the session used last.
func (s *Session) resume(ctx context.Context, readOnly bool) (string, error) {
	var found sessionInfo
	err := s.server.get(ctx, s.route(""), s.place.Dir, &found)
	if reply, ok := errors.AsType[*refusal](err); ok && reply.status == http.StatusNotFound {
		return "", api.Fail(api.KindSession, "engine.session_missing", "session", s.ID, "engine", s.server.Name)
	}
	if err = cmp.Or(err, s.checkDirectory(found)); err != nil {
		return "", err
	}
	busy, err := s.busy(ctx)
	if _, running := busy[s.ID]; err != nil || running {
		return "", cmp.Or[error](err, api.Fail(api.KindSession, "engine.session_busy", "session", s.ID))
	}
	// The read-only rules repeat the user's, which may have changed. New ones are appended, and the last match wins.
	if have := found.Permission; readOnly && !slices.Equal(have[max(len(have)-len(s.rules), 0):], s.rules) {
		request := struct {
			Permission []rule `json:"permission"`
		}{s.rules}
		if _, err := s.server.call(ctx, http.MethodPatch, s.route(""), s.place.Dir, request, nil); err != nil {
			return "", err
		}
	}
	model := modelRef{found.Model.ProviderID, found.Model.ID}.name()
	last, _, err := s.page(ctx, s.ID, 1, "")
	for _, m := range last {
		s.Seat.Cursor, model = m.Info.ID, cmp.Or(model, m.Info.name(), m.Info.Model.name())
	}
	return model, err
}

// busy lists the directory's sessions that are not idle.
func (s *Session) busy(ctx context.Context) (map[string]status, error) {
	var all map[string]status
	err := s.server.get(ctx, "/session/status", s.place.Dir, &all)
	for id, status := range all {
		if status.Type == statusIdle {
			delete(all, id)
		}
	}
	return all, err
}
