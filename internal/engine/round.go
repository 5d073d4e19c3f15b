package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

const (
	publishEvery = 100 * time.Millisecond
	// These limits count polls, so that the machine's sleep does not use them up.
	idlePolls, startPolls = 6, 12
	// An error before our message is stored may still be followed by the message.
	errorGrace = 500 * time.Millisecond
)

// Observer hears of a round as it goes. Steps come with task.Progressed.
type Observer func(task.Event, []api.Step)

// Round is one prompt, followed until its session tree is provably idle.
type Round struct {
	reader
	inbox   *inbox
	observe Observer

	// failure is the first session.error that no later reply has overtaken.
	failure  json.RawMessage
	failedAt time.Time
	retry    *task.Retry
	asks     map[string]ask
	// ran is set once the session has been busy with our message.
	ran bool
	// moved and seemsOver are what the latest events call for.
	moved, seemsOver bool
	// Polls in a row that found the tree idle, or that followed no event.
	idle, quiet int
	idleSince   time.Time
	stopping    bool
}

// NewRound starts to listen. Run must follow.
func (s *Session) NewRound(observe Observer) *Round {
	return &Round{
		reader: s.newReader(time.Now().UnixMilli()), inbox: s.server.stream.watch(s.ID),
		observe: observe, asks: map[string]ask{},
	}
}

// Run submits the prompt and returns when the round has ended, or has been
// stopped because ctx is done. An error means that its work may still go on.
func (r *Round) Run(ctx context.Context, texts []string) (task.Report, error) {
	defer r.server.stream.unwatch(r.inbox)
	fault, err := r.submit(texts), error(nil)
	if fault == nil {
		fault, err = r.follow(ctx)
	}
	if r.server.Gone() && (err != nil || fault != nil) {
		// The guard has ended the engine's tools, or says why it could not.
		if _, err = r.server.Wait(); err != nil {
			err = api.Fail(api.KindCrash, "engine.unswept", "cause", err)
		}
		fault = r.server.death()
		r.absorb()
	}
	report := r.publish()
	if fault != nil {
		report.Fault, report.Complete = fault, false
	}
	return report, err
}

// submit returns a fault only when the prompt was certainly not taken. After a lost reply, the transcript tells.
func (r *Round) submit(texts []string) *api.Fault {
	type textPart struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	request := struct {
		Model modelRef   `json:"model"`
		Agent string     `json:"agent,omitempty"`
		Parts []textPart `json:"parts"`
	}{Model: refOf(r.Seat.Model), Agent: r.agent}
	for _, text := range texts {
		request.Parts = append(request.Parts, textPart{partText, text})
	}
	err := r.server.post(context.Background(), r.route("/prompt_async"), r.place.Dir, request, nil)
	if reply, ok := errors.AsType[*refusal](err); ok && reply.status < 500 {
		return api.Fail(api.KindEngine, "engine.call", "cause", err, "log", r.server.Log)
	}
	return nil
}

func (r *Round) follow(ctx context.Context) (*api.Fault, error) {
	poll := time.NewTicker(r.server.timing.Poll)
	defer poll.Stop()
	var publish, recheck <-chan time.Time
	for {
		select {
		case <-r.inbox.ready:
			if r.absorb() {
				r.resync(ctx, r.catchUp)
			}
		case <-publish:
			publish = nil
			r.publish()
		case <-recheck:
			recheck, r.seemsOver = nil, true
		case <-poll.C:
			r.idle, r.quiet = r.idle+1, r.quiet+1
			// While events flow there is nothing to learn by asking.
			r.seemsOver = r.quiet > 1
			if r.quiet%idlePolls == 0 {
				r.resync(ctx, r.glance)
			}
		case <-ctx.Done():
			return nil, r.stop()
		case <-r.server.Done():
			return r.server.death(), nil
		}
		if r.seemsOver {
			r.seemsOver = false
			if over, fault, err := r.conclude(ctx); over {
				return fault, err
			}
			if r.failure != nil && len(r.root().messages) == 0 {
				recheck = time.After(errorGrace)
			}
		}
		if r.moved && publish == nil {
			publish = time.After(publishEvery)
		}
	}
}

// catchUp also forgets a failure that a later reply has overtaken, as that reply's event would.
func (r *Round) catchUp(ctx context.Context) error {
	before := r.root().lastReply()
	err := r.reader.catchUp(ctx)
	if before != "" && r.root().lastReply() != before {
		r.failure = nil
	}
	return err
}

// glance reads only each session's newest message, and catches up if that is news. The ones before it may be megabytes.
func (r *Round) glance(ctx context.Context) error {
	for _, th := range r.threads {
		newest, _, err := r.page(ctx, th.id, 1, "")
		if err != nil || len(newest) == 0 || newest[0].Info.ID != th.last().ID {
			return r.catchUp(ctx)
		}
		r.putStored(th, &newest[0])
	}
	return nil
}

// resync makes up for events that may have been lost. What fails here is tried again at a later poll.
func (r *Round) resync(ctx context.Context, read func(context.Context) error) {
	items, last := len(r.items), r.root().last().ID
	if r.findChildren(ctx) == nil && read(ctx) == nil {
		r.moved = r.moved || len(r.changed) > 0 || len(r.items) != items || r.root().last().ID != last
		r.findAsks(ctx)
	}
	for _, th := range r.threads {
		r.server.stream.include(th.id, r.inbox)
	}
	r.seemsOver = true
}

// treeIdle takes the engine's list of busy sessions. When the answer is yes, it was so before any later read.
func (r *Round) treeIdle(busy map[string]status) bool {
	idle := true
	for _, th := range r.threads {
		now, running := busy[th.id]
		if !running {
			now = status{Type: statusIdle}
		}
		r.setStatus(th, now)
		idle = idle && !running
	}
	return idle
}

// conclude decides from the engine's own record whether the round is over.
func (r *Round) conclude(ctx context.Context) (over bool, fault *api.Fault, err error) {
	root, threads := r.root(), len(r.threads)
	// The session looks idle just after a prompt, too.
	begun := root.replied()
	busy, err := r.busy(ctx)
	if err != nil {
		return false, nil, nil
	}
	if !r.treeIdle(busy) {
		if r.idle = 0; r.quiet > idlePolls && r.staleBusy() {
			return true, nil, r.stop()
		}
		return false, nil, nil
	}
	if err := r.catchUp(ctx); err != nil {
		if fault, unreadable := errors.AsType[*api.Fault](err); unreadable {
			return true, fault, r.stop()
		}
		return false, nil, nil
	}
	last := root.last()
	switch {
	case len(root.messages) == 0 && r.failure != nil:
		return time.Since(r.failedAt) >= errorGrace, nil, nil
	case len(root.messages) == 0:
		// The engine may yet take the prompt up, and no abort can prevent that.
		return r.idle > startPolls, nil, api.Fail(api.KindEngine, "engine.not_taken", "log", r.server.Log)
	case root.replied() != begun || len(r.threads) != threads:
		return r.conclude(ctx)
	case r.report().Complete:
		return true, nil, nil
	case r.failure != nil || len(last.Error) > 0:
		// An error's first idle comes too early for the next prompt; an abort's reply does not.
		return true, nil, r.stop()
	case last.Time.Completed != 0 && !r.awaitsChild():
		return true, nil, nil
	case (r.ran || r.idle > idlePolls) && !begun && r.wrapped(ctx):
		return true, api.Fail(api.KindSession, "engine.session_stuck", "session", r.ID), r.stop()
	case r.idle > idlePolls:
		return true, nil, r.stop()
	}
	return false, nil, nil
}

// staleBusy reports whether nothing but its status speaks against the round's end. The engine can stay busy for good.
func (r *Round) staleBusy() bool {
	working := func(child *thread) bool { return child.status.Type != statusIdle }
	return r.root().last().endsTurn() && !r.awaitsChild() && !slices.ContainsFunc(r.threads[1:], working)
}

// wrapped reports whether an earlier reply's ID sorts after our prompt's. Older
// engines compare IDs, whose clock wraps, and take such a prompt for answered.
func (r *Round) wrapped(ctx context.Context) bool {
	// Prompts that were ignored before ours stand between the two.
	recent, _, _ := r.page(ctx, r.ID, 20, "") // asked again at the next poll
	return slices.ContainsFunc(recent, func(m storedMessage) bool { return m.Info.Role == roleAssistant && m.Info.ID > r.root().last().ID })
}

func (r *Round) publish() task.Report {
	report := r.summary(r.failure)
	report.Retry, r.moved = r.retry, false
	if !r.idleSince.IsZero() && r.idle > 0 {
		report.IdleSince = api.Seconds(r.idleSince)
	}
	r.observe(task.Progressed{Report: report}, r.takeSteps())
	return report
}
