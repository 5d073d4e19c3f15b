package store

import (
	"database/sql"
	"encoding/json"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"de-run/internal/api"
)

// querier is a database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func (s *Store) transact(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return s.fault(err)
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return s.fault(err)
	}
	return s.fault(tx.Commit())
}

// fault gives every error that leaves the package a code.
func (s *Store) fault(err error) error {
	if err == nil {
		return nil
	}
	if _, hasCode := errors.AsType[*api.Fault](err); hasCode {
		return err
	}
	if isUnwritable(err) {
		return api.Fail(api.KindCrash, "store.unwritable", "path", s.path, "cause", err)
	}
	return api.Fail(api.KindCrash, "store.unreadable", "path", s.path, "cause", err)
}

func isUnwritable(err error) bool {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	// The higher bits only refine the primary code.
	primaryCode := sqliteErr.Code() & 0xff
	switch primaryCode {
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN:
		return true
	}
	return false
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
