package store

import (
	"database/sql"
	"slices"

	"de-run/internal/task"
)

// LockHolders returns the tasks of one group that hold their locks, oldest first.
func (s *Store) LockHolders(group Group) (holders []task.State, err error) {
	// Searching the text spares decoding every task that waits. A schema or an answer could hold that text too.
	const mayHoldLocks = `shelf = ? AND instr(state, '"holds_locks":true') ORDER BY +rowid`
	var records []Record
	err = s.transact(func(tx *sql.Tx) (err error) {
		records, err = s.selectRecords(tx, false, mayHoldLocks, group)
		return err
	})
	for i := range records {
		holders = append(holders, records[i].State)
	}
	return slices.DeleteFunc(holders, func(state task.State) bool { return !state.HoldsLocks }), err
}
