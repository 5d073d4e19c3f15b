package store

import (
	"database/sql"
	"encoding/json"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// Record is a stored task.
type Record struct {
	State   task.State
	History []task.Round
	// ReadEnds is the last ending that a caller has read.
	ReadEnds int
	// Err is set, with only State.ID, when the row cannot be read.
	Err error
}

func scanJSON[T any](rows *sql.Rows, v *T) error {
	var raw sql.RawBytes
	if err := rows.Scan(&raw); err != nil {
		return err
	}
	return json.Unmarshal(raw, v)
}

func (s *Store) records(tx *sql.Tx, history bool, where string, args ...any) ([]Record, error) {
	all, err := collect(tx, func(rows *sql.Rows, r *Record) error {
		var raw sql.RawBytes
		err := rows.Scan(&r.State.ID, &r.ReadEnds, &raw)
		r.Err = s.fault(json.Unmarshal(raw, &r.State))
		return err
	}, `SELECT id, seen, state FROM tasks WHERE `+where, args...)
	for i := range all {
		if r := &all[i]; history && r.Err == nil && r.State.Round.N > 0 {
			r.History, r.Err = collect(tx, scanJSON[task.Round], `SELECT round FROM rounds WHERE task_id = ? ORDER BY n`, r.State.ID)
			r.Err = s.fault(r.Err)
		}
	}
	return all, err
}

// column is the one that an ID of a run or a task is found in.
func column(id string) string {
	if strings.HasPrefix(id, "run_") {
		return "run_id"
	}
	return "id"
}

// Get returns a task, or all the tasks of a run in order.
func (s *Store) Get(id string, history bool) (all []Record, err error) {
	err = s.transact(func(tx *sql.Tx) (err error) {
		all, err = s.records(tx, history, column(id)+` = ? ORDER BY n`, id)
		return err
	})
	return all, err
}

// List returns, for one project or all, every unfinished task and the latest
// finished ones, with the count of those. It is one moment's view, so a task that moves is seen once.
func (s *Store) List(project string, recent int, history bool) (all []Record, finished int, err error) {
	within := `?1 = '' AND `
	if project != "" {
		within = `project = ?1 AND `
	}
	err = s.transact(func(tx *sql.Tx) error {
		open, err := s.records(tx, history, within+`shelf IN ('live', 'orphaned') ORDER BY +rowid`, project)
		if err != nil {
			return err
		}
		latest, err := s.records(tx, history, within+`shelf = 'finished' ORDER BY updated_at DESC LIMIT ?2`, project, recent)
		if all = append(open, latest...); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT ifnull(sum(tasks), 0) FROM finished WHERE project = ?`, project).Scan(&finished)
	})
	return all, finished, err
}

// Unfinished returns every live or orphaned task.
func (s *Store) Unfinished() ([]Record, error) {
	all, _, err := s.List("", 0, false)
	return all, err
}

// RunFlags is what a wait needs to know of a run or a task.
type RunFlags struct{ Live, Asking bool }

// RunFlags costs the same for a run of any size.
func (s *Store) RunFlags(id string) (o RunFlags, err error) {
	from := `EXISTS (SELECT 1 FROM tasks WHERE ` + column(id) + ` = ?1 AND `
	err = s.db.QueryRow(`SELECT `+from+`shelf = 'live'), `+from+`asking)`, id).Scan(&o.Live, &o.Asking)
	return o, s.fault(err)
}

// HasUnread reports whether a run or a task has ended since it was last read.
func (s *Store) HasUnread(id string) (found bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM tasks WHERE `+column(id)+` = ?
		AND shelf IN ('finished', 'orphaned') AND seen < ends)`, id).Scan(&found)
	return found, s.fault(err)
}

// Version changes whenever another connection has written.
func (s *Store) Version() (v int64, err error) {
	err = s.db.QueryRow(`PRAGMA data_version`).Scan(&v)
	return v, s.fault(err)
}

// IDsWithPrefix returns a few of the IDs that begin with prefix, in order.
func (s *Store) IDsWithPrefix(prefix string) ([]string, error) {
	c := column(prefix)
	ids, err := collect(s.db, scanValue[string],
		`SELECT DISTINCT `+c+` FROM tasks WHERE `+c+` >= ?1 AND `+c+` < ?1 || '~' ORDER BY 1 LIMIT 4`, prefix)
	return ids, s.fault(err)
}

// Named returns the newest task with the name that was started in or for the
// project or, with local false, the newest anywhere.
func (s *Store) Named(name, project string) (id string, local bool, err error) {
	err = s.db.QueryRow(`SELECT id, ?2 IN (project, origin) FROM tasks WHERE name = ?1 ORDER BY 2 DESC, rowid DESC LIMIT 1`,
		name, project).Scan(&id, &local)
	if err == sql.ErrNoRows {
		return "", false, nil
	}
	return id, local, s.fault(err)
}

// Steps returns a task's log after step since.
func (s *Store) Steps(taskID string, since int) ([]api.Step, error) {
	steps, err := collect(s.db, func(rows *sql.Rows, step *api.Step) error {
		var raw sql.RawBytes
		if err := rows.Scan(&step.TaskID, &step.N, &raw); err != nil {
			return err
		}
		return json.Unmarshal(raw, step)
	}, `SELECT task_id, n, step FROM steps WHERE task_id = ? AND n > ? ORDER BY n`, taskID, since)
	return steps, s.fault(err)
}

// Receipt returns the answer that a command already had, or nil.
func (s *Store) Receipt(c api.Command) (*api.Receipt, error) {
	found, err := collect(s.db, scanJSON[api.Receipt], `SELECT receipt FROM receipts WHERE task_id = ? AND command_id = ?`, c.TaskID, c.ID)
	if len(found) == 0 {
		return nil, s.fault(err)
	}
	return &found[0], nil
}

// OldRuns lists the runs whose tasks all finished before the time and, if one is given, belong to the project.
func (s *Store) OldRuns(before float64, project string) ([]string, error) {
	runs, err := collect(s.db, scanValue[string], `SELECT run_id FROM tasks GROUP BY run_id
		HAVING min(shelf = 'finished' AND updated_at < ?1 AND ?2 IN ('', project))`, before, project)
	return runs, s.fault(err)
}
