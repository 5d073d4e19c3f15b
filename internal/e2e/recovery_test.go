package e2e

import (
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/ipc"
	"de-run/internal/store"
	"de-run/internal/task"
)

// A new supervisor holds the lock before it has marked the orphans, which until then look live.
func TestRecoverWaitsForASupervisorThatIsTakingOver(t *testing.T) {
	t.Parallel()
	c, _ := withoutEngine(t)
	c.run(1, "--prompt", "makes the home", "--wait")
	c.run(0, "shutdown")
	home := api.Home(c.State())
	lock, err := ipc.Hold(home)
	must(t, err)
	defer lock.Close()
	db, err := store.Open(home)
	must(t, err)
	defer db.Close()
	left, _ := task.New(api.TaskID(api.NewID("run_"), 1), api.Spec{Dir: c.path("gone"), Parallel: 1}, "left", time.Now())
	must(t, db.Create([]task.State{left}))

	// This one gives way to the real one as soon as it is called.
	listener, err := ipc.Listen(home)
	must(t, err)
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
