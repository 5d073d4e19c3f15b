package store

import (
	"errors"
	"os"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func TestAHomeWithNothingStoredIsEmpty(t *testing.T) {
	dir := newHome(t)
	_, err := Read(dir)
	assert.Equal(t, "empty with no file", errors.Is(err, ErrEmpty), true)
	assert.NoError(t, os.WriteFile(dir.Database(), nil, 0o600))
	_, err = Read(dir)
	assert.Equal(t, "empty before the first migration", errors.Is(err, ErrEmpty), true)
}

func TestARunIsStoredWholeOrNotAtAll(t *testing.T) {
	s := writer(t, newHome(t))
	create(t, s, queued("task_a_1", "/p", "taken"))
	second := []task.State{queued("task_b_1", "/p", ""), queued("task_b_2", "/p", "taken")}
	assert.Equal(t, "the fault", codeOf(s.Create(second)), "usage.name_taken")
	expect[[]string](t, "runs", []string{"run_a"})(s.IDsWithPrefix("run_"))

	create(t, s, queued("task_c_1", "/other", "taken"))
	end(t, s, "task_a_1", api.OK, 1)
	create(t, s, second...)
	for project, want := range map[string]string{"/p": "task_b_2", "/other": "task_c_1", "/third": "task_b_2"} {
		id, local, err := s.Named("taken", project)
		assert.NoError(t, err)
		assert.Equal(t, "the holder in "+project, []any{id, local}, []any{want, project != "/third"})
	}
}

func TestAChangeIsStoredWholeOrNotAtAll(t *testing.T) {
	s := writer(t, newHome(t))
	state := queued("task_a_1", "/p", "")
	create(t, s, state)
	state.Round.N = 1
	round := task.Record{Round: state.Round}
	receipt := task.Confirm{Receipt: api.Receipt{CommandID: "cmd_1", Queued: 3}}
	assert.NoError(t, s.Save(Change{State: &state, Effects: []task.Effect{round, receipt}, Steps: []api.Step{{Key: "a", Text: "first"}}}))
	assert.NoError(t, s.Save(Change{State: &state, Steps: []api.Step{{Key: "b", Text: "second"}, {Key: "a", Text: "first, updated"}}}))

	state.Session = "lost"
	if s.Save(Change{State: &state, Effects: []task.Effect{round}, Steps: []api.Step{{Key: "c"}}}) == nil {
		t.Fatal("a round was recorded twice")
	}
	stored := get(t, s, state.ID)
	assert.Equal(t, "session and rounds", []any{stored.State.Session, len(stored.History)}, []any{"", 1})
	expect(t, "steps", []api.Step{{TaskID: state.ID, N: 1, Text: "first, updated"}, {TaskID: state.ID, N: 2, Text: "second"}})(s.Steps(state.ID, 0))
	expect(t, "the receipt", &receipt.Receipt)(s.Receipt(api.Command{ID: "cmd_1", TaskID: state.ID}))
	expect[*api.Receipt](t, "another command's receipt", nil)(s.Receipt(api.Command{ID: "cmd_2", TaskID: state.ID}))

	assert.NoError(t, s.Remove("run_a"))
	left := queryValue[int](t, s, `SELECT (SELECT count(*) FROM steps) + (SELECT count(*) FROM rounds) + (SELECT count(*) FROM receipts)`)
	assert.Equal(t, "rows left by a removed run", left, 0)
}

func TestListsAndCountsFollowTheTasks(t *testing.T) {
	s := writer(t, newHome(t))
	create(t, s, queued("task_a_1", "/p", ""), queued("task_a_2", "/p", ""))
	create(t, s, queued("task_b_1", "/q", ""))
	create(t, s, queued("task_c_1", "/p", ""))
	end(t, s, "task_a_1", api.OK, 10)
	end(t, s, "task_a_2", api.Failed, 30)
	end(t, s, "task_b_1", api.OK, 20)
	end(t, s, "task_c_1", api.Orphaned, 5)
	lists := func(project string, recent, finished int, ids ...string) {
		t.Helper()
		records, count, err := s.List(project, recent, false)
		assert.NoError(t, err)
		assert.Equal(t, "tasks and count", []any{idsOf(records), count}, []any{ids, finished})
	}
	lists("", 2, 3, "task_c_1", "task_a_2", "task_b_1")
	lists("/q", 9, 1, "task_b_1")
	expect(t, "old runs", []string{"run_b"})(s.OldRuns(25, ""))
	expect(t, "a project's old runs", []string{"run_a"})(s.OldRuns(99, "/p"))

	assert.NoError(t, s.Save(Change{State: new(queued("task_b_1", "/q", ""))}))
	assert.NoError(t, s.Remove("run_a"))
	lists("", 9, 0, "task_b_1", "task_c_1")
}

func TestMarkingOneEndingReadDoesNotHideTheNext(t *testing.T) {
	dir := newHome(t)
	s := writer(t, dir)
	create(t, s, queued("task_a_1", "/p", ""))
	end(t, s, "task_a_1", api.OK, 1)
	r := reader(t, dir)
	before, err := r.Version()
	assert.NoError(t, err)
	end(t, s, "task_a_1", api.OK, 2)
	after, err := r.Version()
	assert.NoError(t, err)
	assert.Equal(t, "the reader sees a write", after != before, true)

	for _, c := range []struct {
		ends   int
		unread bool
	}{{ends: 1, unread: true}, {ends: 2}, {ends: 1}} {
		assert.NoError(t, MarkRead(dir, []api.Task{{TaskID: "task_a_1", Ends: c.ends}}))
		expect(t, "unread", c.unread)(r.HasUnread("run_a"))
	}
}

func TestADamagedTaskHidesNoOther(t *testing.T) {
	s := writer(t, newHome(t))
	create(t, s, queued("task_a_1", "/p", ""), queued("task_a_2", "/p", ""))
	execute(t, s, `UPDATE tasks SET state = '{"ends": ' WHERE n = 1`)
	records, err := s.Unfinished()
	assert.NoError(t, err)
	assert.Equal(t, "tasks", idsOf(records), []string{"task_a_1", "task_a_2"})
	assert.Equal(t, "faults", []string{codeOf(records[0].Err), codeOf(records[1].Err)}, []string{"store.unreadable", ""})
}

func TestAFullDiskIsToldFromADamagedFile(t *testing.T) {
	s := writer(t, newHome(t))
	execute(t, s, "PRAGMA max_page_count=1")
	big := queued("task_a_1", strings.Repeat("p", 1<<16), "")
	assert.Equal(t, "with no room", codeOf(s.Create([]task.State{big})), "store.unwritable")

	dir := newHome(t)
	assert.NoError(t, os.WriteFile(dir.Database(), []byte(strings.Repeat("garbage ", 1000)), 0o600))
	_, err := Open(dir)
	assert.Equal(t, "with a damaged file", codeOf(err), "store.unreadable")
}
