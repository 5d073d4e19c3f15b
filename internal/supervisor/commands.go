package supervisor

import (
	"errors"
	"slices"

	"de-run/internal/api"
	"de-run/internal/runner"
)

// runCommands delivers every command before it waits for any, so that the tasks of a run stop side by side.
func (s *supervisor) runCommands(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	for _, command := range commands {
		defer s.Plans.Pin(command.TaskID)()
	}
	replies := make([]chan api.Receipt, len(commands))
	requests := make([]runner.Request, len(commands))
	for i, command := range commands {
		replies[i] = make(chan api.Receipt, 1)
		requests[i] = runner.Request{Command: command, Env: env, Reply: replies[i]}
	}
	delivered := s.cancelLiveTasks(requests)
	for i, command := range commands {
		if delivered[i] {
			continue
		}
		mayStartWork := command.Verb == api.Send || command.Verb == api.Queue || command.Verb == api.Retry || command.Verb == api.Recover
		if mayStartWork {
			defer s.roster.expectWork(command.TaskID)()
		}
		err := s.deliver(requests[i])
		if err == nil {
			continue
		}
		failsWholeRequest := len(commands) == 1 || errors.Is(err, errClosing)
		if failsWholeRequest {
			return nil, err
		}
		// One task that cannot be reached must not keep the rest of its run from being stopped.
		replies[i] <- api.Receipt{TaskID: command.TaskID, CommandID: command.ID, Fault: api.AsFault(err, api.KindCrash, "supervisor.failed")}
	}
	receipts := make([]api.Receipt, len(commands))
	for i, command := range commands {
		receipts[i] = <-replies[i]
		if command.Verb == api.Discard && receipts[i].Fault == nil {
			receipts[i].Fault = s.discardCopy(command.TaskID, env)
		}
	}
	return receipts, nil
}

// cancelLiveTasks delivers the cancels that need no read of the store, and says which those were. Behind
// the reads for tasks that have just ended, a cancel might never catch up with the tasks that start.
// The last task goes first, since a cancel frees a slot for a later one.
func (s *supervisor) cancelLiveTasks(requests []runner.Request) (delivered []bool) {
	delivered = make([]bool, len(requests))
	cancelsOfRun := map[string][]int{}
	for i, request := range slices.Backward(requests) {
		if request.Command.Verb == api.Cancel {
			runID, _ := api.SplitID(request.Command.TaskID)
			cancelsOfRun[runID] = append(cancelsOfRun[runID], i)
		}
	}
	for runID, cancels := range cancelsOfRun {
		leave := s.runs.enter(runID)
		for _, i := range cancels {
			delivered[i], _ = s.roster.enqueue(requests[i]) // deliver meets the error again, and reports it
		}
		leave()
	}
	return delivered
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
