package legacy

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/sqlitefile"
	"de-run/internal/testkit/assert"
)

const pythonRun = `PRAGMA synchronous=OFF;
	CREATE TABLE settings(data TEXT);
	CREATE TABLE tasks(id TEXT PRIMARY KEY, ordinal INTEGER, data TEXT);
	CREATE TABLE commands(id TEXT PRIMARY KEY, task_id TEXT, kind TEXT, prompt TEXT, state TEXT, response TEXT);
	INSERT INTO tasks VALUES
		('task_a_2', 2, '{"task_id": "task_a_2", "status": "failed", "pending": ["next"], "error": {"data": {"message": "no model\n    at stack"}}}'),
		('task_a_1', 1, '{"task_id": "task_a_1", "status": "ok", "final_result": "done", "error": null,
			"history": [{"round": 1, "final_result": "half", "error": "timed out"}]}');
	INSERT INTO commands VALUES ('cmd_1', 'task_a_1', 'send', 'x', 'done', NULL), ('cmd_2', 'task_a_2', 'cancel', NULL, 'pending', NULL);
	INSERT INTO settings VALUES (json_object('max_parallel', 2, 'created_at', ?));`

func writeRun(t *testing.T, dir home.Dir, id string, created time.Time) (folder string) {
	folder = filepath.Join(string(dir), id)
	assert.NoError(t, os.Mkdir(folder, 0o700))
	db, err := sql.Open("sqlite", sqlitefile.URI(filepath.Join(folder, "state.db")))
	assert.NoError(t, err)
	_, err = db.Exec(pythonRun, api.Seconds(created))
	assert.NoError(t, errors.Join(err, db.Close(), os.Chtimes(folder, created, created)))
	return folder
}

func TestARunIsReadWholeAndLeftAsItIs(t *testing.T) {
	dir := home.Dir(t.TempDir())
	folder := writeRun(t, dir, "run_a", time.Now())
	run, err := Read(dir, "run_a")
	assert.NoError(t, err)
	assert.Equal(t, "parallel and tasks", []int{run.Parallel, len(run.Tasks)}, []int{2, 2})
	first := run.Tasks[0]
	assert.Equal(t, "the first task", []any{first.TaskID, first.Legacy, first.Engine, first.Answer, first.Cause}, []any{"task_a_1", true, "deveco", "done", ""})
	assert.Equal(t, "its round", []string{first.History[0].Answer, first.History[0].Cause}, []string{"half", "timed out"})
	assert.Equal(t, "the engine's error", run.Tasks[1].Cause, "no model")
	assert.Equal(t, "its held text", run.Tasks[1].Held, []string{"next"})
	assert.Equal(t, "commands", run.Commands, []api.PendingCommand{{ID: "cmd_2", TaskID: "task_a_2", Kind: api.Cancel, State: api.Pending}})
	files, err := os.ReadDir(folder)
	assert.NoError(t, err)
	assert.Equal(t, "files in the folder", len(files), 1)
}

func TestARunIsAbandonedOnlyOnceNoWorkerHoldsItOrIsComing(t *testing.T) {
	dir := home.Dir(t.TempDir())
	old := time.Now().Add(-time.Hour)
	writeRun(t, dir, "run_starting", time.Now().Add(time.Hour))
	writeRun(t, dir, "run_dead", old)
	lock := flock.New(filepath.Join(writeRun(t, dir, "run_working", old), "worker.lock"))
	assert.NoError(t, lock.Lock())
	defer lock.Close()
	for id, want := range map[string][]bool{"run_starting": {false, false}, "run_dead": {false, true}, "run_working": {true, false}} {
		run, err := Read(dir, id)
		assert.NoError(t, err)
		assert.Equal(t, id+" alive and abandoned", []bool{run.Alive, run.Abandoned}, want)
	}
}

func TestRunsAreListedNewestFirstAndADamagedOneIsAFault(t *testing.T) {
	dir := home.Dir(t.TempDir())
	writeRun(t, dir, "run_a", time.Now().Add(-2*time.Hour))
	writeRun(t, dir, "run_b", time.Now().Add(-time.Hour))
	assert.NoError(t, os.Mkdir(dir.Runs(), 0o700))
	assert.NoError(t, os.Mkdir(filepath.Join(string(dir), "run_damaged"), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(string(dir), "run_file"), nil, 0o600))
	assert.Equal(t, "runs", Runs(dir), []string{"run_damaged", "run_b", "run_a"})
	assert.Equal(t, "has", []bool{Has(dir, "run_a"), Has(dir, "run_c")}, []bool{true, false})
	_, err := Read(dir, "run_damaged")
	fault, _ := errors.AsType[*api.Fault](err)
	assert.Equal(t, "the fault", api.Value(fault).Code, "store.legacy")
}
