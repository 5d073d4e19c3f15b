package acp

import (
	"slices"
	"strings"

	"de-run/internal/engine"
	"de-run/internal/task"
)

// session is an idle session, ready for one round.
type session struct {
	process    *process
	held       *heldSession
	dirs       engine.WorkDirs
	placement  task.Placement
	systemText string
	files      []engine.File
	// inbox takes the round's news, and the answers to its asks.
	inbox *queue[event]
	// requestListener is nil if nobody counts the round's requests.
	requestListener engine.RequestListener
	// isReleased means that held counts as idle again.
	isReleased bool
}

// Omissions implements engine.Omitter. A replayed history does not say how its last reply ended, and counts come only at a turn's end.
func (driver) Omissions() engine.Omissions {
	return engine.Omissions{PastRounds: true, Counts: task.UnknownCounts{Tokens: true, Requests: true, Cost: true}}
}

// Release implements engine.Releaser. Only an idle session is ever closed.
func (s *session) Release() {
	if !s.isReleased {
		s.isReleased = true
		s.process.markIdle(s.held)
	}
}

func (s *session) ID() string { return s.held.id }

func (s *session) Placement() task.Placement { return s.placement }

func (s *session) TakeFiles(files []engine.File) { s.files = files }

func (s *session) TellRequests(listener engine.RequestListener) { s.requestListener = listener }

// Answer goes through the inbox, so that only the round's own goroutine touches its asks.
func (s *session) Answer(answer task.Respond) { s.inbox.put(event{answer: &answer}) }

// promptOf puts the system text into each prompt, since the protocol has no other place for it.
func (s *session) promptOf(texts []string) (blocks []block) {
	for _, file := range s.files {
		blocks = append(blocks, textBlock(file.Text))
		if file.Picture != nil {
			blocks = append(blocks, block{Type: "image", MimeType: file.MediaType, Data: file.Picture})
		}
	}
	if s.systemText != "" {
		texts = append(slices.Clip(texts), s.systemText)
	}
	return append(blocks, textBlock(strings.Join(texts, "\n\n")))
}

// textBlock keeps a text such as "/tmp/a is broken" from being taken for one of the agent's own commands.
func textBlock(text string) block {
	start := strings.TrimSpace(text)
	if strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		text = "Message:\n" + text
	}
	return block{Type: "text", Text: text}
}
