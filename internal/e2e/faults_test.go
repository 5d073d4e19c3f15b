package e2e

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// faulty puts a proxy before the real engine. A file in the home turns each of its faults on.
func faulty(t *testing.T) (c caller, set func(fault string, on bool)) {
	c = private(t, kit.OpenCode)
	c = c.with("DE_RUN_ENGINE="+helper(t, "faulty"), "FAULTY_ENGINE="+c.Command(), "FAULTY_DIR="+c.Dir)
	return c, func(fault string, on bool) {
		if path := c.write(filepath.Join(c.Dir, fault), ""); !on {
			assert.NoError(t, os.Remove(path))
		}
	}
}

// engineHasAnswered looks in the engine's own database for a completed final reply.
func (c caller) engineHasAnswered() (found bool) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(c.Dir, ".local/share/opencode/opencode.db")+"?mode=ro&_pragma=busy_timeout(5000)")
	assert.NoError(c.t, err)
	defer db.Close()
	assert.NoError(c.t, db.QueryRow(`SELECT count(*) > 0 FROM message WHERE data ->> 'finish' = 'stop' AND data ->> '$.time.completed'`).Scan(&found))
	return found
}

func TestALostEventStreamCostsNothing(t *testing.T) {
	t.Parallel()
	c, set := faulty(t)
	outside := c.write(filepath.Join(t.TempDir(), "outside.txt"), "seen")
	for _, fault := range []string{"drop-stream", "freeze-stream"} {
		// Unseen go a child's start, its ask, and the round's end.
		gate := make(chan struct{})
		delegate := kit.Delegate(model.Script(kit.Read(outside), kit.Say("child")).Prompt)
		delegate.Gate = gate
		script := model.Script(delegate, kit.Say("whole"))
		id := c.start(script)
		called(t, script, 1)
		set(fault, true)
		close(gate)
		task := c.ends(api.OK, id)
		assert.Equal(t, fault, []any{task.Answer, task.Actions, task.Tokens}, []any{"whole", map[string]int{"task": 1, "read": 1}, 4 * 12})
		set(fault, false)
	}
}

func TestAnUnprovenStopSendsNothing(t *testing.T) {
	t.Parallel()
	c, set := faulty(t)
	command, pid := sleeper(t)
	gate := make(chan struct{})
	neighbour, next := model.Script(kit.Reply{Text: "unharmed", Gate: gate}), model.Script(kit.Say("next"))
	id, neighbourID := c.start(model.Script(kit.Bash(command))), c.start(neighbour)
	sleep := pid()
	called(t, neighbour, 1)
	set("refuse-abort", true)

	sent := make(chan output)
	go func() { sent <- c.try("send", id, next.Prompt, "--json") }()
	c.until(id, func(t api.Task) bool { return t.Status == api.Interrupting })
	snapshot := hasShape(t, parsed[json.RawMessage](c, 0, "status", id), snapshotShape)
	hasShape(t, element(t, snapshot["pending_commands"], 0), "id:string task_id:string kind:string state:string response:null")
	assert.Equal(t, "exit of send", (<-sent).code, 2)
	c.ends(api.Orphaned, id)
	assert.Equal(t, "calls on the new prompt", next.Calls(), 0)
	failedWith(t, c.finish(api.Failed, next, "--session", *c.task(0, "status", id).SessionID), api.KindSession)

	// The engine retires, and its end is the proof.
	set("refuse-abort", false)
	close(gate)
	assert.Equal(t, "the neighbour", c.ends(api.OK, neighbourID).Answer, "unharmed")
	failedWith(t, c.task(0, "recover", id), api.KindCrash)
	assert.Equal(t, "the command still runs", alive(sleep), false)
	assert.Equal(t, "answer", c.task(0, "send", id, next.Prompt, "--wait").Answer, "next")
}
