package store

import "de-run/internal/task"

// HasHeldUpChild reports whether a task waits for a parent that is an orphan, or that waits for the caller's answer.
func (s *Store) HasHeldUpChild() (found bool, err error) {
	// The first test spares decoding the tasks that wait, in the usual case that no task is an orphan or asks.
	const query = `SELECT iif(
		EXISTS (SELECT 1 FROM tasks WHERE shelf = 'orphaned') OR EXISTS (SELECT 1 FROM tasks WHERE asking),
		EXISTS (SELECT 1 FROM tasks AS child
			CROSS JOIN json_each(iif(json_valid(child.state), child.state, '{}'), '$.spec.after') AS link
			CROSS JOIN tasks AS parent ON parent.id = link.value
			WHERE child.shelf = 'live' AND instr(child.state, '"awaits_parents":true') AND (parent.shelf = 'orphaned' OR parent.asking)),
		0)`
	err = s.db.QueryRow(query).Scan(&found)
	return found, s.fault(err)
}

// UnsentChildrenSince returns the finished tasks that never got their parents' answers, of those stored with a run or after it.
func (s *Store) UnsentChildrenSince(runID string) ([]task.State, error) {
	// The plus keeps SQLite from an index that has every finished task.
	const query = `SELECT state FROM tasks WHERE rowid >= (SELECT min(rowid) FROM tasks WHERE run_id = ?)
		AND +shelf = 'finished' AND instr(state, '"awaits_parents":true') AND json_valid(state) ORDER BY rowid`
	states, err := collect(s.db, scanJSON[task.State], query, runID)
	return states, s.fault(err)
}
