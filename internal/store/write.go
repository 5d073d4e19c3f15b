package store

import (
	"database/sql"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
)

// Group is the group that a task is listed in.
type Group string

// The groups, as the column shelf holds them.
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

// Create stores a run, all or nothing. It refuses a name that an unfinished task holds.
func (s *Store) Create(states []task.State) error {
	err := s.transact(func(tx *sql.Tx) error {
		for i := range states {
			if err := s.insert(tx, &states[i]); err != nil {
				return err
			}
		}
		return s.checkRoomToGrow(tx, maxFileBytes())
	})
	if err == nil {
		s.keepReserve()
	}
	return err
}

func (s *Store) insert(tx *sql.Tx, t *task.State) error {
	if !sharesNameWithEarlierTask(t) {
		if err := checkNameFree(tx, t.Spec.Name, t.Spec.Project); err != nil {
			return err
		}
	}
	state := jsonText(t)
	if err := s.raiseFormatFor(tx, state); err != nil {
		return err
	}
	runID, n := api.SplitID(t.ID)
	_, err := tx.Exec(`INSERT INTO tasks (id, run_id, n, project, origin, name, shelf, asking, ends, updated_at, state)
		VALUES (?, ?, ?, ?, ?, ?, 'live', 0, 0, ?, ?)`,
		t.ID, runID, n, t.Spec.Project, t.Spec.Origin, api.OrNull(t.Spec.Name), t.UpdatedAt, state)
	return err
}

func checkNameFree(tx *sql.Tx, name, project string) error {
	if name == "" {
		return nil
	}
	holders, err := collect(tx, scanValue[string], `SELECT id FROM tasks INDEXED BY tasks_by_name
		WHERE name = ? AND project = ? AND shelf != 'finished' LIMIT 1`, name, project)
	if len(holders) > 0 {
		return api.Usage("usage.name_taken", "name", name, "task", holders[0])
	}
	return err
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
			if err := s.saveState(tx, c.State); err != nil {
				return err
			}
			if err := markReadIfLost(tx, c.State); err != nil {
				return err
			}
			if err := saveSteps(tx, c.State.ID, c.Steps); err != nil {
				return err
			}
			if err := saveEffects(tx, c.State.ID, c.Effects); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) saveState(tx *sql.Tx, t *task.State) error {
	// The state of a task that is too new has lost the unknown key on its way here.
	if fault, found := s.tooNew.Load(t.ID); found {
		return fault.(*api.Fault)
	}
	state := jsonText(t)
	if err := s.raiseFormatFor(tx, state); err != nil {
		return err
	}
	_, err := tx.Exec(`UPDATE tasks SET shelf = ?, asking = ?, ends = ?, updated_at = ?, state = ? WHERE id = ?`,
		GroupOf(t.Status()), len(t.Asks) > 0, t.Ends, t.UpdatedAt, state, t.ID)
	return err
}

// saveSteps gives a new step the next number, and updates a known one in its place.
func saveSteps(tx *sql.Tx, taskID string, steps []api.Step) error {
	for _, step := range steps {
		_, err := tx.Exec(`INSERT INTO steps VALUES (?1, (SELECT ifnull(max(n), 0) + 1 FROM steps WHERE task_id = ?1), ?2, ?3)
			ON CONFLICT (task_id, key) DO UPDATE SET step = excluded.step`, taskID, step.Key, jsonText(api.FullStep{Step: step, StepDetail: step.Detail}))
		if err != nil {
			return err
		}
	}
	return nil
}

func saveEffects(tx *sql.Tx, taskID string, effects []task.Effect) error {
	for _, effect := range effects {
		var err error
		switch e := effect.(type) {
		case task.Record:
			_, err = tx.Exec(`INSERT INTO rounds VALUES (?, ?, ?)`, taskID, e.Round.N, jsonText(e.Round))
		case task.Confirm:
			_, err = tx.Exec(`INSERT INTO receipts VALUES (?, ?, ?)`, taskID, e.Receipt.CommandID, jsonText(e.Receipt))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes a run.
func (s *Store) Remove(runID string) error {
	return s.exec(`DELETE FROM tasks WHERE run_id = ?`, runID)
}

// MarkRead clears the unread flag of the tasks, as far as the endings that were shown.
func MarkRead(dir home.Dir, tasks []api.Task) error {
	// A flag that a power cut brings back costs less than a sync on every read.
	s, err := connectForWriting(dir, "_pragma=synchronous(NORMAL)")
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
