package store

import (
	"database/sql"

	"de-run/internal/api"
	"de-run/internal/task"
)

// Winner returns the ID of the winner among an attempt and its rivals, or "" if none is stored.
func (s *Store) Winner(attempt *task.State) (string, error) {
	isRival, arg := withID(attempt.Spec.Attempts.ID(attempt.ID))
	winners, err := collect(s.db, scanValue[string], `SELECT id FROM tasks WHERE `+isRival+`
		AND iif(json_valid(state), state ->> '$.winner' = id, 0)`, arg)
	if len(winners) == 0 {
		return "", s.fault(err)
	}
	return winners[0], nil
}

// markReadIfLost keeps an attempt that has lost out of the inbox: the winner's report stands for it.
func markReadIfLost(tx *sql.Tx, t *task.State) error {
	if !t.HasLost() || !t.Discarded {
		return nil
	}
	_, err := tx.Exec(`UPDATE tasks SET seen = ends WHERE id = ?`, t.ID)
	return err
}

// sharesNameWithEarlierTask reports whether an earlier task of the same run has taken the name for both.
func sharesNameWithEarlierTask(t *task.State) bool {
	_, n := api.SplitID(t.ID)
	return t.Spec.Namesakes.Count() > 0 && n > t.Spec.Namesakes.First
}

// StandingFor returns the task itself or, for an attempt, the one of its rivals that task.StandingFor picks.
func (s *Store) StandingFor(state *task.State) (*task.State, error) {
	rivals := state.Spec.Attempts
	if rivals.Count() == 0 || state.HasWon() {
		return state, nil
	}
	records, err := s.Get(rivals.ID(state.ID), false)
	if err != nil || len(records) == 0 {
		return state, err
	}
	attempts := make([]*task.State, len(records))
	for i := range records {
		if records[i].Err != nil {
			return state, records[i].Err
		}
		attempts[i] = &records[i].State
	}
	return task.StandingFor(attempts), nil
}
