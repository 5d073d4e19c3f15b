package store

import (
	"database/sql"
	"strings"
)

// isUnread and isUneventful are spelt as in the indexes, which SQLite matches word for word.
const (
	isUnread     = `shelf = 'finished' AND seen < ends`
	isUneventful = `iif(json_valid(state), json_extract(state, '$.outcome') IN ('ok', 'cancelled'), 0)`
)

// addUnreadIndexes needs no new format: SQLite keeps an index right under every build, and a read only takes longer without one.
// Each index has all that its queries read, so that they need not touch the large rows.
func (s *Store) addUnreadIndexes() error {
	const columns = isUneventful + `, updated_at DESC, id, origin, seen, ends, shelf`
	return s.exec(`CREATE INDEX IF NOT EXISTS unread ON tasks (` + columns + `, project) WHERE ` + isUnread + `;
		CREATE INDEX IF NOT EXISTS unread_by_project ON tasks (project, ` + columns + `) WHERE ` + isUnread)
}

// queryUnread hands a query the source of the unread tasks: through an index, or without if no supervisor has made it yet.
// Left to itself, SQLite would take the index of all finished tasks.
func (s *Store) queryUnread(byProject bool, query func(source string) error) error {
	index := "unread"
	if byProject {
		index = "unread_by_project"
	}
	err := query(`tasks INDEXED BY ` + index + ` WHERE ` + isUnread)
	if err != nil && strings.Contains(err.Error(), "no such index") {
		err = query(`tasks WHERE ` + isUnread)
	}
	return s.fault(err)
}

// CountUnread counts the unread finished tasks of one project or of all, and stops at the limit.
func (s *Store) CountUnread(project string, limit int) (count int, err error) {
	err = s.queryUnread(project != "", func(source string) error {
		return s.db.QueryRow(`SELECT count(*) FROM (SELECT 1 FROM `+source+` AND `+inProject(project)+` LIMIT ?2)`, project, limit).Scan(&count)
	})
	return count, err
}

// Unread returns the IDs of the unread finished tasks of one project or of all: failures first, and then the newest first.
func (s *Store) Unread(project string, onlyFailures bool, limit int) (ids []string, err error) {
	err = s.queryUnread(project != "", func(source string) (err error) {
		ids, err = collect(s.db, scanValue[string], selectUnread(source, project, onlyFailures), project, limit)
		return err
	})
	return ids, err
}

func selectUnread(source, project string, onlyFailures bool) string {
	rest := ` ORDER BY ` + isUneventful + `, updated_at DESC`
	if onlyFailures {
		rest = ` AND ` + isUneventful + ` = 0 ORDER BY updated_at DESC`
	}
	return `SELECT id FROM ` + source + ` AND ` + inProject(project) + rest + ` LIMIT ?2`
}

// FinishedAmong keeps those of the IDs whose tasks have finished, in one project or in any, with the newest first.
func (s *Store) FinishedAmong(ids []string, project string) ([]string, error) {
	ids, err := collect(s.db, scanValue[string], `SELECT tasks.id FROM json_each(?2) CROSS JOIN tasks ON tasks.id = value
		WHERE +shelf = 'finished' AND `+inProject(project)+` ORDER BY updated_at DESC`, project, jsonText(ids))
	return ids, s.fault(err)
}

// Awaited is the tasks that a caller has still to hear of.
type Awaited struct {
	// Live is in the order of their starts, and Unread has failures first.
	Live, Unread []string
	Asking       bool
}

// Awaited returns the live and the unread tasks that were started in or for a project, as they are at one moment.
func (s *Store) Awaited(project string) (awaited Awaited, err error) {
	const isOurs = ` AND ?1 IN (project, origin)`
	err = s.transact(func(tx *sql.Tx) (err error) {
		awaited.Live, err = collect(tx, scanValue[string], `SELECT id FROM tasks WHERE shelf = 'live'`+isOurs+` ORDER BY +rowid`, project)
		if err != nil {
			return err
		}
		orphans, err := collect(tx, scanValue[string], `SELECT id FROM tasks WHERE shelf = 'orphaned' AND seen < ends`+isOurs, project)
		if err != nil {
			return err
		}
		err = tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM tasks WHERE asking`+isOurs+`)`, project).Scan(&awaited.Asking)
		if err != nil {
			return err
		}
		return s.queryUnread(false, func(source string) error {
			finished, err := collect(tx, scanValue[string], `SELECT id FROM `+source+isOurs+` ORDER BY `+isUneventful+`, updated_at DESC`, project)
			awaited.Unread = append(orphans, finished...)
			return err
		})
	})
	return awaited, err
}

// LiveRuns returns the ID of each run that has a live task.
func (s *Store) LiveRuns() ([]string, error) {
	ids, err := collect(s.db, scanValue[string], `SELECT DISTINCT run_id FROM tasks INDEXED BY tasks_by_age WHERE shelf = 'live'`)
	return ids, s.fault(err)
}

// FirstPrompt returns the start of the first prompt that a task sent, or "" if it has sent none.
func (s *Store) FirstPrompt(taskID string) (text string, err error) {
	err = s.db.QueryRow(`SELECT ifnull((SELECT step ->> '$.text' FROM steps WHERE task_id = ? AND key = 'prompt1'), '')`, taskID).Scan(&text)
	return text, s.fault(err)
}
