package product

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
	"de-run/internal/testkit/harness"
	"de-run/internal/timing"
)

// A new supervisor holds the lock before it has marked the orphans, which until then look live.
func TestRecoverWaitsForASupervisorThatIsTakingOver(t *testing.T) {
	t.Parallel()
	c, _ := withoutEngine(t)
	c.Run(1, "--prompt", "makes the home", "--wait")
	c.Run(0, "shutdown")
	state := home.Dir(c.Home.State())
	lock, err := ipc.Hold(state, timing.Default().IPC)
	assert.NoError(t, err)
	defer lock.Close()
	db, err := store.Open(state)
	assert.NoError(t, err)
	defer db.Close()
	left, _ := task.New(api.TaskID(api.NewID("run_"), 1), api.Spec{Dir: c.Path("gone"), Parallel: 1}, "left", time.Now())
	assert.NoError(t, db.Create([]task.State{left}))

	// This one gives way to the real one as soon as it is called.
	listener, err := ipc.Listen(state)
	assert.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = listener.Close()
			_ = lock.Close()
			_ = conn.Close()
		}
	}()
	assert.Contains(t, c.Run(0, "recover", "--json").Stdout, left.ID)
	if !t.Failed() {
		harness.FailedWith(t, c.AwaitEnd(api.Failed, left.ID), api.KindWorkspace)
	}
}

func TestEveryOptionAtOnceSurvivesCancelCrashAndClean(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "old\n")
	notes := c.InNewDir("notes")
	clean := func() api.Cleaned { return harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0") }
	// The first two runs of the setup hang. The exit keeps a shell from handing its process over to the command.
	var pids [2]func() int
	var hangs [2]string
	for i := range hangs {
		hangs[i], pids[i] = harness.SleepCommand(t)
	}
	setup := "cd " + notes.Dir + "; if mkdir 1; then " + hangs[0] + "; elif mkdir 2; then " + hangs[1] + "; exit; else echo >>setups; fi"
	never := model.Script()
	outside := kit.Read(notes.Write("outside.txt", "seen"))
	id := c.Start(never, "--worktree", "--setup", setup, "--ask", "--max-steps", "2", "--rounds", "2", "--check", "grep -q new a.txt",
		"--schema", notes.Write("schema.json", `{"required":["n"]}`))
	sleep := pids[0]()
	assert.Equal(t, "a cancel in the setup", []any{c.Receipt(0, "cancel", id).Status, harness.Alive(sleep)}, []any{api.Cancelled, false})

	asks := model.Script(outside)
	c.Run(0, "send", id, asks.Prompt)
	sleep = pids[1]()
	supervisor := harness.ParentOf(t, harness.ParentOf(t, harness.ParentOf(t, sleep))) // past the shell and its guard
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, sleep)
	assert.Equal(t, "runs that clean takes from an orphan", clean().Removed, []string{})
	c.Run(0, "recover")

	// The second crash comes while it waits for an answer.
	c.Run(3, "wait", id)
	_, _, supervisor = c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor)
	assert.Equal(t, "an answer to an orphan", c.Receipt(2, "answer", id, "--allow").Status, api.Orphaned)
	harness.FailedWith(t, c.Task(0, "recover"), api.KindCrash)

	// The budget is each round's: together these make three calls.
	works := model.Script(outside, kit.Say("prose"), kit.Say(`{"n":1}`), kit.Bash("true"), kit.Bash("echo new >a.txt"), kit.Say(`{"n":2}`))
	c.Run(0, "send", id, works.Prompt)
	c.Run(3, "wait", id)
	c.Run(0, "answer", id, "--allow")
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "history", harness.Statuses(task.History), []api.Status{api.Failed, api.Incomplete, api.Failed, api.OK})
	assert.Equal(t, "output", c.Run(0, "result", id, "--raw").Stdout, "{\"n\":2}\n")
	assert.Equal(t, "calls on the earlier prompts, and whole setups", []int{never.Calls(), asks.Calls(), len(notes.Read("setups"))}, []int{0, 1, 1})
	assert.Equal(t, "runs kept for their unapplied work", len(clean().Kept), 1)
	c.Run(0, "apply", id)
	assert.Equal(t, "runs removed", len(clean().Removed), 1)
	assert.Equal(t, "the work, and a worktree's entry", []any{c.Read("a.txt"), c.Exists(filepath.Join(".git", "worktrees"))}, []any{"new\n", false})
}
