package acp

import (
	"context"
	"errors"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
)

func (p *process) canRestore() bool {
	abilities := &p.hello.AgentCapabilities
	return abilities.LoadSession || abilities.SessionCapabilities.Resume != nil
}

// restoreSession prefers to resume, since loading also replays the whole history.
func (p *process) restoreSession(ctx context.Context, spec engine.SessionSpec, dir string) (*heldSession, error) {
	if !p.canRestore() {
		return nil, api.Fail(api.KindSession, "acp.cannot_restore", "session", spec.ID)
	}
	replays := p.hello.AgentCapabilities.SessionCapabilities.Resume == nil
	method := "session/resume"
	if replays {
		method = "session/load"
	}
	defer p.ledger.noteOpening()()
	// The session is held before the call, so that its replay is heard.
	held := p.hold(&heldSession{id: spec.ID, dir: dir})
	var reply sessionReply
	err := p.call(ctx, p.timing.SlowCall, method, sessionRequest{SessionID: spec.ID, Cwd: dir}, &reply)
	if err == nil && replays {
		err = p.awaitReplaysEnd(ctx, held)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		delete(p.held, held.id)
		return nil, p.restoreFault(held, err)
	}
	held.settings = settingsOf(&reply)
	held.mayBeEmpty = replays && held.replayedAt.IsZero() && !spec.IsUnused
	return held, nil
}

func (p *process) restoreFault(held *heldSession, err error) error {
	if refusal, isRefused := errors.AsType[*rpcError](err); isRefused && refusal.Code != codeAuthRequired {
		return api.Fail(api.KindSession, "acp.not_restored", "session", api.Clip(held.id, 200), "dir", held.dir, "cause", p.causeOf(err))
	}
	return p.callFault(err)
}

// awaitReplaysEnd is for after the reply to a load. An agent may go on replaying then, and an old answer must not pass for the next.
func (p *process) awaitReplaysEnd(ctx context.Context, held *heldSession) error {
	repliedAt := time.Now()
	for {
		p.mu.Lock()
		replayedAt := held.replayedAt
		p.mu.Unlock()
		var quietUntil time.Time
		switch {
		case replayedAt.IsZero():
			quietUntil = repliedAt.Add(p.timing.CallLag)
		case replayedAt.After(repliedAt):
			quietUntil = replayedAt.Add(p.timing.CallLag)
		default:
			quietUntil = repliedAt.Add(p.timing.EventLag)
		}
		if !time.Now().Before(quietUntil) {
			return nil
		}
		if time.Since(repliedAt) > p.timing.SlowCall {
			return errors.New("it does not end its replay of the session")
		}
		select {
		case <-time.After(time.Until(quietUntil)):
		case <-p.conn.closed:
			return errEnded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// noteReplay takes an update. Only one that no round is open for can be history.
func (h *heldSession) noteReplay(u *update) {
	isHistory := u.isOutput() || u.SessionUpdate == updateUserText || u.SessionUpdate == updateCall
	if isHistory && h.inbox == nil {
		h.replayedAt = time.Now()
	}
}

// takeMayBeEmpty is true only once, since one warning is enough.
func (p *process) takeMayBeEmpty(held *heldSession) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	mayBeEmpty := held.mayBeEmpty
	held.mayBeEmpty = false
	return mayBeEmpty
}
