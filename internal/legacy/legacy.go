// Package legacy reads the runs that the Python tool left in the home. It never writes.
package legacy

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/sqlitefile"
)

// workerStart is how soon after its run's creation the Python tool's worker takes its lock.
const workerStart = 5 * time.Second

// Run is one of the Python tool's runs.
type Run struct {
	ID, Log  string
	Parallel int
	// Alive means that the run's worker holds its lock.
	Alive bool
	// Abandoned means that the run has no worker, and that none is coming.
	Abandoned bool
	Tasks     []api.Task
	Commands  []api.PendingCommand
}

// Runs lists the run IDs, newest first.
func Runs(dir home.Dir) []string {
	entries, _ := os.ReadDir(string(dir)) // a home that is missing has no runs
	var ids []string
	modified := map[string]time.Time{}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), "run_") {
			continue
		}
		if info, err := entry.Info(); err == nil {
			ids = append(ids, entry.Name())
			modified[entry.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return ids
}

// Has reports whether the run is the Python tool's.
func Has(dir home.Dir, runID string) bool {
	_, err := os.Stat(filepath.Join(string(dir), runID))
	return err == nil
}

// Read returns a run as it is stored.
func Read(dir home.Dir, runID string) (*Run, error) {
	folder := filepath.Join(string(dir), runID)
	run := &Run{ID: runID, Log: filepath.Join(folder, "worker.log")}
	// The lock is probed first: a worker that ends after that has stored its results.
	run.Alive = isLocked(filepath.Join(folder, "worker.lock"))
	if err := run.load(filepath.Join(folder, "state.db")); err != nil {
		return nil, api.Fail(api.KindCrash, "store.legacy", "path", folder, "cause", err)
	}
	return run, nil
}

// isLocked counts a lock that cannot be probed as held, since unknown is not dead.
func isLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// selectRun is one statement, so that the three tables are of one moment.
const selectRun = `SELECT (SELECT data FROM settings),
	(SELECT '[' || group_concat(data, ',' ORDER BY ordinal) || ']' FROM tasks),
	(SELECT json_group_array(json_object('id', id, 'task_id', task_id, 'kind', kind, 'state', state) ORDER BY rowid)
		FROM commands WHERE state = 'pending')`

func (r *Run) load(path string) error {
	db, err := sqlitefile.OpenReadOnly(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var rawSettings, rawTasks, rawCommands []byte
	if err := db.QueryRow(selectRun).Scan(&rawSettings, &rawTasks, &rawCommands); err != nil {
		return err
	}
	var settings struct {
		Parallel  int     `json:"max_parallel"`
		CreatedAt float64 `json:"created_at"`
	}
	err = errors.Join(json.Unmarshal(rawSettings, &settings), json.Unmarshal(rawTasks, &r.Tasks), json.Unmarshal(rawCommands, &r.Commands))
	if err != nil {
		return err
	}
	r.Parallel = settings.Parallel
	workerOverdue := time.Since(api.Time(settings.CreatedAt)) > workerStart
	r.Abandoned = !r.Alive && workerOverdue
	for i := range r.Tasks {
		fillNewerKeys(&r.Tasks[i])
	}
	return nil
}

// fillNewerKeys sets what the Python tool did not store. That tool did not tell
// the final reply from the narration before it, so the answer is all the text.
func fillNewerKeys(t *api.Task) {
	t.Legacy = true
	t.Tokens = new(api.Value(t.Tokens))
	t.Held = t.Pending
	t.Engine = "deveco"
	t.Answer = api.Value(t.FinalResult)
	t.Cause = errorSentence(t.Error)
	for i := range t.History {
		round := &t.History[i]
		round.Tokens = new(api.Value(round.Tokens))
		round.Answer = round.FinalResult
		round.Cause = errorSentence(round.Error)
	}
}

// errorSentence reads the Python tool's own string, or the first line of the engine's error object.
func errorSentence(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var object struct{ Data struct{ Message string } }
	_ = json.Unmarshal(raw, &object) // anything else has no sentence
	firstLine, _, _ := strings.Cut(object.Data.Message, "\n")
	return firstLine
}
