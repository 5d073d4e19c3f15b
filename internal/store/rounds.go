package store

import (
	"database/sql"
	"encoding/json"

	"de-run/internal/task"
)

// TaskRound is an ended round, with the task that it belongs to.
type TaskRound struct {
	TaskID, Name, Project string
	Round                 task.Round
	// Err is set if the round cannot be read.
	Err error
}

// EachRound visits every ended round of the tasks that have changed since a time, in one project or in all.
// It holds one round at a time, and visit must not use the store.
func (s *Store) EachRound(project string, since float64, visit func(*TaskRound)) error {
	// Naming every shelf lets the indexes on updated_at serve.
	rows, err := s.db.Query(`SELECT id, ifnull(name, ''), project, round FROM tasks CROSS JOIN rounds ON task_id = id
		WHERE `+inProject(project)+` AND shelf IN ('live', 'orphaned', 'finished') AND updated_at >= ?2`, project, since)
	if err != nil {
		return s.fault(err)
	}
	defer rows.Close()
	for rows.Next() {
		var r TaskRound
		var raw sql.RawBytes
		if err := rows.Scan(&r.TaskID, &r.Name, &r.Project, &raw); err != nil {
			return s.fault(err)
		}
		r.Err = s.fault(json.Unmarshal(raw, &r.Round))
		visit(&r)
	}
	return s.fault(rows.Err())
}
