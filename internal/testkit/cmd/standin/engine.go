package main

import (
	"context"
	"fmt"
	"sync"

	"de-run/internal/testkit"
)

// engine takes prompts, and runs a round for each session that has one to answer.
type engine struct {
	recorder
	product   product
	instances *instances
	asks      *asks
	harmony   harmonyState

	// mu guards busy and all that is in it.
	mu   sync.Mutex
	busy map[string]*busySession
}

// busySession is the engine's hold on a running round.
type busySession struct {
	dir, parentID string
	status        status
	// steering has the user messages that the round has not seen yet.
	steering []*message
	abort    context.CancelFunc
	done     chan struct{}
}

func newEngine(p product) (*engine, error) {
	store, err := openStore(p.database())
	if err != nil {
		return nil, err
	}
	bus := &bus{streams: map[*stream]bool{}}
	return &engine{
		recorder:  recorder{store: store, bus: bus, ids: &idClock{}},
		product:   p,
		instances: newInstances(p),
		asks:      &asks{bus: bus, open: map[string]ask{}},
		busy:      map[string]*busySession{},
	}, nil
}

// prompt stores a prompt and has it answered. A prompt to a busy session steers its round.
// The channel is closed when the round has ended, and is nil if no round runs.
func (e *engine) prompt(in *instance, s session, p prompt) <-chan struct{} {
	if p.hasFault(testkit.DropPrompt) {
		return nil
	}
	agent, found := in.agent(p.Agent)
	if !found {
		e.announceError(s.ID, newError(errorUnknown, fmt.Sprintf("Agent not found: %q.", p.Agent)))
		return nil
	}
	s.Model = sessionModel{ID: p.Model.ModelID, ProviderID: p.Model.ProviderID}
	s.Unreadable = s.Unreadable || p.hasFault(testkit.BreakTranscript)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.store.putSession(s)
	user := e.addMessage(s, messageInfo{Role: roleUser, modelRef: p.Model}, p.Parts...)
	if running := e.busy[s.ID]; running != nil {
		running.steering = append(running.steering, user)
		return running.done
	}
	ctx, abort := context.WithCancel(context.Background())
	running := &busySession{dir: s.Directory, parentID: s.ParentID, status: status{Type: statusBusy}, abort: abort, done: make(chan struct{})}
	e.busy[s.ID] = running
	e.announceStatus(s.ID, running.status)
	r := newRound(e, in, s, agent, p)
	go r.run(ctx)
	return running.done
}

// promptAndWait returns the session's last message.
func (e *engine) promptAndWait(in *instance, s session, p prompt) *message {
	if done := e.prompt(in, s, p); done != nil {
		<-done
	}
	return e.lastMessage(s.ID)
}

func (e *engine) lastMessage(sessionID string) *message {
	if newest := e.store.messages(sessionID, "", 1); len(newest) > 0 {
		return newest[0]
	}
	return &message{}
}

func (e *engine) setStatus(sessionID string, s status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.busy[sessionID].status = s
	e.announceStatus(sessionID, s)
}

func (e *engine) statuses(dir string) map[string]status {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := map[string]status{}
	for id, running := range e.busy {
		if running.dir == dir && running.status.Type != statusIdle {
			all[id] = running.status
		}
	}
	return all
}

// endRound makes the session idle. A prompt that has just come stays unanswered.
func (e *engine) endRound(sessionID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.release(sessionID)
}

// endRoundUnlessSteered reports false, and leaves the session busy, if a prompt has just come.
func (e *engine) endRoundUnlessSteered(sessionID string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.busy[sessionID].steering) > 0 {
		return false
	}
	e.release(sessionID)
	return true
}

// release needs e.mu.
func (e *engine) release(sessionID string) {
	running := e.busy[sessionID]
	delete(e.busy, sessionID)
	e.announceStatus(sessionID, status{Type: statusIdle})
	running.abort()
	close(running.done)
}

// abortWhere returns when the chosen rounds have ended.
func (e *engine) abortWhere(chosen func(sessionID string, running *busySession) bool) {
	var ends []chan struct{}
	e.mu.Lock()
	for id, running := range e.busy {
		if chosen(id, running) {
			running.abort()
			ends = append(ends, running.done)
		}
	}
	e.mu.Unlock()
	for _, done := range ends {
		<-done
	}
}

// abort stops a session and its children.
func (e *engine) abort(sessionID string) {
	e.abortWhere(func(id string, running *busySession) bool { return id == sessionID || running.parentID == sessionID })
}

func (e *engine) dispose(dir string) {
	e.abortWhere(func(_ string, running *busySession) bool { return running.dir == dir })
	e.asks.forget(dir)
	e.instances.unload(dir)
	e.bus.emit("server.instance.disposed", properties{Directory: dir})
}

func (e *engine) disposeAll() {
	for _, dir := range e.instances.dirs() {
		e.dispose(dir)
	}
}
