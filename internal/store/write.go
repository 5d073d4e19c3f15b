package store

import (
	"database/sql"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
)

// Group is the group that a task is listed in.
type Group string

// The shelves.
const (
	Live     Group = "live"
	Orphaned Group = "orphaned"
	Finished Group = "finished"
)

// GroupOf is the group for a status.
func GroupOf(status api.Status) Group {
	switch {
	case status == api.Orphaned:
		return Orphaned
	case status.Ended():
		return Finished
	}
	return Live
}

func text(v any) string {
	raw, _ := api.Marshal(v) // its raw parts were all parsed on their way in
	return string(raw)
}

// Create stores a run, all or nothing. It refuses a name that an unfinished task holds.
func (s *Store) Create(states []task.State) error {
	return s.transact(func(tx *sql.Tx) error {
		for i := range states {
			t := &states[i]
			if t.Spec.Name != "" {
				holders, err := collect(tx, scanValue[string], `SELECT id FROM tasks INDEXED BY tasks_by_name
					WHERE name = ? AND project = ? AND shelf != 'finished' LIMIT 1`, t.Spec.Name, t.Spec.Project)
				if err != nil {
					return err
				}
				if len(holders) > 0 {
					return api.Usage("usage.name_taken", "name", t.Spec.Name, "task", holders[0])
				}
			}
			runID, n := api.SplitID(t.ID)
			_, err := tx.Exec(`INSERT INTO tasks (id, run_id, n, project, origin, name, shelf, asking, ends, updated_at, state)
				VALUES (?, ?, ?, ?, ?, ?, 'live', 0, 0, ?, ?)`,
				t.ID, runID, n, t.Spec.Project, t.Spec.Origin, api.OrNull(t.Spec.Name), t.UpdatedAt, text(t))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Change is a task's new state, with the effects and log steps that are stored with it.
type Change struct {
	State   *task.State
	Effects []task.Effect
	Steps   []api.Step
}

// Save stores changes in one transaction, which is on disk when it returns.
func (s *Store) Save(changes ...Change) error {
	return s.transact(func(tx *sql.Tx) error {
		for _, c := range changes {
			if err := save(tx, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func save(tx *sql.Tx, c Change) (err error) {
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = tx.Exec(query, args...)
		}
	}
	t := c.State
	exec(`UPDATE tasks SET shelf = ?, asking = ?, ends = ?, updated_at = ?, state = ? WHERE id = ?`,
		GroupOf(t.Status()), len(t.Asks) > 0, t.Ends, t.UpdatedAt, text(t), t.ID)
	for _, step := range c.Steps {
		exec(`INSERT INTO steps VALUES (?1, (SELECT ifnull(max(n), 0) + 1 FROM steps WHERE task_id = ?1), ?2, ?3)
			ON CONFLICT (task_id, key) DO UPDATE SET step = excluded.step`, t.ID, step.Key, text(step))
	}
	for _, effect := range c.Effects {
		switch e := effect.(type) {
		case task.Record:
			exec(`INSERT INTO rounds VALUES (?, ?, ?)`, t.ID, e.Round.N, text(e.Round))
		case task.Confirm:
			exec(`INSERT INTO receipts VALUES (?, ?, ?)`, t.ID, e.Receipt.CommandID, text(e.Receipt))
		}
	}
	return err
}

// Remove deletes a run.
func (s *Store) Remove(runID string) error {
	_, err := s.db.Exec(`DELETE FROM tasks WHERE run_id = ?`, runID)
	return s.fault(err)
}

// MarkRead clears the unread flag of the tasks, as far as the endings that were shown.
func MarkRead(dir home.Dir, tasks []api.Task) error {
	// A flag that a power cut brings back costs less than a sync on every read.
	s, err := connect(dir.Database(), writing+"&_pragma=synchronous(NORMAL)")
	if err != nil {
		return err
	}
	defer s.Close()
	return s.transact(func(tx *sql.Tx) error {
		for i := range tasks {
			if _, err := tx.Exec(`UPDATE tasks SET seen = ?1 WHERE id = ?2 AND seen < ?1`, tasks[i].Ends, tasks[i].TaskID); err != nil {
				return err
			}
		}
		return nil
	})
}
