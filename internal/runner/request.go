package runner

import (
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// Request is a command on its way to a runner.
type Request struct {
	Command api.Command
	// Env is the caller's environment.
	Env api.Env
	// Reply gets the one receipt, and must have room for it. It is nil for a command of the supervisor's own.
	Reply chan<- api.Receipt
}

// Enqueue does not block. It is false if the runner has exited, and so will never see the request.
func (r *Runner) Enqueue(request Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasExited {
		return false
	}
	r.requests = append(r.requests, request)
	select {
	case r.hasRequest <- struct{}{}:
	default:
	}
	return true
}

func (r *Runner) takeRequests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// handleRequest takes a command once, however often it arrives.
func (r *Runner) handleRequest(request Request) {
	command := request.Command
	if request.Reply == nil {
		r.apply(task.Commanded{Command: command})
		return
	}
	earlierReceipt, err := r.services.Store.Receipt(command)
	if earlierReceipt != nil {
		request.Reply <- *earlierReceipt
		return
	}
	// A command has callers from when it is taken until its receipt is stored.
	isNew := r.callers[command.ID] == nil
	if err == nil && isNew {
		err = r.takeCommand(request)
	}
	if err != nil {
		fault := api.AsFault(err, api.KindCrash, "supervisor.failed")
		request.Reply <- api.Receipt{TaskID: command.TaskID, CommandID: command.ID, Status: r.storedStatus, Fault: fault}
		return
	}
	r.callers[command.ID] = append(r.callers[command.ID], request.Reply)
	if r.saveDue == nil {
		r.runEffects()
	}
}

// takeCommand changes nothing unless the command can be stored.
func (r *Runner) takeCommand(request Request) error {
	next, effects := task.Apply(r.state, time.Now(), task.Commanded{Command: request.Command}, r.services.Timing.Task)
	effects = slices.Concat(r.pendingEffects, effects)
	if err := r.save(&next, effects); err != nil {
		return err
	}
	if r.state.Stage == task.Ended {
		r.env = request.Env
	}
	r.state = next
	r.pendingEffects = effects
	return nil
}

func (r *Runner) sendReceipt(receipt api.Receipt) {
	for _, caller := range r.callers[receipt.CommandID] {
		caller <- receipt
	}
	delete(r.callers, receipt.CommandID)
}
