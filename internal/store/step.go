package store

import "de-run/internal/api"

// Step returns one step of a task with its detail, or nil.
func (s *Store) Step(taskID string, n int) (*api.FullStep, error) {
	found, err := collect(s.db, scanJSON[api.FullStep], `SELECT step FROM steps WHERE task_id = ? AND n = ?`, taskID, n)
	if len(found) == 0 {
		return nil, s.fault(err)
	}
	step := &found[0]
	step.TaskID = taskID
	step.N = n
	return step, nil
}

// StepCount is the number of a task's last step.
func (s *Store) StepCount(taskID string) (count int, err error) {
	err = s.db.QueryRow(`SELECT ifnull(max(n), 0) FROM steps WHERE task_id = ?`, taskID).Scan(&count)
	return count, s.fault(err)
}
