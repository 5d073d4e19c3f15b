package main

import (
	"fmt"
	"net/http"
	"sync"
	"time"
)

const heartbeatEvery = 10 * time.Second

// properties has the fields of every event but an ask, which is its own.
type properties struct {
	SessionID string `json:"sessionID,omitempty"`
	// Info is a messageInfo, or the session for session.created.
	Info      any          `json:"info,omitempty"`
	Part      *part        `json:"part,omitempty"`
	Status    status       `json:"status,omitzero"`
	Error     *engineError `json:"error,omitempty"`
	MessageID string       `json:"messageID,omitempty"`
	PartID    string       `json:"partID,omitempty"`
	Delta     string       `json:"delta,omitempty"`
	RequestID string       `json:"requestID,omitempty"`
	Directory string       `json:"directory,omitempty"`
}

// bus sends each event to every open stream, and never waits for one.
type bus struct {
	mu      sync.Mutex
	streams map[*stream]bool
}

type stream struct {
	ready  chan struct{}
	unsent []byte
}

func frame(kind string, properties any) []byte {
	return fmt.Appendf(nil, "data: {\"payload\":{\"type\":%q,\"properties\":%s}}\n\n", kind, encode(properties))
}

func (b *bus) emit(kind string, properties any) {
	next := frame(kind, properties)
	b.mu.Lock()
	defer b.mu.Unlock()
	for s := range b.streams {
		s.unsent = append(s.unsent, next...)
		select {
		case s.ready <- struct{}{}:
		default:
		}
	}
}

func (b *bus) subscribe() *stream {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &stream{ready: make(chan struct{}, 1)}
	b.streams[s] = true
	return s
}

func (b *bus) unsubscribe(s *stream) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.streams, s)
}

func (b *bus) takeUnsent(s *stream) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	frames := s.unsent
	s.unsent = nil
	return frames
}

func (b *bus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := b.subscribe()
	defer b.unsubscribe(s)
	w.Header().Set("Content-Type", "text/event-stream")
	heartbeat := time.Tick(heartbeatEvery)
	frames := frame("server.connected", properties{})
	for {
		// A failed write ends the request's context.
		_, _ = w.Write(frames)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-s.ready:
			frames = b.takeUnsent(s)
		case <-heartbeat:
			frames = frame("server.heartbeat", properties{})
		case <-r.Context().Done():
			return
		}
	}
}
