package store

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

const format1Rows = `
	INSERT INTO tasks VALUES ('task_a_1', 'run_a', 1, '/p', '/p', 'old', 'live', 0, 1, 0, 5,
		'{"id": "task_a_1", "session": "ses_a", "stage": "ended", "outcome": "ok", "ends": 1, "round": {"n": 1}}');
	UPDATE tasks SET shelf = 'finished';
	INSERT INTO tasks VALUES ('task_b_1', 'run_b', 1, '/p', '/p', NULL, 'live', 1, 0, 0, 6, '{"id": "task_b_1", "stage": "running"}');
	INSERT INTO rounds VALUES ('task_a_1', 1, '{"n": 1}');
	INSERT INTO steps VALUES ('task_a_1', 1, 'k', '{"text": "hi"}');`

// homeOfFormat has the rows of format 1, migrated as a build whose newest format is n would have.
func homeOfFormat(t *testing.T, n int) home.Dir {
	dir := newHome(t)
	first := openAs(t, dir, knownFormats()[:1])
	execute(t, first, format1Rows)
	first.Close()
	s := openAs(t, dir, knownFormats()[:n])
	execute(t, s, fmt.Sprint("PRAGMA user_version=", n))
	execute(t, s, "DROP INDEX unread; DROP INDEX unread_by_project") // older builds made none
	s.Close()
	return dir
}

// supervisorOnly are the methods that run only after Open has migrated.
var supervisorOnly = strings.Fields("Close Create Save Remove Scrub UsingReserve OldRuns AnsweredOrUnfinished AddProcess RemoveProcess Processes KnownAPI RememberAPI")

// reads has a check of format1Rows for every other method.
var reads = map[string]func(*testing.T, *Store){
	"Get": func(t *testing.T, s *Store) {
		r := get(t, s, "run_a")
		assert.NoError(t, r.Err)
		assert.Equal(t, "status and rounds", []any{r.State.Status(), len(r.History)}, []any{api.OK, 1})
	},
	"List": func(t *testing.T, s *Store) {
		for _, project := range []string{"", "/p"} {
			records, finished, err := s.List(project, 5, true)
			assert.NoError(t, err)
			assert.Equal(t, "tasks and count", []any{idsOf(records), finished}, []any{[]string{"task_b_1", "task_a_1"}, 1})
		}
	},
	"Receipt": func(t *testing.T, s *Store) {
		receipt, err := s.Receipt(api.Command{TaskID: "task_a_1", ID: "never sent"})
		assert.NoError(t, err)
		assert.Equal(t, "receipt", receipt, nil)
	},
	"Unfinished": func(t *testing.T, s *Store) {
		records, err := s.Unfinished()
		expect(t, "tasks", []string{"task_b_1"})(idsOf(records), err)
	},
	"RunFlags": func(t *testing.T, s *Store) {
		expect(t, "flags", RunFlags{Live: true, Asking: true})(s.RunFlags("run_b"))
	},
	"Winner": func(t *testing.T, s *Store) {
		attempt := &task.State{ID: "task_a_2", Spec: api.Spec{Attempts: api.TaskRange{First: 1, Last: 2}}}
		expect(t, "winner", "")(s.Winner(attempt))
	},
	"StandingFor": func(t *testing.T, s *Store) {
		leader, err := s.StandingFor(&task.State{ID: "task_b_2", Spec: api.Spec{Attempts: api.TaskRange{First: 1, Last: 2}}})
		expect(t, "leader", "task_b_1")(leader.ID, err)
	},
	"LockHolders": func(t *testing.T, s *Store) {
		holders, err := s.LockHolders(Live)
		expect(t, "holders", 0)(len(holders), err)
	},
	"HasHeldUpChild": func(t *testing.T, s *Store) { expect(t, "found", false)(s.HasHeldUpChild()) },
	"HasUnread":      func(t *testing.T, s *Store) { expect(t, "unread", true)(s.HasUnread("task_a_1")) },
	"UnsentChildrenSince": func(t *testing.T, s *Store) {
		children, err := s.UnsentChildrenSince("run_a")
		expect(t, "children", 0)(len(children), err)
	},
	"Version": func(t *testing.T, s *Store) {
		_, err := s.Version()
		assert.NoError(t, err)
	},
	"IDsWithPrefix": func(t *testing.T, s *Store) { expect(t, "IDs", []string{"task_a_1"})(s.IDsWithPrefix("task_a")) },
	"Named": func(t *testing.T, s *Store) {
		id, _, err := s.Named("old", "/p")
		expect(t, "ID", "task_a_1")(id, err)
	},
	"MakerOfSession": func(t *testing.T, s *Store) {
		records, err := s.MakerOfSession("ses_a")
		expect(t, "tasks", []string{"task_a_1"})(idsOf(records), err)
	},
	"EachRound": func(t *testing.T, s *Store) {
		for since, want := range map[float64][]string{5: {"old"}, 6: nil} {
			var names []string
			err := s.EachRound("/p", since, func(r *TaskRound) { names = append(names, r.Name) })
			expect(t, "tasks", want)(names, err)
		}
	},
	"CountUnread": func(t *testing.T, s *Store) { expect(t, "count", 1)(s.CountUnread("/p", 5)) },
	"Unread":      func(t *testing.T, s *Store) { expect(t, "IDs", []string{"task_a_1"})(s.Unread("", false, 5)) },
	"FinishedAmong": func(t *testing.T, s *Store) {
		expect(t, "IDs", []string{"task_a_1"})(s.FinishedAmong([]string{"task_a_1", "task_b_1", "task_c_1"}, "/p"))
	},
	"Awaited": func(t *testing.T, s *Store) {
		expect(t, "tasks", Awaited{Live: []string{"task_b_1"}, Unread: []string{"task_a_1"}, Asking: true})(s.Awaited("/p"))
	},
	"LiveRuns":    func(t *testing.T, s *Store) { expect(t, "IDs", []string{"run_b"})(s.LiveRuns()) },
	"CountLive":   func(t *testing.T, s *Store) { expect(t, "count", 1)(s.CountLive()) },
	"FirstPrompt": func(t *testing.T, s *Store) { expect(t, "prompt", "")(s.FirstPrompt("task_a_1")) },
	"StepCount":   func(t *testing.T, s *Store) { expect(t, "count", 1)(s.StepCount("task_a_1")) },
	"Step": func(t *testing.T, s *Store) {
		expect(t, "step", &api.FullStep{Step: api.Step{TaskID: "task_a_1", N: 1, Text: "hi"}})(s.Step("task_a_1", 1))
	},
	"Steps": func(t *testing.T, s *Store) {
		expect(t, "steps", []api.Step{{TaskID: "task_a_1", N: 1, Text: "hi"}})(s.Steps("task_a_1", 0))
	},
}

func TestEveryReadWorksOnEveryFormatWithoutMigrating(t *testing.T) {
	for method := range reflect.TypeFor[*Store]().Methods() {
		if reads[method.Name] == nil && !slices.Contains(supervisorOnly, method.Name) {
			t.Errorf("add %s to reads or, if only the supervisor calls it, to supervisorOnly", method.Name)
		}
	}
	for n := 1; n <= len(knownFormats()); n++ {
		dir := homeOfFormat(t, n)
		before := contentOf(t, dir)
		s := reader(t, dir)
		for name, read := range reads {
			t.Run(fmt.Sprint(name, " on format ", n), func(t *testing.T) { read(t, s) })
		}
		assert.Equal(t, "the file is as it was", contentOf(t, dir) == before, true)

		assert.NoError(t, MarkRead(dir, []api.Task{{TaskID: "task_a_1", Ends: 1}}))
		expect(t, "unread", false)(s.HasUnread("task_a_1"))
		assert.Equal(t, "the format after the one write of a reader", formatOf(t, s), n)
	}
}

func contentOf(t *testing.T, dir home.Dir) string {
	file, err := os.ReadFile(dir.Database())
	assert.NoError(t, err)
	wal, err := os.ReadFile(dir.Database() + "-wal")
	assert.NoError(t, err)
	return string(file) + string(wal)
}

func TestAMigrationRunsWholeOrNotAtAllAndANewerFormatIsRefused(t *testing.T) {
	dir := homeOfFormat(t, 1)
	const addColumn = "ALTER TABLE tasks ADD COLUMN extra TEXT;"
	_, err := open(dir, append(knownFormats(), format{migration: addColumn + "not SQL"}))
	assert.Equal(t, "a failed migration's fault", codeOf(err), "store.unreadable")
	assert.Equal(t, "the format after it", formatOf(t, reader(t, dir)), 1)

	later := openAs(t, dir, append(knownFormats(), format{migration: addColumn}))
	assert.Equal(t, "the format", formatOf(t, later), len(knownFormats())+1)
	reads["List"](t, later)

	before := contentOf(t, dir)
	_, readErr := Read(dir)
	_, openErr := Open(dir)
	assert.Equal(t, "faults", []string{codeOf(readErr), codeOf(openErr)}, []string{"store.newer", "store.newer"})
	assert.Equal(t, "the file is as it was", contentOf(t, dir) == before, true)
}

// withNewKeys plays a build to which spec.read_only and discarded were added after format 1.
func withNewKeys() formats {
	known := knownFormats()[:2]
	known[0].keys = func() keyTree {
		keys := format1Keys()
		delete(keys["spec"], "read_only")
		delete(keys, "discarded")
		return keys
	}
	return known
}

func TestTheFormatRisesWithTheFirstTaskThatHasANewKey(t *testing.T) {
	s := openAs(t, newHome(t), withNewKeys())
	plain := queued("task_a_1", "/p", "taken")
	plain.Spec.Schema = json.RawMessage(`{"any": {"key": 1e999}}`)
	create(t, s, plain)
	assert.Equal(t, "with no new key", formatOf(t, s), 1)

	protected := queued("task_b_1", "/p", "")
	protected.Spec.ReadOnly = true
	assert.Equal(t, "the fault", codeOf(s.Create([]task.State{protected, queued("task_b_2", "/p", "taken")})), "usage.name_taken")
	assert.Equal(t, "after a run that was refused", formatOf(t, s), 1)

	create(t, s, protected)
	assert.Equal(t, "with a new key", formatOf(t, s), 2)
	create(t, s, queued("task_c_1", "/p", ""))
	assert.Equal(t, "after one more task", formatOf(t, s), 2)
}

func TestTheFormatRisesWhenATaskGainsANewKey(t *testing.T) {
	s := openAs(t, newHome(t), withNewKeys())
	state := queued("task_a_1", "/p", "")
	create(t, s, state)
	state.Discarded = true
	assert.NoError(t, s.Save(Change{State: &state}))
	assert.Equal(t, "the format", formatOf(t, s), 2)
}

func TestFormat1KnowsAKeyOnlyInItsOwnPlace(t *testing.T) {
	for state, want := range map[string]bool{
		`{"spec": {"engine": {"name": "x"}}, "pending": [{"text": "x"}], "fault": {"args": {"any": "x"}}}`: true,
		`{"sandbox": true}`:                           false,
		`{"spec": {"engine": {"stage": "x"}}}`:        false,
		`{"pending": [{"text": "x"}, {"model": ""}]}`: false,
	} {
		expect(t, state, want)(format1Keys().coversJSON(state))
	}
}

// storedFields maps the path of each key of a type to whether the key is left out when it is unset.
func storedFields(t reflect.Type, prefix string, into map[string]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && name != "-" && (name != "" || !field.Anonymous) {
			into[prefix+name] = strings.Contains(options, "omit")
			storedFields(field.Type, prefix+name+".", into)
		}
	}
}

func (t keyTree) paths(prefix string) (paths []string) {
	for key, below := range t {
		paths = append(paths, prefix+key)
		paths = append(paths, below.paths(prefix+key+".")...)
	}
	return paths
}

func TestAStateKeepsEveryKeyOfFormat1AndLeavesOutANewOneThatIsUnset(t *testing.T) {
	fields := map[string]bool{}
	storedFields(reflect.TypeFor[task.State](), "", fields)
	frozen := format1Keys().paths("")
	for _, path := range frozen {
		if _, found := fields[path]; !found {
			t.Errorf("stored tasks have the key %s, so task.State must keep it", path)
		}
	}
	for path, omitted := range fields {
		parent := path[:max(strings.LastIndex(path, "."), 0)]
		inOldObject := parent == "" || slices.Contains(frozen, parent)
		if inOldObject && !slices.Contains(frozen, path) && !omitted {
			t.Errorf("the new key %s needs omitempty or omitzero, or every task would shut the first release out", path)
		}
	}
}

func TestATaskWithAnUnknownKeyIsShownButNeverRunOrRewritten(t *testing.T) {
	dir := newHome(t)
	newer := writer(t, dir)
	create(t, newer, queued("task_a_1", "/p", "live"), queued("task_a_2", "/p", "plain"))
	create(t, newer, queued("task_b_1", "/p", "ended"))
	end(t, newer, "task_b_1", api.OK, 1)
	execute(t, newer, `UPDATE tasks SET state = json_set(state, '$.spec.future', 1) WHERE name = 'live'`)
	execute(t, newer, `UPDATE tasks SET state = json_set(state, '$.round.future', 1) WHERE name = 'ended'`)
	const allStates = `SELECT group_concat(state) FROM tasks`
	before := queryValue[string](t, newer, allStates)
	r := reader(t, dir)
	shows := func(id string, status api.Status, tooNew bool) {
		t.Helper()
		record := get(t, r, id)
		assert.NoError(t, record.Err)
		assert.Equal(t, id, []any{record.State.Status(), record.TooNew != nil}, []any{status, tooNew})
	}
	shows("task_a_1", api.Queued, true)
	newer.Close()

	s := writer(t, dir)
	shows("task_a_1", api.Orphaned, true)
	shows("task_a_2", api.Queued, false)
	shows("task_b_1", api.OK, true)
	expect(t, "flags of the task that was live", RunFlags{})(r.RunFlags("task_a_1"))
	for _, id := range []string{"task_a_1", "task_b_1"} {
		record := get(t, s, id)
		assert.Equal(t, "the supervisor's fault", codeOf(record.Err), "store.task_too_new")
		assert.Equal(t, "the key", record.TooNew.Args["key"], `"future"`)
		assert.Equal(t, "the fault of a save", codeOf(s.Save(Change{State: &record.State})), "store.task_too_new")
	}
	expect[[]string](t, "runs to clean", nil)(s.OldRuns(99, ""))
	assert.Equal(t, "stored states", queryValue[string](t, s, allStates), before)
}

func TestABuildThatKnowsTheKeyTakesBackATaskThatWasSetAside(t *testing.T) {
	dir := newHome(t)
	s := writer(t, dir)
	create(t, s, queued("task_a_1", "/p", ""))
	execute(t, s, `UPDATE tasks SET shelf = 'orphaned'`)
	shown := get(t, reader(t, dir), "task_a_1").State
	assert.Equal(t, "a reader's view", []any{shown.Status(), shown.Fault.Code}, []any{api.Orphaned, "task.abandoned"})
	records, err := s.Unfinished()
	assert.NoError(t, err)
	assert.Equal(t, "the stage that the supervisor takes over", records[0].State.Stage, task.Preparing)
}
