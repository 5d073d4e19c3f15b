package store

import (
	"database/sql"
	"strings"
)

// Process is an engine, or a task's own command, that is not yet known to have ended.
type Process struct {
	Tag string
	PID int
	// Created is in milliseconds.
	Created int64
	// TaskID is empty for an engine.
	TaskID string
}

// AddProcess must come before the process is given any work.
func (s *Store) AddProcess(p Process) error {
	return s.exec(`INSERT INTO processes VALUES (?, ?, ?, ?)`, p.Tag, p.PID, p.Created, p.TaskID)
}

// RemoveProcess must wait until the process's end is proven.
func (s *Store) RemoveProcess(tag string) error {
	return s.exec(`DELETE FROM processes WHERE mark = ?`, tag)
}

// Processes lists the processes that are not yet known to have ended.
func (s *Store) Processes() ([]Process, error) {
	all, err := collect(s.db, func(rows *sql.Rows, p *Process) error {
		return rows.Scan(&p.Tag, &p.PID, &p.Created, &p.TaskID)
	}, `SELECT mark, pid, created, task_id FROM processes`)
	return all, s.fault(err)
}

// KnownAPI returns what RememberAPI stored for an engine's binary and version.
func (s *Store) KnownAPI(engine string) (routes []string, found bool) {
	var joined string
	err := s.db.QueryRow(`SELECT routes FROM apis WHERE engine = ?`, engine).Scan(&joined)
	return strings.Fields(joined), err == nil
}

// RememberAPI stores the optional routes of an engine whose API has passed the check, which is slow.
func (s *Store) RememberAPI(engine string, routes []string) error {
	return s.exec(`INSERT OR REPLACE INTO apis VALUES (?, ?)`, engine, strings.Join(routes, " "))
}
