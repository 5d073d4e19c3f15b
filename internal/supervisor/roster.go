package supervisor

import (
	"errors"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/runner"
	"de-run/internal/timing"
)

// errClosing sends the caller to this supervisor's successor.
var errClosing = errors.New("the supervisor is exiting")

// roster knows what is under way, and so decides when the supervisor closes. It does no I/O.
type roster struct {
	timing timing.Supervisor
	// closing is closed when no more work is taken.
	closing chan struct{}
	running sync.WaitGroup
	// runnerLeft holds a signal once a runner has been removed.
	runnerLeft chan struct{}

	mu      sync.Mutex
	runners map[string]*runner.Runner
	// runnersInRun counts the runners by run, since each start asks of every known run whether it has any.
	runnersInRun map[string]int
	// expected has, by task, the commands under way that may make it live.
	expected map[string][]*expectedWork
	// requests counts those that are being handled.
	requests int
	// refs counts the connections, runners and engines that keep the supervisor alive.
	refs                 int
	idleExit, freeMemory *time.Timer
}

func newRoster(limits timing.Supervisor) *roster {
	r := &roster{timing: limits, closing: make(chan struct{}), runners: map[string]*runner.Runner{}, runnersInRun: map[string]int{}}
	r.expected = map[string][]*expectedWork{}
	r.runnerLeft = make(chan struct{}, 1)
	r.idleExit = stoppedTimer(r.closeIfUnused)
	r.freeMemory = stoppedTimer(debug.FreeOSMemory)
	return r
}

func stoppedTimer(action func()) *time.Timer {
	timer := time.AfterFunc(math.MaxInt64, action)
	timer.Stop()
	return timer
}

func (r *roster) isClosing() bool { return isClosed(r.closing) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// close needs r.mu.
func (r *roster) close() {
	if !r.isClosing() {
		close(r.closing)
	}
}

// keepAlive keeps the supervisor from exiting by itself until release is called.
func (r *roster) keepAlive() (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refs++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unref()
	}
}

// unref needs r.mu.
func (r *roster) unref() {
	r.refs--
	if r.refs == 0 {
		r.idleExit.Reset(r.timing.IdleExit)
	}
}

func (r *roster) closeIfUnused() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refs == 0 {
		r.close()
	}
}

// beginRequest admits a request, which endRequest must follow. With stepDownIfIdle, an idle supervisor closes instead.
func (r *roster) beginRequest(stepDownIfIdle bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	isIdle := r.requests == 0 && len(r.runners) == 0
	if stepDownIfIdle && isIdle {
		r.close()
	}
	if r.isClosing() {
		return errClosing
	}
	r.requests++
	return nil
}

func (r *roster) endRequest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests--
}

// add takes all the runners or none. Each must then be started or removed.
func (r *roster) add(runners ...*runner.Runner) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosing() {
		return errClosing
	}
	for _, added := range runners {
		if r.runners[added.TaskID()] == nil {
			runID, _ := api.SplitID(added.TaskID())
			r.runnersInRun[runID]++
		}
		r.runners[added.TaskID()] = added
	}
	r.refs += len(runners)
	r.running.Add(len(runners))
	return nil
}

func (r *roster) start(added *runner.Runner) {
	go func() {
		defer r.remove(added)
		added.Run(r.closing)
	}()
}

func (r *roster) remove(added *runner.Runner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A command that came just after the runner's exit has given the task a new one.
	if r.runners[added.TaskID()] == added {
		delete(r.runners, added.TaskID())
		runID, _ := api.SplitID(added.TaskID())
		r.runnersInRun[runID]--
		if r.runnersInRun[runID] == 0 {
			delete(r.runnersInRun, runID)
		}
	}
	if len(r.runners) == 0 {
		r.freeMemory.Reset(r.timing.FreeMemory)
	}
	r.unref()
	r.running.Done()
	select {
	case r.runnerLeft <- struct{}{}:
	default:
	}
}

// awaitRunners gives up only when no runner has left for that long, since a thousand large tasks are slow to store.
func (r *roster) awaitRunners(patience time.Duration) {
	for r.hasRunners() {
		select {
		case <-r.runnerLeft:
		case <-time.After(patience):
			return
		}
	}
}

func (r *roster) hasRunners() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.runners) > 0
}

// enqueue is false if the task has no runner that will see the request.
func (r *roster) enqueue(request runner.Request) (taken bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosing() {
		return false, errClosing
	}
	current := r.runners[request.Command.TaskID]
	return current != nil && current.Enqueue(request), nil
}

func (r *roster) hasRunnerIn(runID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runnersInRun[runID] > 0
}

func (r *roster) liveTasks() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	withRunner, withoutRunner := r.countLive()
	return withRunner + withoutRunner
}

func (r *roster) isLive(taskID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.runners[taskID]
	return r.expected[taskID] != nil || current != nil && current.IsLive()
}

// countLive needs r.mu. A live task is without a runner until its expected work is delivered.
func (r *roster) countLive() (withRunner, withoutRunner int) {
	for taskID, current := range r.runners {
		if current.IsLive() || r.expected[taskID] != nil {
			withRunner++
		}
	}
	for taskID := range r.expected {
		if r.runners[taskID] == nil {
			withoutRunner++
		}
	}
	return withRunner, withoutRunner
}

// closeOnRequest refuses to close while tasks are live, unless it is forced.
// Work that has reached no runner never starts here, so it is not among the tasks to stop.
func (r *roster) closeOnRequest(force bool) (tasksToStop int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	withRunner, withoutRunner := r.countLive()
	if liveTasks := withRunner + withoutRunner; liveTasks > 0 && !force {
		return 0, api.Usage("supervisor.busy", "count", liveTasks)
	}
	r.close()
	return withRunner, nil
}

// tasksNotStopped counts the tasks that a supervisor which has closed leaves live.
func (r *roster) tasksNotStopped() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	withRunner, _ := r.countLive()
	return withRunner
}

func (r *roster) closeAndStopTasks() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.close()
	for taskID, current := range r.runners {
		current.Enqueue(runner.Request{Command: api.Command{ID: api.NewID("cmd_"), TaskID: taskID, Verb: api.Stop}})
	}
}
