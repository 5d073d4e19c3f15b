package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// engine is all the state, under one lock.
type engine struct {
	sync.Mutex
	name      string
	loggedIn  bool
	sessions  map[string]*session
	busy      map[*session]object
	listeners map[*listener]bool
	clock     int64
}

func newEngine(name string) *engine {
	return &engine{
		name: name, loggedIn: name == "deveco" && !on("logged-out"),
		sessions: map[string]*session{}, busy: map[*session]object{}, listeners: map[*listener]bool{},
	}
}

func now() int64 { return time.Now().UnixMilli() }

// id sorts by time, as the real ones do.
func (e *engine) id(prefix string) string {
	e.clock = max(e.clock+1, now()<<12)
	return fmt.Sprintf("%s_%012x%.14s", prefix, e.clock%(1<<48), rand.Text())
}

type listener struct {
	ready  chan struct{}
	frames []byte
}

func frame(kind string, properties object) []byte {
	return fmt.Appendf(nil, "data: %s\n\n", encode(object{"payload": object{"type": kind, "properties": properties}}))
}

func (e *engine) emit(kind string, properties object) {
	next := frame(kind, properties)
	for l := range e.listeners {
		l.frames = append(l.frames, next...)
		select {
		case l.ready <- struct{}{}:
		default:
		}
	}
}

func (e *engine) stream(w http.ResponseWriter, r *http.Request) {
	l := &listener{ready: make(chan struct{}, 1)}
	e.Lock()
	e.listeners[l] = true
	e.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	heartbeat := time.Tick(10 * time.Second)
	for frames := frame("server.connected", object{}); r.Context().Err() == nil; {
		_, _ = w.Write(frames)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-l.ready:
			e.Lock()
			frames, l.frames = l.frames, nil
			e.Unlock()
		case <-heartbeat:
			frames = frame("server.heartbeat", object{})
		case <-r.Context().Done():
		}
	}
	e.Lock()
	delete(e.listeners, l)
	e.Unlock()
}

// session is stored as its exported fields.
type session struct {
	Info                sessionInfo
	Model               model
	Messages            []*message
	Prompts             map[string]int
	Wrapped, Unreadable bool

	engine   *engine
	round    *round
	children []*session
}

type sessionInfo struct {
	ID         string            `json:"id"`
	ParentID   string            `json:"parentID,omitempty"`
	Title      string            `json:"title"`
	Directory  string            `json:"directory"`
	Permission []json.RawMessage `json:"permission,omitempty"`
	Time       times             `json:"time"`
}

type times struct {
	Created   int64 `json:"created,omitempty"`
	Completed int64 `json:"completed,omitempty"`
	Start     int64 `json:"start,omitempty"`
	End       int64 `json:"end,omitempty"`
}

type model struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

type message struct {
	Info struct {
		ID        string          `json:"id"`
		SessionID string          `json:"sessionID"`
		Role      string          `json:"role"`
		Finish    string          `json:"finish,omitempty"`
		Time      times           `json:"time"`
		Error     json.RawMessage `json:"error,omitempty"`
		Tokens    struct {
			Total int `json:"total"`
		} `json:"tokens"`
		model
	} `json:"info"`
	Parts []*part `json:"parts"`
}

type part struct {
	ID        string     `json:"id"`
	SessionID string     `json:"sessionID"`
	MessageID string     `json:"messageID"`
	Type      string     `json:"type"`
	Text      string     `json:"text,omitempty"`
	Synthetic bool       `json:"synthetic,omitempty"`
	Time      times      `json:"time,omitzero"`
	Tool      string     `json:"tool,omitempty"`
	State     *toolState `json:"state,omitempty"`
}

type toolState struct {
	Status   string `json:"status"`
	Input    object `json:"input"`
	Metadata object `json:"metadata,omitempty"`
	Time     times  `json:"time"`
}

func (e *engine) newSession(info sessionInfo) *session {
	info.ID, info.Time.Created = e.id("ses"), now()
	s := &session{Info: info, Messages: []*message{}, Prompts: map[string]int{}, engine: e}
	e.sessions[info.ID] = s
	e.emit("session.created", object{"sessionID": info.ID, "info": info})
	s.save()
	return s
}

func (e *engine) find(id string) *session {
	if s := (&session{engine: e}); e.sessions[id] == nil && json.Unmarshal([]byte(read(filepath.Base(id)+".json")), s) == nil {
		e.sessions[id] = s
	}
	return e.sessions[id]
}

func (s *session) save() {
	if path := kept(s.Info.ID + ".json"); path != "" && os.WriteFile(path+".new", encode(s), 0o600) == nil {
		_ = os.Rename(path+".new", path) // the next engine then finds no session, or an older one
	}
}

func (s *session) emit(kind, key string, value any) {
	s.engine.emit(kind, object{"sessionID": s.Info.ID, key: value})
}

func (s *session) setStatus(status object) {
	if s.engine.busy[s] = status; status["type"] == "idle" {
		delete(s.engine.busy, s)
	}
	s.emit("session.status", "status", status)
}

func (s *session) newMessage(role string) *message {
	m := &message{}
	m.Info.ID, m.Info.SessionID, m.Info.Role, m.Info.Time.Created, m.Info.model = s.engine.id("msg"), s.Info.ID, role, now(), s.Model
	if s.Wrapped {
		m.Info.ID = "msg_000000" + m.Info.ID[len("msg_000000"):]
	}
	s.Messages = append(s.Messages, m)
	s.emit("message.updated", "info", m.Info)
	return m
}

func (s *session) addPart(m *message, p *part) {
	p.ID, p.SessionID, p.MessageID = s.engine.id("prt"), s.Info.ID, m.Info.ID
	m.Parts = append(m.Parts, p)
	s.emit("message.part.updated", "part", p)
}
