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
	// earlierWork is what the command must not overtake. A cancel would find the task ended, and the work would start after it.
	earlierWork []*expectedWork
}

func (d delivery) isCancel() bool { return d.request.Command.Verb == api.Cancel }

func (d delivery) awaitEarlierWork() {
	for _, work := range d.earlierWork {
		<-work.deliveryEnded
	}
}

// runCommandsThatApply leaves out each cancel with IfLive that has nothing to stop or to report.
func (s *supervisor) runCommandsThatApply(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	var due, ofTasksNotLive []api.Command
	for _, command := range commands {
		if command.IfLive && !s.roster.isLive(command.TaskID) {
			ofTasksNotLive = append(ofTasksNotLive, command)
		} else {
			due = append(due, command)
		}
	}
	receipts, err := s.runCommands(due, env)
	if err != nil || len(ofTasksNotLive) == 0 {
		return receipts, err
	}
	// A predecessor may have died with this very request, after it had revived or cancelled some of these tasks.
	unsettled, err := s.Store.AnsweredOrUnfinished(ofTasksNotLive)
	if err != nil {
		return nil, err
	}
	laterReceipts, err := s.runCommands(unsettled, env)
	return append(receipts, laterReceipts...), err
}

// runCommands delivers every command before it waits for any, so that the tasks of a run stop side by side.
func (s *supervisor) runCommands(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	deliveries := make([]delivery, len(commands))
	for i, command := range commands {
		defer s.Plans.Pin(command.TaskID)()
		command.IfLive = false // it is settled by now, and the task may store the command
		reply := make(chan api.Receipt, 1)
		deliveries[i] = delivery{request: runner.Request{Command: command, Env: env, Reply: reply}, reply: reply}
		deliveries[i].earlierWork = s.roster.undeliveredWork(command.TaskID)
	}
	// The request's own work is expected only now, so that none of its commands waits for it.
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

// deliverAll returns an error only if it fails the whole request. Otherwise each command will get a receipt.
func (s *supervisor) deliverAll(deliveries []delivery) error {
	hasDeliveredWork := false
	for _, d := range s.cancelLiveTasks(deliveries) {
		d.awaitEarlierWork()
		err := s.deliver(d.request)
		if d.work != nil {
			d.work.endDelivery()
		}
		if err == nil {
			hasDeliveredWork = hasDeliveredWork || d.work != nil
			continue
		}
		// A request may go to the successor only whole. Otherwise the shutdown would stop one part of its work, and the rest would start.
		if errors.Is(err, errClosing) && hasDeliveredWork {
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
		if d.isCancel() && len(d.earlierWork) == 0 {
			taken[i], _ = s.roster.enqueue(d.request) // deliver meets the error again, and reports it
		}
	}
	for i, d := range deliveries {
		if d.isCancel() && len(d.earlierWork) > 0 {
			d.awaitEarlierWork()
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
