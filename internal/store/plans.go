package store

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
