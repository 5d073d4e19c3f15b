package opencode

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
	maxEvent = 1 << 30

	eventConnected = "server.connected"
	eventDisposed  = "server.instance.disposed"
)

// stream hands each event of the engine's one stream to whoever watches its session.
type stream struct {
	mu       sync.Mutex
	watchers map[string]*inbox
	// up is closed while the stream is connected.
	up chan struct{}

	shellCalls shellCalls
	// cliFinder is nil unless the engine works on a HarmonyOS project.
	cliFinder *cliFinder
	toolCalls toolCalls
}

// inbox never blocks the stream, so a slow round delays no other.
type inbox struct {
	ready chan struct{}

	mu     sync.Mutex
	events []*event
}

func newInbox() *inbox { return &inbox{ready: make(chan struct{}, 1)} }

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

// watch sends the inbox the events of a directory, or of a session and the children that it gets.
func (s *stream) watch(key string, in *inbox) {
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
	in := s.watchers[e.session()]
	if in == nil {
		return
	}
	if e.Properties.Part.Tool == toolShell {
		s.shellCalls.note(in, &e.Properties.Part)
		s.cliFinder.watch(&e.Properties.Part)
	}
	if e.Properties.Part.Type == partTool {
		s.toolCalls.note(in, &e.Properties.Part, time.Time{})
	}
	in.put(e)
}

// mayMissNeighbours reports whether the stream is down while another round is open.
func (s *stream) mayMissNeighbours(round *inbox) bool {
	select {
	case <-s.connected():
		return false
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.watchers {
		if in != round {
			return true
		}
	}
	return false
}

// followStream keeps the stream connected for the engine's life, and stops an engine that stays unreachable.
func (s *server) followStream() {
	var unreachableFor time.Duration
	for s.ctx.Err() == nil {
		began := time.Now()
		connected := s.readStream()
		pause := s.timing.SlowReconnect
		// Each connection makes every round catch up, so a stream that ends at once is not chased.
		if connected && time.Since(began) >= s.timing.BriefStream {
			pause = s.timing.Reconnect
		}
		if connected || s.isHealthy() {
			unreachableFor = 0
		} else {
			// The cap keeps the computer's sleep out of the sum.
			unreachableFor += min(time.Since(began), 2*s.timing.Connect) + pause
		}
		if unreachableFor >= s.timing.Unreachable {
			s.unreachable.Store(true)
			s.child.Stop()
			return
		}
		time.Sleep(pause)
	}
}

func (s *server) isHealthy() bool {
	_, err := s.health(s.timing.Connect)
	return err == nil
}

// readStream returns when the stream ends or falls silent, and reports whether it had connected.
func (s *server) readStream() (connected bool) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	watchdog := time.AfterFunc(s.timing.Connect, cancel)
	defer watchdog.Stop()
	resp, err := s.send(ctx, http.MethodGet, "/global/event", "", nil)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	for frame, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			break
		}
		watchdog.Reset(s.timing.Silence)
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
