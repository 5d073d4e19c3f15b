package store

import (
	"bytes"
	"cmp"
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
	// TooNew is set when a newer build stored the task with a key that this one does not know. The key may ask
	// for a protection, so the task may be shown, but nothing may run it, change it or touch its files.
	TooNew *api.Fault
	// Err is set when the task cannot be used: its row cannot be read or, for the supervisor, it is TooNew.
	Err error
}

// selectRecords reads the tasks that fit a WHERE clause. A task that cannot be read hides no other.
func (s *Store) selectRecords(tx *sql.Tx, withHistory bool, where string, args ...any) ([]Record, error) {
	records, err := collect(tx, s.scanRecord, `SELECT id, seen, shelf, state FROM tasks WHERE `+where, args...)
	if err != nil || !withHistory {
		return records, err
	}
	for i := range records {
		r := &records[i]
		if r.Err == nil && r.State.Round.N > 0 {
			r.History, err = collect(tx, scanJSON[task.Round], `SELECT round FROM rounds WHERE task_id = ? ORDER BY n`, r.State.ID)
			r.Err = s.fault(err)
		}
	}
	return records, nil
}

func (s *Store) scanRecord(rows *sql.Rows, r *Record) error {
	var group Group
	var raw sql.RawBytes
	if err := rows.Scan(&r.State.ID, &r.ReadEnds, &group, &raw); err != nil {
		return err
	}
	r.Err = s.fault(r.decode(raw))
	setAside := group == Orphaned && r.State.Stage != task.Ended
	switch {
	case r.Err != nil:
	case s.runsTasks && r.TooNew != nil:
		r.Err = r.TooNew
		s.tooNew.Store(r.State.ID, r.TooNew)
	case !s.runsTasks && setAside:
		r.showAsOrphan()
	}
	return nil
}

func (r *Record) decode(raw []byte) error {
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	strictErr := strict.Decode(&r.State)
	if strictErr == nil {
		return nil
	}
	err := json.Unmarshal(raw, &r.State)
	if err == nil {
		key := strings.TrimPrefix(strictErr.Error(), "json: unknown field ")
		r.TooNew = api.Usage("store.task_too_new", "task", r.State.ID, "key", api.Clip(key, 80))
	}
	return err
}

// setAsideTooNew lists as orphans the unfinished tasks that this supervisor may not touch, and leaves
// their states as they are. A reader would otherwise take them for its work, and wait for them.
func (s *Store) setAsideTooNew() error {
	return s.transact(func(tx *sql.Tx) error {
		records, err := s.selectRecords(tx, false, `shelf = 'live'`)
		if err != nil {
			return err
		}
		for i := range records {
			if records[i].TooNew == nil {
				continue
			}
			if _, err := tx.Exec(`UPDATE tasks SET shelf = 'orphaned', asking = 0 WHERE id = ?`, records[i].State.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// showAsOrphan makes the state of a task that was set aside agree with its group.
func (r *Record) showAsOrphan() {
	r.State.Stage = task.Ended
	r.State.Outcome = api.Orphaned
	r.State.Fault = cmp.Or(r.TooNew, api.Fail(api.KindCrash, "task.abandoned"))
	r.State.Asks = nil
}
