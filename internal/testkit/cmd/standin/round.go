package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"de-run/internal/testkit"
)

const (
	maxRetries = 5
	// The real engine's first wait is 2 s.
	firstRetryAfter = 100 * time.Millisecond
)

// round answers one prompt: it calls the model and runs its tools until the model is done. One goroutine owns it.
type round struct {
	engine   *engine
	instance *instance
	session  session
	agent    agent
	prompt   prompt
	rules    ruleset

	model   model
	tools   []tool
	history history
}

// newRound must be called before another prompt can be stored in the session, or the round would see that one twice.
func newRound(e *engine, in *instance, s session, a agent, p prompt) *round {
	r := &round{engine: e, instance: in, session: s, agent: a, prompt: p, rules: slices.Concat(a.Permission, s.Permission)}
	r.history.add(e.store.allMessages(s.ID)...)
	return r
}

// next is what follows one call of the model.
type next int

const (
	nextCall next = iota
	nextCompaction
	nextEnd
	// nextAbandon ends the round even if a newer prompt is waiting.
	nextAbandon
)

func (r *round) run(ctx context.Context) {
	id := r.session.ID
	if !r.prepare(ctx) {
		r.engine.endRound(id)
		return
	}
	for {
		r.history.add(r.engine.beginStep(id)...)
		next := r.callModelAndTools(ctx)
		if next == nextCompaction {
			next = r.compact(ctx)
		}
		if next == nextCall {
			continue
		}
		r.playEndFaults(ctx)
		if next == nextAbandon {
			r.engine.endRound(id)
			return
		}
		if r.engine.endRoundUnlessSteered(id) {
			return
		}
	}
}

// prepare reports whether the model is to be called at all.
func (r *round) prepare(ctx context.Context) bool {
	// An older engine takes a prompt for answered when its ID sorts before the last reply's.
	if r.session.IDsWrapped || r.prompt.hasFault(testkit.NeverReply) {
		return false
	}
	ref := r.prompt.Model
	model, found := r.instance.model(ref)
	if !found {
		r.engine.announceError(r.session.ID, newError(errorUnknown, fmt.Sprintf("Model not found: %s/%s.", ref.ProviderID, ref.ModelID)))
		return false
	}
	r.model = model
	r.makeSnapshotFolder()
	r.tools = r.offeredTools(ctx)
	return true
}

func (r *round) playEndFaults(ctx context.Context) {
	if r.prompt.hasFault(testkit.WrapIDs) {
		r.session.IDsWrapped = true
		r.engine.store.putSession(r.session)
	}
	if r.prompt.hasFault(testkit.StayBusy) {
		<-ctx.Done()
	}
}

func (r *round) addMessage(info messageInfo, parts ...part) *message {
	info.modelRef = r.model.modelRef
	m := r.engine.addMessage(r.session, info, parts...)
	r.history.add(m)
	return m
}

func (r *round) callModelAndTools(ctx context.Context) next {
	chat := r.history.chat("You are a coding agent.\n" + r.agent.Prompt + r.instance.instructions() + "\n" + r.prompt.System)
	reply := r.addMessage(messageInfo{Role: roleAssistant, ParentID: r.history.newestUserID()})
	got, failure := r.callModel(ctx, reply, chat, r.tools)
	if failure != nil && failure.Name == errorOverflow && r.instance.config.compactsByItself() {
		r.engine.announceError(r.session.ID, failure)
		r.engine.completeMessage(reply)
		return nextCompaction
	}
	if failure != nil {
		return r.fail(reply, failure)
	}
	rejected := r.runCalls(ctx, reply, got.calls)
	if ctx.Err() != nil {
		return r.fail(reply, newError(errorAborted, "Aborted"))
	}
	reply.Info.Finish = got.finish
	reply.Info.Tokens = got.tokens
	reply.Info.Cost = r.model.costOf(got.tokens)
	if got.finish == finishFiltered {
		return r.fail(reply, newError("ContentFilterError", "The response was blocked by the provider's content filter"))
	}
	r.engine.completeMessage(reply)
	switch {
	case rejected:
		return nextAbandon
	// The real engine compacts even after a final answer.
	case r.model.isFullAt(got.tokens.Total) && r.instance.config.compactsByItself():
		return nextCompaction
	case len(got.calls) > 0:
		return nextCall
	}
	return nextEnd
}

// callModel streams the model's text into reply, and tries again after an error that may pass.
func (r *round) callModel(ctx context.Context, reply *message, chat []chatMessage, tools []tool) (completion, *engineError) {
	for attempt := 1; ; attempt++ {
		var text *part
		got, err := r.model.complete(ctx, chat, tools, func(delta string) {
			if text == nil {
				text = r.engine.addPart(reply, part{Type: partText, Time: times{Start: now()}})
			}
			r.engine.announceDelta(text, delta)
		})
		// The text of a call that broke stays empty for good.
		if text != nil && (err == nil || ctx.Err() != nil) {
			text.Text = got.text
			text.Time.End = now()
			r.engine.savePart(text)
		}
		if ctx.Err() != nil {
			return got, newError(errorAborted, "Aborted")
		}
		if err == nil {
			return got, nil
		}
		failure, fromProvider := errors.AsType[*engineError](err)
		if !fromProvider {
			failure = &engineError{Name: errorAPI, Data: errorData{Message: err.Error(), IsRetryable: true}}
		}
		if !failure.Data.IsRetryable || attempt > maxRetries {
			return got, failure
		}
		r.waitToRetry(ctx, attempt, failure, got.retryAfter)
	}
}

func (r *round) waitToRetry(ctx context.Context, attempt int, failure *engineError, wait time.Duration) {
	if wait == 0 {
		wait = firstRetryAfter << (attempt - 1)
	}
	r.engine.setStatus(r.session.ID, status{Type: statusRetry, Attempt: attempt, Message: failure.Data.Message, Next: now() + wait.Milliseconds()})
	select {
	case <-time.After(wait):
		r.engine.setStatus(r.session.ID, status{Type: statusBusy})
	case <-ctx.Done():
	}
}

// fail keeps the real order: a first idle comes before the last update of the message.
func (r *round) fail(reply *message, failure *engineError) next {
	r.engine.announceError(r.session.ID, failure)
	r.engine.setStatus(r.session.ID, status{Type: statusIdle})
	reply.Info.Error = failure
	r.engine.completeMessage(reply)
	return nextAbandon
}

// compact has the model sum the session up. Later calls see nothing from before the summary.
func (r *round) compact(ctx context.Context) next {
	compaction := r.addMessage(messageInfo{Role: roleUser}, part{Type: partCompaction})
	chat := r.history.chat("Summarise this session.")
	summary := r.addMessage(messageInfo{Role: roleAssistant, Summary: true})
	got, failure := r.callModel(ctx, summary, chat, nil)
	if failure != nil {
		return r.fail(summary, failure)
	}
	summary.Info.Finish = got.finish
	summary.Info.Tokens = got.tokens
	summary.Info.Cost = r.model.costOf(got.tokens)
	r.engine.completeMessage(summary)
	r.history = history{summary}
	r.engine.keepSteering(compaction)
	r.addMessage(messageInfo{Role: roleUser}, part{Type: partText, Text: "Continue if you have next steps.", Synthetic: true})
	return nextCall
}
