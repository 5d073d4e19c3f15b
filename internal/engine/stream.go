package engine

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"
)

const (
	// The engine sends a heartbeat every 10 s.
	silenceLimit     = 15 * time.Second
	connectLimit     = 5 * time.Second
	unreachableLimit = 30 * time.Second
	maxEvent         = 1 << 30

	eventConnected = "server.connected"
	eventDisposed  = "server.instance.disposed"
)

// stream hands each event of the engine's one stream to whoever watches its session.
type stream struct {
	mu       sync.Mutex
	watchers map[string]*inbox
	// up is closed while the stream is connected.
	up chan struct{}
}

// inbox never blocks the stream, so a slow round delays no other.
type inbox struct {
	ready chan struct{}

	mu     sync.Mutex
	events []*event
}

func (in *inbox) put(e *event) {
	in.mu.Lock()
	in.events = append(in.events, e)
	in.mu.Unlock()
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) take() []*event {
	in.mu.Lock()
	defer in.mu.Unlock()
	events := in.events
	in.events = nil
	return events
}

// watch follows a session with the children that it gets, or a directory.
func (s *stream) watch(key string) *inbox {
	in := &inbox{ready: make(chan struct{}, 1)}
	s.include(key, in)
	return in
}

func (s *stream) include(key string, in *inbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers == nil {
		s.watchers = map[string]*inbox{}
	}
	s.watchers[key] = in
}

func (s *stream) unwatch(in *inbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.watchers, func(_ string, other *inbox) bool { return other == in })
}

func (s *stream) connected() chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.up == nil {
		s.up = make(chan struct{})
	}
	return s.up
}

func (s *stream) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.up = nil
}

func (s *stream) deliver(e *event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Type == eventConnected {
		for _, in := range s.watchers {
			in.put(e)
		}
		return
	}
	if parent := s.watchers[e.Properties.Info.ParentID]; parent != nil && e.Type == "session.created" {
		s.watchers[e.Properties.Info.ID] = parent
	}
	if in := s.watchers[e.session()]; in != nil {
		in.put(e)
	}
}

// follow keeps the stream connected for the engine's life, and stops an engine that stays unreachable.
func (s *Server) follow() {
	for down := time.Duration(0); s.life.Err() == nil; {
		began, pause := time.Now(), 20*time.Millisecond
		if s.readStream() {
			// Each connection makes every round catch up, so a stream that ends at once is not chased.
			if down = 0; time.Since(began) < time.Second {
				pause = 250 * time.Millisecond
			}
		} else if _, err := s.health(connectLimit); err == nil {
			down, pause = 0, 250*time.Millisecond
		} else {
			// The cap keeps the machine's sleep out of the sum.
			pause = 250 * time.Millisecond
			down += min(time.Since(began), 2*connectLimit) + pause
		}
		if down >= unreachableLimit {
			s.unreachable.Store(true)
			s.Stop()
			return
		}
		time.Sleep(pause)
	}
}

// readStream returns when the stream ends or falls silent, and reports whether it had connected.
func (s *Server) readStream() (connected bool) {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	watchdog := time.AfterFunc(connectLimit, cancel)
	defer watchdog.Stop()
	resp, err := s.open(ctx, http.MethodGet, "/global/event", "", nil)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	for frame, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			break
		}
		watchdog.Reset(silenceLimit)
		// Half of all bytes repeat other events under this type, which stands near the start.
		if strings.Contains(frame.Data[:min(len(frame.Data), 512)], `"payload":{"type":"sync"`) {
			continue
		}
		var envelope struct{ Payload event }
		if decode([]byte(frame.Data), &envelope) != nil {
			continue
		}
		s.stream.deliver(&envelope.Payload)
		if !connected {
			connected = true
			close(s.stream.connected())
		}
	}
	if connected {
		s.stream.disconnect()
	}
	return connected
}
