package supervisor

import (
	"de-run/internal/api"
	"de-run/internal/runner"
	"de-run/internal/task"
)

// cancelLosers sends a cancel to each rival that knows of no winner. Any command has an attempt look for a winner, and then discard itself.
func (s *supervisor) cancelLosers(attempt *task.State, env api.Env) {
	for _, taskID := range attempt.Spec.Attempts.TaskIDs(attempt.ID) {
		stored, _ := s.Store.Get(taskID, false) // in doubt, the rival is told
		isTold := len(stored) > 0 && stored[0].State.HasLost()
		if isTold || taskID == attempt.Winner {
			continue
		}
		cancel := api.Command{ID: api.NewID("cmd_"), TaskID: taskID, Verb: api.Cancel}
		unread := make(chan api.Receipt, 1)
		if err := s.deliver(runner.Request{Command: cancel, Env: env, Reply: unread}); err != nil {
			s.LogToRun(taskID, "has lost to %s, and cannot be told: %v", attempt.Winner, err)
		}
	}
}

// hasLost reports whether a task is an attempt whose rival has won, even if a crash has kept that from being stored with the task itself.
func (s *supervisor) hasLost(taskID string) bool {
	records, err := s.Store.Get(taskID, false)
	if err != nil || len(records) == 0 || records[0].State.Spec.Attempts.Count() == 0 {
		return false
	}
	winner, _ := s.Store.Winner(&records[0].State) // in doubt, the task has not lost
	return winner != "" && winner != taskID
}
