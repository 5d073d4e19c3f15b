package runner

import (
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/store"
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
	r.signalRequest()
	return true
}

// signalRequest needs r.mu.
func (r *Runner) signalRequest() {
	select {
	case r.hasRequest <- struct{}{}:
	default:
	}
}

// takeRequest takes one at a time, so that a panic in one loses no other. It follows a signal.
func (r *Runner) takeRequest() Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	request := r.requests[0]
	r.requests = r.requests[1:]
	// An Enqueue may have signalled since, for a request that this call takes.
	select {
	case <-r.hasRequest:
	default:
	}
	if len(r.requests) > 0 {
		r.signalRequest()
	}
	return request
}

// handleRequest takes a command once, however often it arrives.
func (r *Runner) handleRequest(request Request) {
	command := request.Command
	if request.Reply == nil {
		r.apply(task.Commanded{Command: command})
		return
	}
	// A command has callers from when it is taken until its receipt is sent.
	wasTaken := r.callers[command.ID] != nil || r.cancels[command.ID]
	r.callers[command.ID] = append(r.callers[command.ID], request.Reply)
	earlierReceipt, err := r.takeCommandOnce(request, wasTaken)
	switch {
	case earlierReceipt != nil:
		r.sendReceipt(*earlierReceipt)
		return
	case wasTaken:
		r.confirmUnstoredCancels()
		return
	}
	isCancel := command.Verb == api.Cancel
	// A busy database is worth the caller's second try. A full disk may be the very task's doing.
	mustStopAnyway := err != nil && isCancel && !store.IsBusy(err)
	if err != nil && !mustStopAnyway {
		fault := api.AsFault(err, api.KindCrash, "supervisor.failed")
		r.sendReceipt(api.Receipt{TaskID: command.TaskID, CommandID: command.ID, Status: r.storedStatus, Fault: fault})
		return
	}
	if isCancel {
		r.cancels[command.ID] = true
	}
	if mustStopAnyway {
		r.apply(task.Commanded{Command: command})
		return
	}
	r.runEffects()
}

// takeCommandOnce returns the stored receipt of a command that has been carried out before.
func (r *Runner) takeCommandOnce(request Request, wasTaken bool) (earlierReceipt *api.Receipt, err error) {
	if request.Command.Verb == api.Cancel && !r.state.HasSlot {
		r.services.queuedCancelMu.Lock()
		defer r.services.queuedCancelMu.Unlock()
	}
	earlierReceipt, err = r.services.Store.Receipt(request.Command)
	if err != nil || earlierReceipt != nil || wasTaken {
		return earlierReceipt, err
	}
	return nil, r.takeCommand(request)
}

// takeCommand changes nothing unless the command can be stored.
func (r *Runner) takeCommand(request Request) error {
	state, err := r.stateWithWinner()
	if err != nil {
		return err
	}
	next, effects := task.Apply(state, time.Now(), task.Commanded{Command: request.Command}, r.services.Timing.Task)
	effects = slices.Concat(r.pendingEffects, effects)
	verb := request.Command.Verb
	endsWorkOrFreesRoom := verb == api.Cancel || verb == api.Recover || verb == api.Discard
	if err := r.saveMaybeUsingReserve(&next, effects, endsWorkOrFreesRoom); err != nil {
		return err
	}
	if r.state.Stage == task.Ended {
		r.env = request.Env
	}
	revives := r.state.Stage == task.Ended && next.Stage != task.Ended
	steersRound := request.Command.Steer && next.IsWorking()
	if revives || verb == api.Send && !steersRound {
		r.askedAt = time.Now()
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
