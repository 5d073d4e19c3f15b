package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// storeMessage serves the blocking prompt, of which de-run uses only the kind that starts no round.
func (s *server) storeMessage(stored session, _ http.ResponseWriter, r *http.Request) (any, error) {
	var p prompt
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return nil, err
	}
	if !p.NoReply {
		return nil, errors.New("the stand-in takes this route only with noReply")
	}
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	user := e.addMessage(stored, messageInfo{Role: roleUser, modelRef: p.Model}, p.Parts...)
	if running := e.busy[stored.ID]; running != nil {
		running.steering = append(running.steering, user)
	}
	return user, nil
}

func (s *server) deletePart(_ session, _ http.ResponseWriter, r *http.Request) (any, error) {
	s.engine.store.exec(`DELETE FROM part WHERE id = ? AND message_id = ?`, r.PathValue("part"), r.PathValue("message"))
	return true, nil
}

// beginStep says "busy", as the real engine does before each step, and returns the user messages that have come since the last.
func (e *engine) beginStep(sessionID string) []*message {
	e.mu.Lock()
	defer e.mu.Unlock()
	running := e.busy[sessionID]
	e.announceStatus(sessionID, running.status)
	steering := running.steering
	running.steering = nil
	return steering
}

// keepSteering has a compaction say that the user messages which no step has had are not part of its summary.
func (e *engine) keepSteering(compaction *message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if steering := e.busy[compaction.Info.SessionID].steering; len(steering) > 0 {
		compaction.Parts[0].TailStartID = steering[0].Info.ID
		e.savePart(compaction.Parts[0])
	}
}

// newestUserID names the parent of the next reply.
func (h history) newestUserID() string {
	for _, m := range slices.Backward(h) {
		if m.Info.Role == roleUser {
			return m.Info.ID
		}
	}
	return ""
}
