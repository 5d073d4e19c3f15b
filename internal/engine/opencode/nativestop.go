package opencode

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"de-run/internal/proc"
)

// A native tool may ignore an abort, and the engine does not end its processes. So a stop ends them itself.

// nativeStop ends the processes of one round's aborted native calls.
type nativeStop struct {
	server    *server
	round     *inbox
	ownership *ownership
	ours      proc.Trees
	// hadWorker has the round's calls that may have had a worker at some look.
	hadWorker map[string]bool
}

func newNativeStop(s *server, round *inbox) *nativeStop {
	return &nativeStop{server: s, round: round, ownership: newOwnership(s.timing.CallLag), hadWorker: map[string]bool{}}
}

// workers lists the engine's workers that are not its own helpers.
func (s *server) workers(configured []configuredServers) ([]proc.Worker, error) {
	workers, err := s.child.Workers(s.readyAt)
	return slices.DeleteFunc(workers, func(w proc.Worker) bool { return isEngineHelper(w.Argv, configured) }), err
}

func (n *nativeStop) isOwn(call *toolCall) bool {
	return call.round == n.round && call.class == nativeTool && call.aborted
}

func (n *nativeStop) hasCalls() bool {
	calls, _ := n.server.stream.toolCalls.snapshot()
	return slices.ContainsFunc(calls, n.isOwn)
}

// look adds the workers that are surely the round's to ours. It returns what else stands in the way of proof, or nil.
func (n *nativeStop) look() error {
	calls, configured := n.server.stream.toolCalls.snapshot()
	// A neighbour's call is known only some time after its worker has started, and not at all while the stream is down.
	lookedAt := time.Now()
	knownUntil := lookedAt.Add(-n.server.timing.EventLag)
	mayMissCalls := n.server.stream.mayMissNeighbours(n.round)
	workers, doubt := n.server.workers(configured)
	for _, w := range n.ownership.assign(workers, calls, lookedAt) {
		if !slices.ContainsFunc(w.owners, n.isOwn) || n.ownership.isDaemon(&w) {
			continue
		}
		for _, call := range w.owners {
			n.hadWorker[call.id] = true
		}
		switch {
		case n.ours.Has(w.PID):
		case w.isSurelyAborted() && w.StartedAt.Before(knownUntil) && !mayMissCalls:
			n.ours.Add(w.Worker)
		default:
			doubt = fmt.Errorf("process %d (%s) may be a stopped tool's, or other work's", w.PID, w.Name)
		}
	}
	for _, call := range calls {
		mayYetStartOne := n.isOwn(call) && call.owesProgram && !n.hadWorker[call.id]
		if doubt == nil && mayYetStartOne {
			doubt = fmt.Errorf("no process of %s was found, and it may yet start one", call.tool)
		}
	}
	return doubt
}

// lookBeforeAbort notes the workers that the abort itself may end.
func (n *nativeStop) lookBeforeAbort() {
	if n.hasCalls() {
		_ = n.look() // finish looks again
	}
}

// finish returns nil once nothing of the calls has run for a while: a tool may go on to its next program when one ends.
func (n *nativeStop) finish() error {
	if !n.hasCalls() {
		return nil
	}
	limits := n.server.timing
	var waited, quiet time.Duration
	engineHasCaughtUp := false
	for lastLook := time.Now(); ; time.Sleep(limits.WorkerPoll) {
		doubt := n.look()
		running, err := n.ours.Update()
		if len(running) > 0 {
			err = fmt.Errorf("process %d of a stopped tool is still running", running[0])
		}
		obstacle := cmp.Or(err, doubt)
		// A long gap, as when the machine slept, must not skip the kill and go straight to giving up.
		step := min(time.Since(lastLook), limits.EventLag)
		lastLook = time.Now()
		waited += step
		quiet += step
		switch {
		case obstacle == nil && !engineHasCaughtUp:
			if err := n.awaitEngine(); err != nil {
				return err
			}
			engineHasCaughtUp = true
			quiet = 0
			lastLook = time.Now()
		case obstacle == nil && quiet > limits.EventLag:
			return nil
		case obstacle != nil && waited > limits.CommandEnd:
			n.ours.Kill()
			return obstacle
		case obstacle != nil:
			engineHasCaughtUp = false
		}
		if waited > limits.TermGrace {
			n.ours.Kill()
		} else {
			n.ours.Terminate()
		}
	}
}

// awaitEngine returns once the engine has seen every process end that has ended by now, however busy it is. It has one thread,
// and may serve the first request in the same turn as it takes note of an end, but not the second.
func (n *nativeStop) awaitEngine() error {
	for range 2 {
		if _, err := n.server.health(n.server.timing.StopProof); err != nil {
			return err
		}
	}
	return nil
}

// Leftovers implements engine.LeftoverLister. It lists the workers of the native calls that are over.
func (s *server) Leftovers() ([]proc.Worker, error) {
	calls, configured := s.stream.toolCalls.snapshot()
	isOver := func(call *toolCall) bool { return call.class == nativeTool && !call.isOpen() }
	if !slices.ContainsFunc(calls, isOver) {
		return nil, nil
	}
	for _, call := range calls {
		if call.aborted && isOver(call) {
			call.endedAt = time.Now() // nothing shows when a tool that ignores an abort has started its last program
		}
	}
	workers, err := s.workers(configured)
	var leftovers []proc.Worker
	for _, w := range newOwnership(s.timing.CallLag).assign(workers, calls, time.Now()) {
		if slices.ContainsFunc(w.owners, isOver) {
			leftovers = append(leftovers, w.Worker)
		}
	}
	return leftovers, err
}
