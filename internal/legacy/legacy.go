// Package legacy reads the runs that the Python tool left in the home. It never writes.
package legacy

import (
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"de-run/internal/api"
	"de-run/internal/home"
)

// A worker takes its lock within this time of its run's creation.
const workerStart = 5 * time.Second

// Run is one of the Python tool's batches.
type Run struct {
	ID, Log  string
	Parallel int
	// Alive means that its worker holds its lock, and Abandoned that no worker is coming.
	Alive, Abandoned bool
	Tasks            []api.Task
	Commands         []api.PendingCommand
}

// Runs lists the run IDs, newest first.
func Runs(dir home.Dir) []string {
	entries, _ := os.ReadDir(string(dir))
	var ids []string
	changed := map[string]time.Time{}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), "run_") {
			continue
		}
		if info, err := entry.Info(); err == nil {
			ids, changed[entry.Name()] = append(ids, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return changed[b].Compare(changed[a]) })
	return ids
}

// Has reports whether the run is the Python tool's.
func Has(dir home.Dir, runID string) bool {
	_, err := os.Stat(filepath.Join(string(dir), runID))
	return err == nil
}

// Read returns a run as it is stored.
func Read(state home.Dir, runID string) (*Run, error) {
	dir := filepath.Join(string(state), runID)
	// The lock is probed first: a worker that ends after that has stored its results.
	lock := flock.New(filepath.Join(dir, "worker.lock"), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close()
	run := &Run{ID: runID, Log: filepath.Join(dir, "worker.log"), Alive: !free && !errors.Is(err, fs.ErrNotExist)}
	if err := run.load(filepath.Join(dir, "state.db")); err != nil {
		return nil, api.Fail(api.KindCrash, "store.legacy", "path", dir, "cause", err)
	}
	return run, nil
}

func (r *Run) load(path string) error {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return err
	}
	defer db.Close()
	var settings struct {
		Parallel  int     `json:"max_parallel"`
		CreatedAt float64 `json:"created_at"`
	}
	// One statement, so that the three tables are of one moment.
	var rawSettings, rawTasks, rawCommands []byte
	err = db.QueryRow(`SELECT (SELECT data FROM settings),
		(SELECT '[' || group_concat(data, ',' ORDER BY ordinal) || ']' FROM tasks),
		(SELECT json_group_array(json_object('id', id, 'task_id', task_id, 'kind', kind, 'state', state) ORDER BY rowid)
			FROM commands WHERE state = 'pending')`).Scan(&rawSettings, &rawTasks, &rawCommands)
	if err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(rawSettings, &settings), json.Unmarshal(rawTasks, &r.Tasks), json.Unmarshal(rawCommands, &r.Commands)); err != nil {
		return err
	}
	r.Parallel, r.Abandoned = settings.Parallel, !r.Alive && time.Since(api.Time(settings.CreatedAt)) > workerStart
	for i := range r.Tasks {
		// The Python tool did not tell the final reply from the narration before it.
		t := &r.Tasks[i]
		t.Legacy, t.Engine, t.Answer, t.Cause = true, "deveco", api.Value(t.FinalResult), cause(t.Error)
		for j := range t.History {
			round := &t.History[j]
			round.Answer, round.Cause = round.FinalResult, cause(round.Error)
		}
	}
	return nil
}

func cause(raw json.RawMessage) string {
	var text string
	var object struct{ Data struct{ Message string } }
	if json.Unmarshal(raw, &text) != nil && json.Unmarshal(raw, &object) == nil {
		text, _, _ = strings.Cut(object.Data.Message, "\n")
	}
	return text
}
