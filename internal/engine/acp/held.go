package acp

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// maxIdleSessions bounds what finished tasks cost: some agents have a process for each session.
const maxIdleSessions = 4

// heldSession is a session that an agent has in memory. Its process's mutex guards all but id and dir.
type heldSession struct {
	id, dir  string
	settings settings
	// inbox is the open round's, or nil.
	inbox *queue[event]
	// idleSince is zero from when the session is opened until it is released.
	idleSince time.Time
	// cost is what the session has cost so far, or nil if that is not known.
	cost *float64
	// wasStopped means that its last round was.
	wasStopped bool
	// replayedAt is when the agent last replayed a part of its history. It is zero if it never has.
	replayedAt time.Time
	// mayBeEmpty means that the agent has loaded the session and replayed nothing, and has not answered in it since.
	mayBeEmpty bool
	// closed is made when the agent is told to close the session, and closed when that is over.
	closed chan struct{}
}

func (h *heldSession) tell(e event) {
	if h.inbox != nil {
		e.heardAt = time.Now()
		h.inbox.put(e)
	}
}

// holders knows which process had each session last. What any other has of it in memory is out of date.
type holders struct {
	mu        sync.Mutex
	bySession map[string]*process
}

// take makes p the session's holder, and reports whether it was that already.
func (h *holders) take(id string, p *process) (wasHolder bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bySession == nil {
		h.bySession = map[string]*process{}
	}
	wasHolder = h.bySession[id] == p
	h.bySession[id] = p
	return wasHolder
}

func (h *holders) forgetAllOf(p *process) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.bySession, func(_ string, holder *process) bool { return holder == p })
}

func (p *process) newSession(ctx context.Context, dir string) (*heldSession, error) {
	defer p.ledger.noteOpening()()
	var reply sessionReply
	if err := p.call(ctx, p.timing.SlowCall, "session/new", sessionRequest{Cwd: dir}, &reply); err != nil {
		return nil, p.callFault(err)
	}
	if reply.SessionID == "" {
		return nil, p.callFault(errors.New("its new session has no ID"))
	}
	held := &heldSession{id: reply.SessionID, dir: dir, settings: settingsOf(&reply), cost: new(0.0)}
	if !p.holdNew(held) {
		return nil, api.Fail(api.KindSession, "acp.id_in_use", "session", api.Clip(held.id, 200))
	}
	p.holders.take(held.id, p)
	return held, nil
}

// holdNew refuses the ID of a session that is in use, whose updates could no longer be told from the new one's.
func (p *process) holdNew(held *heldSession) (isHeld bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	namesake := p.held[held.id]
	if namesake != nil && (namesake.idleSince.IsZero() || namesake.closed != nil) {
		return false
	}
	p.held[held.id] = held
	p.creators[held.id] = ""
	return true
}

func (p *process) noteCreator(held *heldSession, taskID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.creators[held.id] = taskID
}

// hasReusedID reports whether the agent has given the ID of a task's session to a newer one, as an agent does that numbers its sessions from 1.
func (p *process) hasReusedID(spec engine.SessionSpec) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	creator, wasCreatedHere := p.creators[spec.ID]
	// With --session, a task goes on with the session of another.
	isBorrowed := spec.ID == spec.Task.Session && creator != ""
	return wasCreatedHere && creator != spec.TaskID && !isBorrowed
}

func (p *process) hold(held *heldSession) *heldSession {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[held.id] = held
	return held
}

// findSession has the agent read the session from its store, unless it has it in memory as it stands.
func (p *process) findSession(ctx context.Context, spec engine.SessionSpec, dir string) (*heldSession, error) {
	id := spec.ID
	if p.hasReusedID(spec) {
		return nil, api.Fail(api.KindSession, "acp.id_reused", "session", api.Clip(id, 200))
	}
	held, isOpen := p.claim(id)
	if held != nil && held.dir != dir {
		p.markIdle(held)
		return nil, api.Fail(api.KindSession, "engine.session_elsewhere", "session", id, "found", held.dir, "dir", dir)
	}
	isCurrent := p.holders.take(id, p)
	if isOpen && isCurrent {
		return held, nil
	}
	if held != nil {
		<-p.closeSession(held)
	}
	return p.restoreSession(ctx, spec, dir)
}

// claim keeps the session, if the agent has it, from being closed for being idle.
func (p *process) claim(id string) (held *heldSession, isOpen bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held = p.held[id]
	if held == nil {
		return nil, false
	}
	held.idleSince = time.Time{}
	return held, held.closed == nil
}

func (p *process) canClose() bool { return p.hello.AgentCapabilities.SessionCapabilities.Close != nil }

// closeSession does not block. The channel is closed once the agent has replied, or has had its time.
func (p *process) closeSession(held *heldSession) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closeLocked(held)
}

func (p *process) closeLocked(held *heldSession) <-chan struct{} {
	if held.closed != nil {
		return held.closed
	}
	held.closed = make(chan struct{})
	go func() {
		defer close(held.closed)
		if p.canClose() {
			// A session that stays open only costs memory, and no stop relies on this reply.
			_ = p.call(context.Background(), p.timing.Call, "session/close", sessionRef{SessionID: held.id}, nil)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.held, held.id)
	}()
	return held.closed
}

// mayFreeSessions is false where a closed session could not go on, or would not be freed.
func (p *process) mayFreeSessions() bool { return p.canClose() && p.canRestore() }

// markIdle also closes the sessions that have been idle longest, if there are too many.
func (p *process) markIdle(held *heldSession) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held.idleSince = time.Now()
	held.inbox = nil
	idle := slices.DeleteFunc(slices.Collect(maps.Values(p.held)), func(h *heldSession) bool { return h.idleSince.IsZero() || h.closed != nil })
	if !p.mayFreeSessions() || len(idle) <= maxIdleSessions {
		return
	}
	slices.SortFunc(idle, func(a, b *heldSession) int { return b.idleSince.Compare(a.idleSince) })
	for _, oldest := range idle[maxIdleSessions:] {
		p.closeLocked(oldest)
	}
}

// closeSessionsIn returns when the agent has let go of the directory.
func (p *process) closeSessionsIn(dir string) {
	var closings []<-chan struct{}
	p.mu.Lock()
	for _, held := range p.held {
		if held.dir == dir && p.mayFreeSessions() {
			closings = append(closings, p.closeLocked(held))
		}
	}
	p.mu.Unlock()
	for _, closed := range closings {
		<-closed
	}
}

// beginRound sends the session's news to the inbox from now on, and returns what the session has cost so far.
func (p *process) beginRound(held *heldSession, inbox *queue[event]) (cost *float64, wasStopped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held.inbox = inbox
	return held.cost, held.wasStopped
}

func (p *process) endRound(held *heldSession, cost *float64, wasStopped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held.cost = cost
	held.wasStopped = wasStopped
}

// sessionsHarmedBy has the sessions of whose answer a damaged line may have been a part: all, unless it is one message that names its own.
// The caller holds the mutex.
func (p *process) sessionsHarmedBy(line []byte) []*heldSession {
	all := slices.Collect(maps.Values(p.held))
	named := slices.DeleteFunc(slices.Clone(all), func(h *heldSession) bool { return !bytes.Contains(line, []byte(`"`+h.id+`"`)) })
	if len(named) > 0 && bytes.Count(line, messageMark) == 1 {
		return named
	}
	return all
}

// hasOtherRounds reports whether ending the agent would cost another task its work.
func (p *process) hasOtherRounds(own *heldSession) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range p.held {
		if held != own && held.inbox != nil {
			return true
		}
	}
	return false
}
