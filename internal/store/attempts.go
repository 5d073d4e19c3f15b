package store

import (
	"database/sql"

	"de-run/internal/api"
	"de-run/internal/task"
)

// Winner returns the ID of the winner among an attempt and its rivals, or "" if none is stored.
func (s *Store) Winner(attempt *task.State) (string, error) {
	runID, _ := api.SplitID(attempt.ID)
	rivals := attempt.Spec.Attempts
	winners, err := collect(s.db, scanValue[string], `SELECT id FROM tasks WHERE run_id = ? AND n BETWEEN ? AND ?
		AND iif(json_valid(state), state ->> '$.winner' = id, 0)`, runID, rivals.First, rivals.Last)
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
