package supervisor

import (
	"errors"
	"slices"

	"de-run/internal/api"
	"de-run/internal/runner"
)

// delivery is one command of a request, on its way to its task's runner.
type delivery struct {
	request runner.Request
	reply   <-chan api.Receipt
	// work is set for a command that may make its task live.
	work *expectedWork
	// earlierWork is what a cancel must not overtake: it would find the task ended, and the work would start after it.
	earlierWork []*expectedWork
}

// runCommands delivers every command before it waits for any, so that the tasks of a run stop side by side.
func (s *supervisor) runCommands(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	deliveries := make([]delivery, len(commands))
	for i, command := range commands {
		defer s.Plans.Pin(command.TaskID)()
		command.IfLive = false // it is settled by now, and the task may store the command
		reply := make(chan api.Receipt, 1)
		deliveries[i] = delivery{request: runner.Request{Command: command, Env: env, Reply: reply}, reply: reply}
		if command.Verb == api.Cancel {
			deliveries[i].earlierWork = s.roster.undeliveredWork(command.TaskID)
		}
	}
	// The request's own work is expected only now, so that no cancel of it waits for it.
	for i, command := range commands {
		if mayStartWork(command) {
			deliveries[i].work = s.roster.expectWork(command.TaskID)
			defer s.roster.forgetWork(command.TaskID, deliveries[i].work)
		}
	}
	if err := s.deliverAll(deliveries); err != nil {
		return nil, err
	}
	receipts := make([]api.Receipt, len(commands))
	for i, command := range commands {
		receipts[i] = <-deliveries[i].reply
		if command.Verb == api.Discard && receipts[i].Fault == nil {
			receipts[i].Fault = s.discardCopy(command.TaskID, env)
		}
	}
	return receipts, nil
}

func mayStartWork(command api.Command) bool {
	return slices.Contains([]api.Verb{api.Send, api.Queue, api.Retry, api.Recover}, command.Verb)
}

func (s *supervisor) hasNothingToCancel(command api.Command) bool {
	return command.IfLive && !s.roster.isLive(command.TaskID)
}

// deliverAll returns an error only if it fails the whole request. Otherwise each command will get a receipt.
func (s *supervisor) deliverAll(deliveries []delivery) error {
	hasStartedWork := false
	for _, d := range s.cancelLiveTasks(deliveries) {
		err := s.deliver(d.request)
		if d.work != nil {
			d.work.endDelivery()
		}
		if err == nil {
			hasStartedWork = hasStartedWork || d.work != nil
			continue
		}
		// A successor would start the rest of the work that a shutdown has just stopped a part of.
		if errors.Is(err, errClosing) && hasStartedWork {
			err = api.Fail(api.KindCrash, "supervisor.stopped_meanwhile")
		}
		failsWholeRequest := len(deliveries) == 1 || errors.Is(err, errClosing)
		if failsWholeRequest {
			return err
		}
		// One task that cannot be reached must not keep the rest of its run from being stopped.
		fault := api.AsFault(err, api.KindCrash, "supervisor.failed")
		d.request.Reply <- api.Receipt{TaskID: d.request.Command.TaskID, CommandID: d.request.Command.ID, Fault: fault}
	}
	return nil
}

// cancelLiveTasks delivers the cancels that find a runner, and returns the other deliveries in their order.
// It needs neither the store nor a run's gate: behind those, a cancel might never catch up with the tasks that start.
func (s *supervisor) cancelLiveTasks(deliveries []delivery) (others []delivery) {
	taken := make([]bool, len(deliveries))
	// The last task goes first, since a cancel frees a slot for a later one.
	for i, d := range slices.Backward(deliveries) {
		if d.request.Command.Verb == api.Cancel && len(d.earlierWork) == 0 {
			taken[i], _ = s.roster.enqueue(d.request) // deliver meets the error again, and reports it
		}
	}
	for i, d := range deliveries {
		for _, work := range d.earlierWork {
			<-work.deliveryEnded
		}
		if len(d.earlierWork) > 0 {
			taken[i], _ = s.roster.enqueue(d.request)
		}
		if !taken[i] {
			others = append(others, d)
		}
	}
	return others
}

// deliver hands a request to its task's runner, and starts one for a task that has ended.
func (s *supervisor) deliver(request runner.Request) error {
	taskID := request.Command.TaskID
	runID, _ := api.SplitID(taskID)
	defer s.runs.enter(runID)()
	taken, err := s.roster.enqueue(request)
	if taken || err != nil {
		return err
	}
	stored, err := s.Store.Get(taskID, false)
	switch {
	case err != nil:
		return err
	case len(stored) == 0 || stored[0].State.ID != taskID:
		return api.Usage("usage.unknown_id", "id", taskID)
	case stored[0].Err != nil:
		return stored[0].Err
	}
	revived := runner.ForEndedTask(s.Services, stored[0].State)
	revived.Enqueue(request)
	if err := s.roster.add(revived); err != nil {
		return err
	}
	s.roster.start(revived)
	return nil
}
