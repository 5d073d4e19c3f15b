package opencode

import (
	"slices"
	"time"

	"de-run/internal/proc"
)

// The engine does not say which call has started a process. So each of its workers gets the
// calls that ran when it started, and that list is narrowed by what else is known. This has no I/O.

// ownedWorker is a worker, and the calls of which one has started it.
type ownedWorker struct {
	proc.Worker
	owners []*toolCall
}

// ownership remembers, from one look at the workers to the next, what has been worked out.
type ownership struct {
	// callLag is how long before its call's known start a worker may have started, and how long after its end a helper.
	callLag time.Duration
	// ruledOut has, for a worker that was settled by elimination, the calls that gave way. What showed that may have ended since.
	ruledOut map[int][]string
	// busyAt has the last look at which a call had a worker that was surely its own, and lookedAt is the current look.
	busyAt   map[string]time.Time
	lookedAt time.Time
}

func newOwnership(callLag time.Duration) *ownership {
	return &ownership{callLag: callLag, ruledOut: map[int][]string{}, busyAt: map[string]time.Time{}}
}

// assign takes the workers that were listed just after lookedAt, oldest first, with the engine's own helpers left out.
func (o *ownership) assign(workers []proc.Worker, calls []*toolCall, lookedAt time.Time) []ownedWorker {
	o.lookedAt = lookedAt
	all := make([]ownedWorker, len(workers))
	for i, worker := range workers {
		w := &all[i]
		w.Worker = worker
		for _, call := range calls {
			if o.mayHaveStarted(call, worker) && !slices.Contains(o.ruledOut[w.PID], call.id) {
				w.owners = append(w.owners, call)
			}
		}
		w.owners = narrow(w.owners, w.isShellOf)
		w.owners = narrow(w.owners, w.worksIn)
		o.noteSoleOwner(w)
	}
	for i := range all {
		o.giveToWaitingCalls(&all[i], all, calls)
	}
	return all
}

// mayHaveStarted goes by time alone, and by the kind of process that a shell is.
func (o *ownership) mayHaveStarted(call *toolCall, w proc.Worker) bool {
	isOlder := !w.StartedSince(call.beganAt.Add(-o.callLag)) || !w.StartedSince(call.notBefore)
	switch {
	case isOlder:
		return false
	case call.class == shellTool:
		// The engine gives a shell a session of its own, and has it as a child only while its call runs.
		return call.isOpen() && (w.Detached || !proc.HasSessions)
	case call.isOpen():
		return true
	case call.class == helperTool, call.class == engineSetUp && programName(w.Name) == "git":
		// The engine starts these in the background.
		return !w.StartedAt.After(call.endedAt.Add(o.callLag))
	}
	return !w.StartedAt.After(call.endedAt)
}

// narrow keeps the calls that fit, unless none does.
func narrow(calls []*toolCall, fits func(*toolCall) bool) []*toolCall {
	if !slices.ContainsFunc(calls, fits) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), func(call *toolCall) bool { return !fits(call) })
}

func (w *ownedWorker) isShellOf(call *toolCall) bool {
	return call.class == shellTool && mayRun(w.Argv, call.command)
}

// worksIn is also true above the call's directory, where a tool may find the project's root.
func (w *ownedWorker) worksIn(call *toolCall) bool {
	return w.Dir != "" && (isInside(w.Dir, call.dir) || isInside(call.dir, w.Dir))
}

// giveToWaitingCalls settles a worker by elimination. A call that has ended, or has its worker, gives way to
// the running native calls that have none, provided that no more workers than there are such calls are in question.
func (o *ownership) giveToWaitingCalls(w *ownedWorker, all []ownedWorker, calls []*toolCall) {
	waiting := o.waitingOwners(w)
	if len(waiting) == 0 || len(waiting) == len(w.owners) {
		return
	}
	inQuestion := 0
	for i := range all {
		if slices.Equal(o.waitingOwners(&all[i]), waiting) {
			inQuestion++
		}
	}
	hasRunningRival := slices.ContainsFunc(w.owners, func(call *toolCall) bool { return call.isOpen() && !slices.Contains(waiting, call) })
	mayHaveNoWorker := func(call *toolCall) bool {
		// A running rival may have started a second worker, beside a tool that starts none.
		return call.class != nativeTool || hasRunningRival && !o.runsProgram(call.tool, calls)
	}
	if inQuestion > len(waiting) || slices.ContainsFunc(waiting, mayHaveNoWorker) {
		return
	}
	for _, call := range w.owners {
		if !slices.Contains(waiting, call) {
			o.ruledOut[w.PID] = append(o.ruledOut[w.PID], call.id)
		}
	}
	w.owners = waiting
	o.noteSoleOwner(w)
}

// waitingOwners lists the worker's running calls that had no other worker when it started. A call whose worker has ended may start its next.
func (o *ownership) waitingOwners(w *ownedWorker) (waiting []*toolCall) {
	for _, call := range w.owners {
		busyAt := o.busyAt[call.id]
		if call.isOpen() && !busyAt.Equal(o.lookedAt) && w.StartedSince(busyAt) {
			waiting = append(waiting, call)
		}
	}
	return waiting
}

func (o *ownership) hasHadWorker(call *toolCall) bool { return !o.busyAt[call.id].IsZero() }

func (o *ownership) runsProgram(tool string, calls []*toolCall) bool {
	return alwaysRunsProgram(tool) || slices.ContainsFunc(calls, func(call *toolCall) bool { return call.tool == tool && o.hasHadWorker(call) })
}

// noteSoleOwner does not count what a native call has detached, which may be a daemon.
func (o *ownership) noteSoleOwner(w *ownedWorker) {
	if len(w.owners) == 1 && (!w.Detached || w.owners[0].class == shellTool) {
		o.busyAt[w.owners[0].id] = o.lookedAt
	}
}

// isDaemon reports whether the worker was detached on purpose: beside the one that does its call's work, or as an emulator is.
func (o *ownership) isDaemon(w *ownedWorker) bool {
	mayBeItsWork := func(call *toolCall) bool {
		return call.class == nativeTool && !o.hasHadWorker(call) && call.tool != "start_app"
	}
	return w.Detached && !slices.ContainsFunc(w.owners, mayBeItsWork)
}

// isSurelyAborted reports whether the worker is an aborted call's, whichever of its owners has started it.
func (w *ownedWorker) isSurelyAborted() bool {
	return !slices.ContainsFunc(w.owners, func(call *toolCall) bool { return !call.aborted })
}
