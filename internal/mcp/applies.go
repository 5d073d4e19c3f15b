package mcp

import (
	"context"
	"fmt"
	"sync"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

// runningApplies lets an apply outlast the call that began it, since its checks may take longer than a harness waits.
//
// No outcome is kept here, where it could go stale. A call that comes after the end runs the apply
// again, which finds its progress file, runs no check twice, and looks at the caller's files anew.
type runningApplies struct {
	ctx      context.Context
	cancel   context.CancelFunc
	caller   app.Caller
	messages *view.Messages

	all       sync.WaitGroup
	mu        sync.Mutex
	byOptions map[string]*runningApply
}

// runningApply has its report or its error once done is closed.
type runningApply struct {
	done   chan struct{}
	report *api.ApplyReport
	err    error
}

func newRunningApplies(ctx context.Context, caller app.Caller, messages *view.Messages) *runningApplies {
	ctx, cancel := context.WithCancel(ctx)
	return &runningApplies{ctx: ctx, cancel: cancel, caller: caller, messages: messages, byOptions: map[string]*runningApply{}}
}

func (r *runningApplies) startOrJoin(options app.ApplyOptions) *runningApply {
	key := fmt.Sprintf("%q %v %q %v %v", options.Refs, options.Check != nil, api.Value(options.Check), options.Markers, options.Force)
	r.mu.Lock()
	defer r.mu.Unlock()
	if running := r.byOptions[key]; running != nil {
		return running
	}
	running := &runningApply{done: make(chan struct{})}
	r.byOptions[key] = running
	r.all.Go(func() {
		running.report, running.err = r.apply(options)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.byOptions, key)
		close(running.done)
	})
	return running
}

func (r *runningApplies) apply(options app.ApplyOptions) (*api.ApplyReport, error) {
	a, err := app.New(r.caller, r.messages)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return a.Apply(r.ctx, options)
}

// stop ends the checks, and waits for any merge that has begun to write. The same call to a later server goes on from there.
func (r *runningApplies) stop() {
	r.cancel()
	r.all.Wait()
}
