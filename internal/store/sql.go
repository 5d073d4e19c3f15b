package store

import (
	"database/sql"
	"encoding/json"

	"de-run/internal/api"
)

// querier is a database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// transact may run work twice, but commits it at most once.
func (s *Store) transact(work func(*sql.Tx) error) error {
	err := s.transactOnce(work)
	// The WAL may hold megabytes that a full disk can use.
	if s.runsTasks && isUnwritable(err) && s.emptyWAL() == nil {
		err = s.transactOnce(work)
	}
	return s.fault(err)
}

func (s *Store) transactOnce(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	// Even a panic must give the one connection back. After a commit this does nothing.
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// exec runs one statement that writes.
func (s *Store) exec(statement string, args ...any) error {
	return s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}

// collect reads every row of a query.
func collect[T any](q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func scanValue[T any](rows *sql.Rows, v *T) error { return rows.Scan(v) }

func scanJSON[T any](rows *sql.Rows, v *T) error {
	var raw sql.RawBytes
	if err := rows.Scan(&raw); err != nil {
		return err
	}
	return json.Unmarshal(raw, v)
}

func jsonText(v any) string {
	raw, _ := api.Marshal(v) // a value's raw parts were all parsed on their way in
	return string(raw)
}
