// Package runner runs one live task. It feeds events to the lifecycle, stores
// each new state, and only then carries out the effects. Slow work runs as a
// job beside the runner, so a command is stored at once.
package runner

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/children"
	"de-run/internal/confine"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/panics"
	"de-run/internal/pool"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/timing"
	"de-run/internal/turns"
	"de-run/internal/workspace"
)

// Services is what all runners share.
type Services struct {
	Home     home.Dir
	Store    *store.Store
	Turns    *turns.Dispenser
	Pacer    *turns.Pacer
	Pool     *pool.Pool
	Drivers  engine.Drivers
	Children *children.Registry
	Sessions *SessionLocks
	Timing   timing.Timing
	Log      *slog.Logger
	// PlanCopy says where a copy that is yet to be made goes, and which ignored files it gets.
	PlanCopy func(space workspace.Space, spec *api.Spec, env api.Env) (_ workspace.Space, warning *api.Message, err error)

	LateCopies LateCopies
	Quotas     Quotas
	Plans      turns.Plans
	Attempts   Attempts
	// sandboxProof comes before the first process of a task that has a sandbox.
	sandboxProof confine.Proof
	// runLogMu keeps two tasks of a run from writing to one place in its log.
	runLogMu sync.Mutex
	// queuedCancelMu lets the cancels of tasks without a slot go to the store one by one. The store takes
	// its waiters in no order, so the cancel of a task at work would otherwise wait among a thousand of them.
	queuedCancelMu sync.Mutex
}

// Space is a task's view of the files.
func (s *Services) Space(taskID string, spec *api.Spec, env api.Env) workspace.Space {
	return workspace.Space{TaskID: taskID, Dir: spec.Dir, Store: s.Home.Task(taskID), Mark: s.Home.UnappliedMark(taskID), Worktree: spec.Worktree, Confinement: spec.SetupConfinement(), Env: env, Timing: s.Timing.Workspace}
}

// Runner owns one task, from when it is accepted or gets a command until it has ended.
// Only the goroutine in Run touches state and the fields below it.
type Runner struct {
	services *Services
	taskID   string
	// live follows the stored status.
	live atomic.Bool

	mu         sync.Mutex
	hasExited  bool
	requests   []Request
	hasRequest chan struct{}

	state task.State
	// env is the environment of whoever started the task, or continued it after it had ended.
	env api.Env
	// askedAt is when a caller last asked for work. A quota that was found spent before then is tried again.
	askedAt time.Time
	// callers await the receipts of the commands in state, by the command's ID.
	callers map[string][]chan<- api.Receipt

	// pendingEffects and pendingSteps wait for the state to be stored.
	pendingEffects []task.Effect
	pendingSteps   []api.Step
	// saveDue is nil while all is stored. Otherwise it fires when storing is next tried.
	saveDue      <-chan time.Time
	lastSaveTook time.Duration
	// saveFailed is set from a write that failed until one that works.
	saveFailed bool
	// cancels has the IDs of the callers' cancels that have been taken. hasUnstoredCancel means that one was confirmed before it was stored.
	cancels           map[string]bool
	hasUnstoredCancel bool
	// storedStatus is the status as of the last effects that were carried out.
	storedStatus api.Status
	// hasActedOnVerdict means that this attempt has told its rivals of the winner and, if it lost, removed its copy.
	hasActedOnVerdict bool

	slot    *turns.Turn
	backOff *turns.Turn
	// handle is the session that waits between two jobs, and session the one whose round runs.
	handle  *sessionHandle
	session engine.Session

	jobEvents chan jobEvent
	hasJob    bool
	stopJob   context.CancelFunc
	tickDue   <-chan time.Time
	lastTick  time.Time
}

// ForNewTask takes a task that is about to be stored, with its first effects and its request for a slot, which a child has yet to make.
func ForNewTask(services *Services, state task.State, effects []task.Effect, env api.Env, slot *turns.Turn) *Runner {
	r := ForEndedTask(services, state)
	r.pendingEffects = effects
	r.env = env
	r.slot = slot
	return r
}

// ForEndedTask takes a stored task that is about to get a command.
func ForEndedTask(services *Services, state task.State) *Runner {
	r := &Runner{
		services:     services,
		taskID:       state.ID,
		hasRequest:   make(chan struct{}, 1),
		state:        state,
		askedAt:      time.Now(),
		callers:      map[string][]chan<- api.Receipt{},
		cancels:      map[string]bool{},
		storedStatus: state.Status(),
		jobEvents:    make(chan jobEvent),
		stopJob:      func() {},
	}
	r.live.Store(state.Stage != task.Ended)
	return r
}

// TaskID names the runner's task.
func (r *Runner) TaskID() string { return r.taskID }

// IsLive reports whether the task, as stored, has yet to end.
func (r *Runner) IsLive() bool { return r.live.Load() }

// Run returns when the task has ended, all is stored and no request waits.
// Once closing is closed it no longer waits for a disk that takes no writes.
func (r *Runner) Run(closing <-chan struct{}) {
	err := panics.CatchIn(func() {
		r.runEffects()
		r.loop(closing)
	})
	for err != nil {
		r.abandon(api.AsFault(err, api.KindCrash, "supervisor.failed"))
		err = panics.CatchIn(func() { r.loop(closing) })
	}
}

func (r *Runner) loop(closing <-chan struct{}) {
	for !r.tryExit(closing) {
		// A request that waits goes first, or the job's next event could start the round that it cancels.
		select {
		case <-r.hasRequest:
			r.handleRequest(r.takeRequest())
			continue
		default:
		}
		select {
		case <-r.hasRequest:
			r.handleRequest(r.takeRequest())
		case event := <-r.jobEvents:
			r.handleJobEvent(event)
		case now := <-r.tickDue:
			r.tick(now)
		case <-r.backOffEnded():
			r.endBackOff()
			r.apply(task.BackOffEnded{})
		case <-r.saveDue:
			r.saveAndRunEffects()
		}
	}
}

func (r *Runner) tryExit(closing <-chan struct{}) bool {
	hasEnded := r.state.Stage == task.Ended
	isDone := hasEnded && r.saveDue == nil
	select {
	case <-closing:
		// With no job under way, a state that cannot be stored is left for the next supervisor to mark.
		isDone = hasEnded || slices.ContainsFunc(r.pendingEffects, task.StartsJob)
	default:
	}
	if !isDone {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hasExited = len(r.requests) == 0
	return r.hasExited
}

func (r *Runner) handleJobEvent(e jobEvent) {
	r.hasJob = !e.isLast
	r.addPendingSteps(e.steps)
	if e.isLast {
		r.handle = e.handle
	}
	r.apply(e.event)
}

func (r *Runner) tick(now time.Time) {
	awake := min(now.Sub(r.lastTick), r.services.Timing.Runner.MaxTick)
	r.resetClock(now)
	r.apply(task.Ticked{By: awake})
}

// resetClock ticks only for a task at work: a run may have a thousand that wait.
func (r *Runner) resetClock(now time.Time) {
	r.lastTick = now
	r.tickDue = nil
	if r.state.IsWorking() {
		r.tickDue = time.After(timing.UntilBeat(now, r.services.Timing.Runner.Tick))
	}
}

// apply takes an event that cannot be refused, so the new state holds even if it cannot be stored yet.
func (r *Runner) apply(event task.Event) {
	var effects []task.Effect
	r.state, effects = task.Apply(r.state, time.Now(), event, r.services.Timing.Task)
	r.pendingEffects = append(r.pendingEffects, effects...)
	r.markSpentQuotas(effects)

	_, roundEnded := event.(task.Finished)
	nextRoundFollows := roundEnded && r.state.Stage == task.Preparing
	if !nextRoundFollows && r.state.Stage != task.Running {
		r.takeHandle().release(r.services.Pool)
	}
	// Stopping needs no record, so a full disk cannot keep a round running.
	if slices.Contains(effects, task.Effect(task.StopJob{})) {
		r.stopJob()
	}
	// UpdatedAt cannot tell whether anything changed: on a coarse clock, two events have the same time.
	_, onlyTimePassed := event.(task.Ticked)
	switch {
	case len(effects) > 0:
		r.saveAndRunEffects()
	case !onlyTimePassed:
		r.saveLater()
	}
}

func (r *Runner) takeHandle() *sessionHandle {
	handle := r.handle
	r.handle = nil
	return handle
}
