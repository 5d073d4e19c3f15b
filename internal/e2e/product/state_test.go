package product

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func execSQL(t *testing.T, path, script string, args ...any) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path)
	assert.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(script, args...)
	assert.NoError(t, err)
}

// pythonRun stores a run as the Python tool does. Each task is given by the keys that differ from a queued one's.
func pythonRun(c harness.Caller, runID string, tasks ...string) string {
	path := filepath.Join(c.Home.State(), runID, "state.db")
	execSQL(c.T, path, `PRAGMA synchronous=OFF; CREATE TABLE settings(data TEXT); CREATE TABLE tasks(id TEXT PRIMARY KEY, ordinal INTEGER, data TEXT);
		CREATE TABLE commands(id TEXT PRIMARY KEY, task_id TEXT, kind TEXT, prompt TEXT, state TEXT, response TEXT);
		INSERT INTO settings VALUES ('{"max_parallel": 2, "timeout": 900, "created_at": 1700000000.5}')`)
	for i, keys := range tasks {
		id := api.TaskID(runID, i+1)
		execSQL(c.T, path, `INSERT INTO tasks VALUES (?, ?, ?)`, id, i+1, fmt.Sprintf(`{"dir": "/home/it's here", "prompt": "look", "title": "shop",
			"session_id": null, "task_id": %q, "status": "queued", "actions": {}, "total_actions": 0, "tokens": 0, "final_result": "", "error": null,
			"model": null, "model_source": null, "round": 0, "history": [], "pending": [], "updated_at": 170000000%d.25, %s}`, id, i, keys))
	}
	return path
}

func TestThePythonToolsRunsOpen(t *testing.T) {
	t.Parallel()
	c := private(t)
	pythonRun(c, "run_00000000000a",
		`"status": "ok", "session_id": "ses_old", "round": 1, "final_result": "旧报告", "history": [{"round": 1, "status": "ok", "final_result": "旧报告", "actions": {}}]`,
		`"status": "failed", "error": {"name": "APIError", "data": {"message": "bad key"}}`)
	lost := pythonRun(c, "run_00000000000b", `"status": "running"`)
	execSQL(t, lost, `INSERT INTO commands VALUES ('cmd_1', 'task_00000000000b_1', 'queue', 'later', 'pending', NULL)`)
	stored := c.Read(lost)

	assert.Contains(t, c.Run(1, "result", "run_00000000000a").Stdout, "旧报告", "bad key")
	task := c.Task(0, "wait", "task_00000000000a_1")
	assert.Equal(t, "history", task.History[0].FinalResult, "旧报告")
	assert.Contains(t, c.Run(2, "send", task.TaskID, "more").Stderr, `de-run --dir '/home/it'\''s here' --session ses_old --prompt`)
	assert.Equal(t, "cancel", c.Receipt(0, "cancel", task.TaskID).Status, api.OK)
	c.Run(2, "status", "task_00000000000a_3")

	s := c.Snapshot(1, "wait", "task_00000000000b")
	assert.Equal(t, "without its worker", []any{s.Tasks[0].Status, s.WorkerAlive, s.PendingCommands[0].Kind}, []any{api.Orphaned, false, api.Queue})
	assert.Lacks(t, c.Run(0, "list").Stdout, "de-run recover")
	worker := flock.New(filepath.Join(filepath.Dir(lost), "worker.lock"))
	assert.NoError(t, worker.Lock())
	s = c.Snapshot(124, "wait", "run_00000000000b", "--timeout", "0")
	assert.Equal(t, "with its worker", []any{s.Tasks[0].Status, s.WorkerAlive}, []any{api.Running, true})
	assert.NoError(t, worker.Unlock())

	c.Write(filepath.Join(c.Home.State(), "run_00000000000c", "state.db"), "this is no database, and never was one")
	listing := harness.RunJSON[api.Listing](c, 1, "list")
	assert.Equal(t, "list", listing.Summary, api.ListSummary{Attention: 1, Recent: 2, TotalRecent: 2})
	assert.Equal(t, "errors", listing.Errors[0].RunID, "run_00000000000c")
	c.Run(0, "clean", "--older-than", "0")
	assert.Equal(t, "the stored run is untouched", c.Read(lost) == stored, true)

	for i := range 200 {
		pythonRun(c, fmt.Sprintf("run_1%011x", i), `"status": "ok"`)
	}
	assert.Contains(t, c.Run(0, "list").Stderr, "newest 200", "203")
	c.Run(0, "result", "task_00000000000a_1")
}

// withoutEngine stores tasks that fail at once, for tests of the store alone.
func withoutEngine(t *testing.T) (c harness.Caller, database string) {
	c = private(t)
	assert.NoError(t, kit.WriteProgram(c.Home.Command(), "#!/bin/sh\nexit 1\n"))
	return c, home.Dir(c.Home.State()).Database()
}

func TestAnUnusableDatabaseIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	c, database := withoutEngine(t)
	s := c.Snapshot(1, "--prompt", "a", "--prompt", "b", "--wait")
	c.Run(0, "shutdown")
	execSQL(t, database, `UPDATE tasks SET state = '{' WHERE n = 1`)
	listing := harness.RunJSON[api.Listing](c, 1, "list")
	assert.Equal(t, "one bad row hides no other", []string{listing.Errors[0].RunID, listing.Recent[0].TaskID}, []string{s.RunID, s.Tasks[1].TaskID})

	execSQL(t, database, `PRAGMA user_version = 99`)
	for cause, content := range map[string]string{"format 99": c.Read(database), "not a database": strings.Repeat("garbage ", 1000)} {
		c.Write(database, content)
		assert.Contains(t, c.Run(2, "--prompt", "x").Stderr, cause, database)
		assert.Contains(t, c.Run(2, "status", s.RunID).Stderr, cause)
		assert.Contains(t, c.Run(1, "list").Stdout+c.Run(1, "doctor").Stdout, cause)
		assert.Equal(t, "the file is untouched", c.Read(database) == content, true)
	}
}

func TestAFullDiskRefusesAndDestroysNothing(t *testing.T) {
	t.Parallel()
	c, _ := withoutEngine(t)
	id := c.Task(1, "--prompt", "earlier", "--wait").TaskID
	c.Run(0, "shutdown")
	big := c.Write("big.txt", strings.Repeat("x", 900_000))
	// The supervisor inherits a limit on the size of its files, which stands for the end of the disk.
	limited := filepath.Join(c.Home.Dir, "limited")
	assert.NoError(t, kit.WriteProgram(limited, fmt.Sprintf("#!/bin/sh\nulimit -f 400\nexec %q \"$@\"\n", c.Program)))
	assert.Contains(t, c.Using(limited).Run(2, "--prompt-file", big).Stderr, "disk space")
	assert.Contains(t, c.Using(limited).Receipt(1, "send", id, "--prompt-file", big).ErrorHint, "disk space")
	assert.Equal(t, "list", harness.RunJSON[api.Listing](c, 0, "list").Summary, api.ListSummary{Recent: 1, TotalRecent: 1})
	assert.Equal(t, "pending", c.Task(0, "status", id).Pending, []string{"earlier"})
	assert.NoError(t, kit.WriteProgram(limited, fmt.Sprintf("#!/bin/sh\nulimit -f 1\nexec %q \"$@\"\n", c.Program)))
	assert.Contains(t, api.Value(harness.RunJSON[api.Diagnosis](c.Using(limited), 1, "doctor").Checks[1].Fix), "disk space")
	c.Run(0, "shutdown")
	c.Run(0, "--prompt-file", big)
}

// confineToReading takes away the right to write in the home and to use its socket. It
// returns a way to run commands that this binds, which for root means as another user.
func confineToReading(c harness.Caller) func(args ...string) (string, int) {
	const nobody = 65534
	root := os.Geteuid() == 0
	chmod := func(file, dir fs.FileMode) {
		assert.NoError(c.T, filepath.WalkDir(c.Home.State(), func(path string, entry fs.DirEntry, err error) error {
			mode := map[fs.FileMode]fs.FileMode{0: file, fs.ModeDir: dir, fs.ModeSocket: file & 0o200}[entry.Type()]
			if err == nil && root {
				err = os.Chown(path, nobody, nobody)
			}
			assert.NoError(c.T, err)
			return os.Chmod(path, mode)
		}))
	}
	chmod(0o400, 0o500)
	c.T.Cleanup(func() { chmod(0o600, 0o700) })
	assert.NoError(c.T, os.Chmod(filepath.Dir(c.Home.Dir), 0o711))
	assert.NoError(c.T, os.Chmod(c.Home.Dir, 0o711))
	return func(args ...string) (string, int) {
		cmd := c.In("/").Command(args...)
		if root {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			c.T.Fatal(err)
		}
		return string(out), cmd.ProcessState.ExitCode()
	}
}

func TestReadsWorkFromAReadOnlyHomeWithoutSockets(t *testing.T) {
	t.Parallel()
	c := private(t)
	gate := make(chan struct{})
	script := model.Script(kit.Reply{Text: "read in a sandbox", Gate: gate})
	id := c.Start(script)
	harness.AwaitCalls(t, script, 1)
	_, _, supervisor := c.PIDsBehind(id)
	sandboxed := confineToReading(c)
	expect := func(code int, fragment string, args ...string) {
		t.Helper()
		out, got := sandboxed(args...)
		assert.Equal(t, fmt.Sprint("exit of ", args, out), got, code)
		assert.Contains(t, out, fragment)
	}
	expect(0, "running", "status", id)
	expect(2, "sandbox", "cancel", id)
	close(gate)
	expect(0, "read in a sandbox", "wait", id)

	harness.Signal(t, supervisor, syscall.SIGTERM)
	harness.AwaitExit(t, supervisor)
	expect(0, "read in a sandbox", "result", id)
	expect(0, "read in a sandbox", "log", id)
	expect(0, id, "list")
	expect(0, "stay unread", "wait", id, "--any")
}

func TestARequestIsTakenOnceAndAnUnknownFieldIsRefused(t *testing.T) {
	t.Parallel()
	c := shared(t)
	script := model.Script(kit.Reply{Stall: true})
	id := c.Start(script)
	harness.AwaitCalls(t, script, 1)
	call := func(request string) (resp api.Response) {
		conn, err := net.Dial("unix", filepath.Join(c.Home.State(), "supervisor.sock"))
		assert.NoError(t, err)
		defer conn.Close()
		_, err = conn.Write([]byte(request))
		assert.NoError(t, err)
		assert.NoError(t, json.NewDecoder(conn).Decode(&resp))
		return resp
	}
	queue := fmt.Sprintf(`{"commands": [{"id": "cmd_1", "task_id": %q, "verb": "queue", "text": "once"}]}`, id)
	assert.Equal(t, "the second receipt", call(queue).Receipts, call(queue).Receipts)
	run, _ := api.SplitID(id)
	assert.Equal(t, "a start that is sent again", call(fmt.Sprintf(`{"start": {"run_id": %q, "tasks": [{"prompt": "twice"}]}}`, run)).Fault, nil)
	assert.Equal(t, "pending", c.Task(0, "status", id).Pending, []string{"once"})

	fault := call(`{"start": {"run_id": "run_0123456789ab", "tasks": [{"prompt": "x", "spec": {"no_network": true}}]}}`).Fault
	assert.Contains(t, fault.Error(), "supervisor.too_old", "no_network")
	c.Run(2, "status", "run_0123456789ab")
	c.Run(0, "cancel", id)
}
