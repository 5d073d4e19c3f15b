package supervisor

import (
	"errors"
	"slices"

	"de-run/internal/api"
	"de-run/internal/runner"
)

// runCommands delivers every command before it waits for any, so that the tasks of a run stop side by side.
func (s *supervisor) runCommands(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	replies := make([]chan api.Receipt, len(commands))
	requestsOfRun := map[string][]runner.Request{}
	var runIDs []string
	for i, command := range commands {
		defer s.Plans.Pin(command.TaskID)()
		mayStartWork := command.Verb == api.Send || command.Verb == api.Queue || command.Verb == api.Retry || command.Verb == api.Recover
		if mayStartWork {
			defer s.roster.expectWork(command.TaskID)()
		}
		runID, _ := api.SplitID(command.TaskID)
		if requestsOfRun[runID] == nil {
			runIDs = append(runIDs, runID)
		}
		replies[i] = make(chan api.Receipt, 1)
		requestsOfRun[runID] = append(requestsOfRun[runID], runner.Request{Command: command, Env: env, Reply: replies[i]})
	}
	for _, runID := range runIDs {
		if err := s.deliverToRun(runID, requestsOfRun[runID], len(commands) == 1); err != nil {
			return nil, err
		}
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

// deliverToRun stays in the run's gate throughout, so that a cancel cannot overtake part of an earlier retry.
func (s *supervisor) deliverToRun(runID string, requests []runner.Request, isOnlyCommand bool) error {
	defer s.runs.enter(runID)()
	for _, request := range s.cancelLiveTasks(requests) {
		err := s.deliverInGate(request)
		if err == nil {
			continue
		}
		failsWholeRequest := isOnlyCommand || errors.Is(err, errClosing)
		if failsWholeRequest {
			return err
		}
		// One task that cannot be reached must not keep the rest of its run from being stopped.
		fault := api.AsFault(err, api.KindCrash, "supervisor.failed")
		request.Reply <- api.Receipt{TaskID: request.Command.TaskID, CommandID: request.Command.ID, Fault: fault}
	}
	return nil
}

// cancelLiveTasks delivers the cancels that need no read of the store, and returns the other requests in their order.
// Behind the reads for tasks that have just ended, a cancel might never catch up with the tasks that start.
// The last task goes first, since a cancel frees a slot for a later one.
func (s *supervisor) cancelLiveTasks(requests []runner.Request) (others []runner.Request) {
	for _, request := range slices.Backward(requests) {
		taken := false
		if request.Command.Verb == api.Cancel {
			taken, _ = s.roster.enqueue(request) // deliverInGate meets the error again, and reports it
		}
		if !taken {
			others = append(others, request)
		}
	}
	slices.Reverse(others)
	return others
}

// deliver hands a request to its task's runner, and starts one for a task that has ended.
func (s *supervisor) deliver(request runner.Request) error {
	runID, _ := api.SplitID(request.Command.TaskID)
	defer s.runs.enter(runID)()
	return s.deliverInGate(request)
}

// deliverInGate is deliver for a caller that is in the run's gate.
func (s *supervisor) deliverInGate(request runner.Request) error {
	taskID := request.Command.TaskID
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
