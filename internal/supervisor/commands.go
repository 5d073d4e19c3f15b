package supervisor

import (
	"errors"

	"de-run/internal/api"
	"de-run/internal/runner"
)

// runCommands delivers every command before it waits for any, so that the tasks of a run stop side by side.
func (s *supervisor) runCommands(commands []api.Command, env api.Env) ([]api.Receipt, error) {
	for _, command := range commands {
		defer s.Plans.Pin(command.TaskID)()
	}
	replies := make([]chan api.Receipt, len(commands))
	for i, command := range commands {
		replies[i] = make(chan api.Receipt, 1)
		mayStartWork := command.Verb == api.Send || command.Verb == api.Queue || command.Verb == api.Retry || command.Verb == api.Recover
		if mayStartWork {
			defer s.roster.expectWork(command.TaskID)()
		}
		err := s.deliver(runner.Request{Command: command, Env: env, Reply: replies[i]})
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
