package opencode

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

// The engine reads its session anew for each step, so steering is only storing a user message. It is stored with
// noReply: a plain prompt that just missed the round's end, or its stop, would start work that nobody follows.

// maxSteerPosts allows a second post only of text that a compaction has summed up before any step had it.
const maxSteerPosts = 2

// steering is the text that the round has been given for its model.
type steering struct {
	task.Steer
	files []engine.File
	posts int
}

type steerRequest struct {
	Model   modelRef     `json:"model"`
	Agent   string       `json:"agent,omitempty"`
	System  string       `json:"system,omitempty"`
	NoReply bool         `json:"noReply"`
	Parts   []promptPart `json:"parts"`
}

// steerMark names steered text in the engine's own record, where it outlasts a crash. The model is not shown it.
type steerMark struct {
	SteerID string `json:"deRunSteer"`
	// FileNames are for the log.
	FileNames []string `json:"deRunFiles,omitempty"`
}

// Steer goes through the inbox, so that no text is posted beside a stop or a look at the round's end.
func (s *session) Steer(steer task.Steer, files []engine.File) {
	s.inbox.put(&event{steer: &steering{Steer: steer, files: files}})
}

// postSteers waits for the round's first reply, since the engine could otherwise store the text before the prompt.
func (r *round) postSteers(ctx context.Context) {
	if len(r.steers) == 0 || !r.root().hasReply() {
		return
	}
	fates := r.root().steerFates()
	for _, steer := range r.steers {
		isDue := steer.posts == 0 || fates[steer.ID] == steerSummedUp && steer.posts < maxSteerPosts
		if !isDue || r.steerFailed || ctx.Err() != nil {
			continue
		}
		steer.posts++
		// A call that failed may have stored the text, so it is not made again. Later text must not overtake it.
		r.steerFailed = r.postSteer(steer) != nil
	}
}

// postSteer repeats the prompt's settings, since each step takes them from the newest user message.
func (r *round) postSteer(steer *steering) error {
	s := r.session
	mark := steerMark{SteerID: steer.ID, FileNames: api.NamesOf(steer.Files)}
	text := promptPart{Type: partText, Text: steer.Text + task.SteerNotice, Metadata: mark}
	request := steerRequest{
		Model:   parseModel(s.placement.Model),
		Agent:   cmp.Or(r.root().currentAgent(), s.agentName),
		System:  s.systemText,
		NoReply: true,
		Parts:   append(fileParts(steer.files), text),
	}
	return s.server.post(context.Background(), s.route("/message"), s.dirs.Dir, request, nil)
}

// currentAgent is not the prompt's once a plan has been approved.
func (log *sessionLog) currentAgent() string {
	for _, m := range slices.Backward(log.messages) {
		if m.Role == roleUser {
			return m.Agent
		}
	}
	return ""
}

// Withdraw deletes the text with its files, and leaves its message, which a reply or a compaction may refer to. The model is shown no empty message.
func (s *session) Withdraw(ctx context.Context, ids []string, last *task.Round) error {
	lastSession := &session{server: s.server, id: s.id, placement: last.Placement, dirs: s.dirs}
	r := newReader(lastSession, 0)
	stored, err := r.readUnread(ctx, r.root())
	if err != nil {
		return s.server.callFault(err)
	}
	for _, m := range stored {
		if !slices.ContainsFunc(m.Parts, func(p part) bool { return slices.Contains(ids, p.Metadata.SteerID) }) {
			continue
		}
		// The text, which bears the mark, is the last part. It outlasts the files, so a withdrawal that fails can be repeated.
		for i := range m.Parts {
			p := &m.Parts[i]
			route := s.route("/message/" + m.Info.ID + "/part/" + p.ID)
			if _, err := s.server.call(ctx, http.MethodDelete, route, s.dirs.Dir, nil, nil); err != nil {
				return api.Fail(api.KindEngine, "steer.not_withdrawn", "cause", err, "log", s.server.logPath)
			}
		}
	}
	return nil
}
