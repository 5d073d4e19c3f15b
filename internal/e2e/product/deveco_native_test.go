package product

import (
	"fmt"
	"os"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func withNativeTools(t *testing.T) standIn {
	c := onStandIn(t)
	for _, name := range []string{"build_project", "arkts_check"} {
		c.Write(".deveco/tools/"+name+".js", kit.NativeToolSource)
	}
	return standIn{c.Retimed(harness.Durations{"Engine.TermGrace": time.Second, "Engine.CommandEnd": 3 * time.Second})}
}

func TestEveryStopEndsABuildAndSparesItsDaemon(t *testing.T) {
	t.Parallel()
	c := withNativeTools(t)
	daemon, daemonPID := harness.SleepCommand(t)
	orphan, orphanPID := harness.SleepCommand(t)
	work, workPID := harness.SleepCommand(t)
	id := c.Start(model.Script(kit.Native("build_project", fmt.Sprintf("trap '' TERM; setsid %s & (%s &); %s; true", daemon, orphan, work))))
	pids := []int{daemonPID(), orphanPID(), workPID()}
	t.Cleanup(func() { harness.Signal(t, pids[0], os.Kill) })
	c.Run(0, "cancel", id)
	c.AwaitEnd(api.Cancelled, id)
	assert.Equal(t, "daemon, orphan and work", []bool{harness.Alive(pids[0]), harness.Alive(pids[1]), harness.Alive(pids[2])}, []bool{true, false, false})
	assert.Contains(t, c.Run(0, "doctor").Stdout, fmt.Sprint(pids[0], " sleep"))

	work, workPID = harness.SleepCommand(t)
	c.RunToEnd(api.Timeout, model.Script(kit.Native("arkts_check", work)), "--timeout", c.ShortTimeout())
	assert.Equal(t, "after a timeout", harness.Alive(workPID()), false)

	// A budget's stop comes as the call begins, perhaps before its process has said that it runs.
	c.RunToEnd(api.Incomplete, model.Script(kit.Bash("true"), kit.Native("arkts_check", "exec sleep 300")), "--max-steps", "1")
	assert.Contains(t, c.Run(0, "doctor").Stdout, fmt.Sprint(": ", pids[0], " sleep\n"))
}

func TestAProcessThatMayBeANeighboursIsSparedAndTheTaskOrphaned(t *testing.T) {
	t.Parallel()
	c := withNativeTools(t)
	// The neighbour's second process starts while both calls run, and each has a process already.
	waiting, waitingPID := harness.SleepCommand(t)
	contested, contestedPID := harness.SleepCommand(t)
	neighbour := c.Start(model.Script(kit.Native("build_project", "(until test -e go; do sleep 0.05; done; "+contested+" &) & "+waiting+"; true")))
	waitingPID()
	own, ownPID := harness.SleepCommand(t)
	id := c.Start(model.Script(kit.Native("arkts_check", own)))
	ownPID()
	c.Write("go", "")
	contestedPID()

	c.Try("cancel", id)
	assert.Contains(t, string(c.AwaitEnd(api.Orphaned, id).Error), "may be a stopped tool's")
	assert.Equal(t, "the neighbour's processes", []bool{harness.Alive(waitingPID()), harness.Alive(contestedPID())}, []bool{true, true})
	assert.Contains(t, c.Try("doctor").Stdout, fmt.Sprint(contestedPID(), " sleep"))

	c.Try("cancel", neighbour)
	c.Run(0, "recover")
	harness.AwaitExit(t, ownPID(), waitingPID(), contestedPID())
}
