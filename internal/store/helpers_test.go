package store

import (
	"errors"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func newHome(t *testing.T) home.Dir { return home.Dir(t.TempDir()) }

func openAs(t *testing.T, dir home.Dir, known formats) *Store {
	t.Helper()
	s, err := open(dir, known)
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func writer(t *testing.T, dir home.Dir) *Store { return openAs(t, dir, knownFormats()) }

func reader(t *testing.T, dir home.Dir) *Store {
	t.Helper()
	s, err := Read(dir)
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func execute(t *testing.T, s *Store, query string, args ...any) {
	t.Helper()
	_, err := s.db.Exec(query, args...)
	assert.NoError(t, err)
}

func queryValue[T any](t *testing.T, s *Store, query string, args ...any) (value T) {
	t.Helper()
	assert.NoError(t, s.db.QueryRow(query, args...).Scan(&value))
	return value
}

func formatOf(t *testing.T, s *Store) int { return queryValue[int](t, s, "PRAGMA user_version") }

func codeOf(err error) string {
	fault, _ := errors.AsType[*api.Fault](err)
	return api.Value(fault).Code
}

func queued(id, project, name string) task.State {
	return task.State{ID: id, Spec: api.Spec{Project: project, Origin: project, Name: name}, Stage: task.Preparing}
}

func create(t *testing.T, s *Store, states ...task.State) {
	t.Helper()
	assert.NoError(t, s.Create(states))
}

func get(t *testing.T, s *Store, id string) Record {
	t.Helper()
	records, err := s.Get(id, true)
	assert.NoError(t, err)
	if len(records) != 1 {
		t.Fatalf("%s has %d records", id, len(records))
	}
	return records[0]
}

func end(t *testing.T, s *Store, id string, outcome api.Status, at float64) {
	t.Helper()
	state := get(t, s, id).State
	state.Stage = task.Ended
	state.Outcome = outcome
	state.Ends++
	state.UpdatedAt = at
	assert.NoError(t, s.Save(Change{State: &state}))
}

func idsOf(records []Record) (ids []string) {
	for i := range records {
		ids = append(ids, records[i].State.ID)
	}
	return ids
}

// expect compares the result of a call that must not fail.
func expect[T any](t *testing.T, what string, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		assert.NoError(t, err)
		assert.Equal(t, what, got, want)
	}
}
