package opencode

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

// session is an idle session, ready for one round.
type session struct {
	server     *server
	id         string
	dirs       engine.WorkDirs
	placement  task.Placement
	agentName  string
	systemText string
	rules      []rule
	// files go with the prompt.
	files []engine.File
	// loadedDir is the directory as it was loaded. The engine may spell it otherwise.
	loadedDir string
	// inbox takes the round's events, and the answers to its asks.
	inbox *inbox
	// stoppedAt is the session's last message, once a stop has proven that nothing follows.
	stoppedAt string
	// submitErr is why the prompt's call failed, when the engine may have the prompt all the same.
	submitErr error
	// missingModel says that the session does not get the model that was named for it.
	missingModel *api.Fault
	// loggedOut is true when DevEco has none of its own models.
	loggedOut bool
	// requestListener is nil if nobody counts the round's requests.
	requestListener engine.RequestListener
}

func (s *session) ID() string { return s.id }

func (s *session) Placement() task.Placement { return s.placement }

func (s *session) MissingModel() *api.Fault { return s.missingModel }

func (d *directory) Open(ctx context.Context, spec engine.SessionSpec) (engine.Session, error) {
	wishes := modelWishes{explicitModel: spec.Task.Model, agentName: spec.Task.Agent}
	// A session that exists may have a model of its own, but none is created that could not run.
	if spec.ID == "" || len(d.models) == 0 {
		if err := d.requireModel(d.chooseModel(wishes)); err != nil {
			return nil, err
		}
	}
	agent := d.findAgent(spec.Task.Agent)
	s := &session{
		server:     d.server,
		id:         spec.ID,
		dirs:       spec.Dirs,
		agentName:  agent.Name,
		systemText: systemTextFor(d.server.name, spec),
		rules:      d.server.withDeviceRules(sessionRules(spec.Task, agent, spec.Dirs), spec.Task),
		loadedDir:  d.path,
		inbox:      newInbox(),
		loggedOut:  d.isLoggedOutOfDevEco(),
	}
	var storedModel string
	var err error
	previous, _ := spec.Previous.(*session)
	switch {
	case spec.ID == "":
		err = s.create(ctx, spec.Task.Title)
	case s.canFollow(previous):
		s.dirs = previous.dirs
		s.placement.Cursor = previous.stoppedAt
	default:
		storedModel, err = s.resume(ctx, spec.Task.ReadOnly)
	}
	if err != nil {
		return nil, d.server.callFault(err)
	}
	wishes.sessionModel = cmp.Or(spec.LastModel, storedModel)
	choice := d.chooseModel(wishes)
	if err := d.requireModel(choice); err != nil {
		return nil, err
	}
	s.placement.Model = choice.model
	s.placement.ModelSource = choice.source
	s.missingModel = d.missingModel(choice)
	if err := d.server.awaitStream(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// canFollow reports whether the stop of the round before has just shown all that resume would ask. A send is waiting meanwhile.
func (s *session) canFollow(previous *session) bool {
	if previous == nil || previous.stoppedAt == "" {
		return false
	}
	return previous.server == s.server && slices.Equal(previous.rules, s.rules)
}

// awaitStream must pass before a prompt: an error that comes before any message is told only on the stream.
func (s *server) awaitStream(ctx context.Context) error {
	select {
	case <-s.stream.connected():
		return nil
	case <-time.After(s.timing.Call):
	case <-s.Done():
	case <-ctx.Done():
	}
	return api.Fail(api.KindEngine, "engine.no_stream", "log", s.logPath)
}

type sessionInfo struct {
	ID, Directory string
	Permission    []rule
	Model         struct{ ID, ProviderID string }
}

func (s *session) route(rest string) string { return "/session/" + s.id + rest }

func (s *session) create(ctx context.Context, title string) error {
	// Without a title the engine spends a model call on one.
	request := struct {
		Title      string `json:"title"`
		Permission []rule `json:"permission,omitempty"`
	}{Title: title, Permission: s.rules}
	var created sessionInfo
	if err := s.server.post(ctx, "/session", s.dirs.Dir, request, &created); err != nil {
		return err
	}
	s.id = created.ID
	return s.checkDirectory(created)
}

func (s *session) checkDirectory(found sessionInfo) error {
	ours, _ := os.Stat(s.dirs.Dir)
	theirs, _ := os.Stat(found.Directory)
	if !os.SameFile(ours, theirs) {
		return api.Fail(api.KindSession, "engine.session_elsewhere", "session", s.id, "found", found.Directory, "dir", s.dirs.Dir)
	}
	// The engine keeps an instance for each spelling, and finds a session's by the stored one.
	s.dirs.Dir = filepath.FromSlash(found.Directory)
	return nil
}

// resume checks that the session can take a prompt, and returns the model that it used last.
func (s *session) resume(ctx context.Context, readOnly bool) (model string, err error) {
	var found sessionInfo
	err = s.server.get(ctx, s.route(""), s.dirs.Dir, &found)
	if hasStatus(err, http.StatusNotFound) {
		return "", api.Fail(api.KindSession, "engine.session_missing", "session", s.id, "engine", s.server.name)
	}
	if err != nil {
		return "", err
	}
	if err := s.checkDirectory(found); err != nil {
		return "", err
	}
	if err := s.checkIdle(ctx); err != nil {
		return "", err
	}
	if readOnly {
		if err := s.renewRules(ctx, found.Permission); err != nil {
			return "", err
		}
	}
	model = modelRef{ProviderID: found.Model.ProviderID, ModelID: found.Model.ID}.name()
	newest, _, err := s.readPage(ctx, s.id, 1, "")
	for _, m := range newest {
		s.placement.Cursor = m.Info.ID
		model = cmp.Or(model, m.Info.name(), m.Info.Model.name())
	}
	return model, err
}

func (s *session) checkIdle(ctx context.Context) error {
	busy, err := s.busySessions(ctx)
	if err != nil {
		return err
	}
	if _, running := busy[s.id]; running {
		return api.Fail(api.KindSession, "engine.session_busy", "session", s.id)
	}
	return nil
}

// renewRules appends the read-only rules unless they stand last already. They
// repeat the user's, which may have changed, and the last match wins.
func (s *session) renewRules(ctx context.Context, stored []rule) error {
	last := stored[max(len(stored)-len(s.rules), 0):]
	if slices.Equal(last, s.rules) {
		return nil
	}
	request := struct {
		Permission []rule `json:"permission"`
	}{Permission: s.rules}
	_, err := s.server.call(ctx, http.MethodPatch, s.route(""), s.dirs.Dir, request, nil)
	return err
}

// busySessions lists the directory's sessions that are not idle.
func (s *session) busySessions(ctx context.Context) (map[string]sessionStatus, error) {
	var all map[string]sessionStatus
	err := s.server.get(ctx, "/session/status", s.dirs.Dir, &all)
	maps.DeleteFunc(all, func(_ string, status sessionStatus) bool { return status.Type == statusIdle })
	return all, err
}

func hasStatus(err error, statuses ...int) bool {
	reply, ok := errors.AsType[*httpError](err)
	return ok && slices.Contains(statuses, reply.status)
}
