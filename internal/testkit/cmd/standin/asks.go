package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	askPermission = "permission"
	askQuestion   = "question"
)

// ask is a permission request or a question.
type ask struct {
	ID         string      `json:"id"`
	SessionID  string      `json:"sessionID"`
	Permission string      `json:"permission,omitempty"`
	Patterns   []string    `json:"patterns,omitempty"`
	Metadata   askMetadata `json:"metadata"`
	Questions  []question  `json:"questions,omitempty"`
	Tool       askingCall  `json:"tool"`

	kind     string
	dir      string
	answered chan answer
}

type askMetadata struct {
	Filepath string `json:"filepath,omitempty"`
}

type askingCall struct {
	MessageID string `json:"messageID"`
	CallID    string `json:"callID"`
}

type question struct {
	Question string   `json:"question"`
	Options  []option `json:"options"`
	Custom   *bool    `json:"custom,omitempty"`
}

type option struct {
	Label string `json:"label"`
}

const replyReject = "reject"

type answer struct {
	Reply, Message string
	Answers        [][]string
}

// asks has the open asks. As on the real engine, one stays listed after its round was aborted.
type asks struct {
	bus *bus

	mu   sync.Mutex
	open map[string]ask
}

func (all *asks) raiseAndWait(ctx context.Context, a ask) (answer, error) {
	a.answered = make(chan answer, 1)
	all.mu.Lock()
	all.open[a.ID] = a
	all.mu.Unlock()
	all.bus.emit(a.kind+".asked", a)
	select {
	case got := <-a.answered:
		return got, nil
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

func (all *asks) list(kind, dir string) []ask {
	all.mu.Lock()
	defer all.mu.Unlock()
	listed := []ask{}
	for _, a := range all.open {
		if a.kind == kind && a.dir == dir {
			listed = append(listed, a)
		}
	}
	slices.SortFunc(listed, func(a, b ask) int { return strings.Compare(a.ID, b.ID) })
	return listed
}

// answer reports whether the directory had such an ask.
func (all *asks) answer(kind, dir, id string, got answer) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	a := all.open[id]
	if a.kind != kind || a.dir != dir {
		return false
	}
	delete(all.open, id)
	event := kind + ".replied"
	if kind == askQuestion && got.Reply == replyReject {
		event = "question.rejected"
	}
	all.bus.emit(event, properties{SessionID: a.SessionID, RequestID: id})
	a.answered <- got
	return true
}

func (all *asks) forget(dir string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.open, func(_ string, a ask) bool { return a.dir == dir })
}
