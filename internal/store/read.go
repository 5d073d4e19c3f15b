package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"de-run/internal/api"
)

// idColumn is the column that holds the ID of a run or of a task.
func idColumn(id string) string {
	if strings.HasPrefix(id, "run_") {
		return "run_id"
	}
	return "id"
}

// withID is the condition that a task is one of those that the ID of a run, a range or a task stands for. Its ?1 is arg.
func withID(id string) (condition, arg string) {
	if runID, numbers, isRange := api.SplitRangeID(id); isRange {
		return fmt.Sprintf(`run_id = ?1 AND n BETWEEN %d AND %d`, numbers.First, numbers.Last), runID
	}
	return idColumn(id) + ` = ?1`, id
}

// inProject is the condition that a task is in the project given as ?1. An empty project means every project.
func inProject(project string) string {
	if project == "" {
		return `?1 = ''`
	}
	return `project = ?1`
}

// Get returns a task, or all the tasks of a run or a range in order.
func (s *Store) Get(id string, withHistory bool) (records []Record, err error) {
	hasID, arg := withID(id)
	err = s.transact(func(tx *sql.Tx) (err error) {
		records, err = s.selectRecords(tx, withHistory, hasID+` ORDER BY n`, arg)
		return err
	})
	return records, err
}

// List returns, for one project or all, every unfinished task and the latest finished ones, with
// the count of all finished ones. The list is one moment's view, so a task that moves is seen once.
func (s *Store) List(project string, recent int, withHistory bool) (records []Record, finished int, err error) {
	err = s.transact(func(tx *sql.Tx) error {
		// The + keeps SQLite from scanning every task to get them in order.
		unfinished, err := s.selectRecords(tx, withHistory, inProject(project)+` AND shelf IN ('live', 'orphaned') ORDER BY +rowid`, project)
		if err != nil {
			return err
		}
		latest, err := s.selectRecords(tx, withHistory, inProject(project)+` AND shelf = 'finished' ORDER BY updated_at DESC LIMIT ?2`, project, recent)
		if err != nil {
			return err
		}
		records = append(unfinished, latest...)
		return tx.QueryRow(`SELECT ifnull(sum(tasks), 0) FROM finished WHERE project = ?`, project).Scan(&finished)
	})
	return records, finished, err
}

// Unfinished returns every live or orphaned task.
func (s *Store) Unfinished() ([]Record, error) {
	records, _, err := s.List("", 0, false)
	return records, err
}

// MakerOfSession returns the task that made an engine's session, or none. It scans the tasks.
func (s *Store) MakerOfSession(session string) (records []Record, err error) {
	const madeSession = `iif(json_valid(state), state ->> '$.session' = ? AND state ->> '$.spec.session' IS NULL, 0)`
	err = s.transact(func(tx *sql.Tx) (err error) {
		records, err = s.selectRecords(tx, false, madeSession+` LIMIT 1`, session)
		return err
	})
	return records, err
}

// RunFlags is what a wait needs to know of a run or a task.
type RunFlags struct{ Live, Asking bool }

// RunFlags costs the same for a run of any size.
func (s *Store) RunFlags(id string) (flags RunFlags, err error) {
	hasID, arg := withID(id)
	anyTask := func(condition string) string {
		return `EXISTS (SELECT 1 FROM tasks WHERE ` + hasID + ` AND ` + condition + `)`
	}
	err = s.db.QueryRow(`SELECT `+anyTask(`shelf = 'live'`)+`, `+anyTask(`asking`), arg).Scan(&flags.Live, &flags.Asking)
	return flags, s.fault(err)
}

// CountLive reads no task's state.
func (s *Store) CountLive() (count int, err error) {
	err = s.db.QueryRow(`SELECT count(*) FROM tasks INDEXED BY tasks_by_age WHERE shelf = 'live'`).Scan(&count)
	return count, s.fault(err)
}

// HasUnread reports whether a run or a task has ended since it was last read.
func (s *Store) HasUnread(id string) (found bool, err error) {
	hasID, arg := withID(id)
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM tasks WHERE `+hasID+`
		AND shelf IN ('finished', 'orphaned') AND seen < ends)`, arg).Scan(&found)
	return found, s.fault(err)
}

// Version changes whenever another connection has written.
func (s *Store) Version() (version int64, err error) {
	err = s.db.QueryRow(`PRAGMA data_version`).Scan(&version)
	return version, s.fault(err)
}

// IDsWithPrefix returns a few of the IDs that begin with prefix, in order.
func (s *Store) IDsWithPrefix(prefix string) ([]string, error) {
	column := idColumn(prefix)
	// Every character of an ID sorts before ~.
	ids, err := collect(s.db, scanValue[string],
		`SELECT DISTINCT `+column+` FROM tasks WHERE `+column+` >= ?1 AND `+column+` < ?1 || '~' ORDER BY 1 LIMIT 4`, prefix)
	return ids, s.fault(err)
}

// Named returns the newest task with the name that was started in or for the
// project or, with local false, the newest anywhere.
func (s *Store) Named(name, project string) (id string, local bool, err error) {
	err = s.db.QueryRow(`SELECT id, ?2 IN (project, origin) FROM tasks WHERE name = ?1 ORDER BY 2 DESC, rowid DESC LIMIT 1`,
		name, project).Scan(&id, &local)
	if errors.Is(err, sql.ErrNoRows) {
		return "", false, nil
	}
	return id, local, s.fault(err)
}

// Steps returns a task's log after step since.
func (s *Store) Steps(taskID string, since int) ([]api.Step, error) {
	steps, err := collect(s.db, scanStep, `SELECT task_id, n, step FROM steps WHERE task_id = ? AND n > ? ORDER BY n`, taskID, since)
	return steps, s.fault(err)
}

func scanStep(rows *sql.Rows, step *api.Step) error {
	var raw sql.RawBytes
	if err := rows.Scan(&step.TaskID, &step.N, &raw); err != nil {
		return err
	}
	return json.Unmarshal(raw, step)
}

// Receipt returns the answer that a command already had, or nil.
func (s *Store) Receipt(c api.Command) (*api.Receipt, error) {
	found, err := collect(s.db, scanJSON[api.Receipt], `SELECT receipt FROM receipts WHERE task_id = ? AND command_id = ?`, c.TaskID, c.ID)
	if len(found) == 0 {
		return nil, s.fault(err)
	}
	return &found[0], nil
}

// AnsweredOrUnfinished returns those of the commands that have a receipt, or whose task is not finished.
func (s *Store) AnsweredOrUnfinished(commands []api.Command) ([]api.Command, error) {
	found, err := collect(s.db, scanJSON[api.Command], `SELECT command.value FROM json_each(?) AS command
		CROSS JOIN tasks ON tasks.id = command.value ->> 'task_id'
		WHERE shelf != 'finished' OR EXISTS (SELECT 1 FROM receipts WHERE task_id = tasks.id AND command_id = command.value ->> 'id')
		ORDER BY command.key`, jsonText(commands))
	return found, s.fault(err)
}

// OldRuns lists the runs whose tasks all finished before the time and, if one is given, belong to the project.
// A run with a task that is too new is left out, since this build cannot tell whether its files hold unapplied work.
func (s *Store) OldRuns(before float64, project string) (runs []string, err error) {
	candidates, err := collect(s.db, scanValue[string], `SELECT run_id FROM tasks GROUP BY run_id
		HAVING min(shelf = 'finished' AND updated_at < ?1 AND ?2 IN ('', project))`, before, project)
	if err != nil {
		return nil, s.fault(err)
	}
	for _, runID := range candidates {
		records, err := s.Get(runID, false)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(records, func(r Record) bool { return r.TooNew != nil }) {
			runs = append(runs, runID)
		}
	}
	return runs, nil
}
