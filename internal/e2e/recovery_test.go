package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/store"
	"de-run/internal/task"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// A new supervisor holds the lock before it has marked the orphans, which until then look live.
func TestRecoverWaitsForASupervisorThatIsTakingOver(t *testing.T) {
	t.Parallel()
	c, _ := withoutEngine(t)
	c.run(1, "--prompt", "makes the home", "--wait")
	c.run(0, "shutdown")
	home := home.Dir(c.State())
	lock, err := ipc.Hold(home, timing.Default().IPC)
	assert.NoError(t, err)
	defer lock.Close()
	db, err := store.Open(home)
	assert.NoError(t, err)
	defer db.Close()
	left, _ := task.New(api.TaskID(api.NewID("run_"), 1), api.Spec{Dir: c.path("gone"), Parallel: 1}, "left", time.Now())
	assert.NoError(t, db.Create([]task.State{left}))

	// This one gives way to the real one as soon as it is called.
	listener, err := ipc.Listen(home)
	assert.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _, _ = listener.Close(), lock.Close(), conn.Close()
		}
	}()
	contains(t, c.run(0, "recover", "--json").stdout, left.ID)
	if !t.Failed() {
		failedWith(t, c.ends(api.Failed, left.ID), api.KindWorkspace)
	}
}

func TestEveryOptionAtOnceSurvivesCancelCrashAndClean(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode).repo("a.txt", "old\n")
	notes := c.fresh("notes")
	clean := func() api.Cleaned { return parsed[api.Cleaned](c, 0, "clean", "--older-than", "0") }
	// The first two runs of the setup hang. The exit keeps a shell from handing its process over to the command.
	var pids [2]func() int
	var hangs [2]string
	for i := range hangs {
		hangs[i], pids[i] = sleeper(t)
	}
	setup := "cd " + notes.dir + "; if mkdir 1; then " + hangs[0] + "; elif mkdir 2; then " + hangs[1] + "; exit; else echo >>setups; fi"
	never, outside := model.Script(), kit.Read(notes.write("outside.txt", "seen"))
	id := c.start(never, "--worktree", "--setup", setup, "--ask", "--max-steps", "2", "--rounds", "2", "--check", "grep -q new a.txt",
		"--schema", notes.write("schema.json", `{"required":["n"]}`))
	sleep := pids[0]()
	assert.Equal(t, "a cancel in the setup", []any{c.receipt(0, "cancel", id).Status, alive(sleep)}, []any{api.Cancelled, false})

	asks := model.Script(outside)
	c.run(0, "send", id, asks.Prompt)
	sleep = pids[1]()
	supervisor := parentOf(t, parentOf(t, parentOf(t, sleep))) // past the shell and its guard
	signal(t, supervisor, os.Kill)
	gone(t, sleep)
	assert.Equal(t, "runs that clean takes from an orphan", clean().Removed, []string{})
	c.run(0, "recover")

	// The second crash comes while it waits for an answer.
	c.run(3, "wait", id)
	_, _, supervisor = c.family(id)
	signal(t, supervisor, os.Kill)
	gone(t, supervisor)
	assert.Equal(t, "an answer to an orphan", c.receipt(2, "answer", id, "--allow").Status, api.Orphaned)
	failedWith(t, c.task(0, "recover"), api.KindCrash)

	// The budget is each round's: together these make three calls.
	works := model.Script(outside, kit.Say("prose"), kit.Say(`{"n":1}`), kit.Bash("true"), kit.Bash("echo new >a.txt"), kit.Say(`{"n":2}`))
	c.run(0, "send", id, works.Prompt)
	c.run(3, "wait", id)
	c.run(0, "answer", id, "--allow")
	task := c.ends(api.OK, id)
	assert.Equal(t, "history", statuses(task.History), []api.Status{api.Failed, api.Incomplete, api.Failed, api.OK})
	assert.Equal(t, "output", c.run(0, "result", id, "--raw").stdout, "{\"n\":2}\n")
	assert.Equal(t, "calls on the earlier prompts, and whole setups", []int{never.Calls(), asks.Calls(), len(notes.file("setups"))}, []int{0, 1, 1})
	assert.Equal(t, "runs kept for their unapplied work", len(clean().Kept), 1)
	c.run(0, "apply", id)
	assert.Equal(t, "runs removed", len(clean().Removed), 1)
	assert.Equal(t, "the work, and a worktree's entry", []any{c.file("a.txt"), c.exists(filepath.Join(".git", "worktrees"))}, []any{"new\n", false})
}
