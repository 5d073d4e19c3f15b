package wintest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestAKilledSupervisorLeavesNothing(t *testing.T) {
	for name, victims := range map[string]func(processChain) []openProcess{
		"the guard ends the engine":       func(p processChain) []openProcess { return []openProcess{p.supervisor} },
		"the job does, without the guard": func(p processChain) []openProcess { return []openProcess{p.supervisor, p.guard} },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t)
			p := c.startBusyTask()
			for _, victim := range victims(p) {
				victim.kill()
			}
			c.awaitExit(p.all()...)
			c.wantResult(c.task(0, "status", "busy"), api.Orphaned, "")
			// The handles that this test holds keep the dead processes' IDs in use, which must not pass for life.
			c.run(0, "recover", "busy")
			c.wantResult(c.task(0, "status", "busy"), api.Failed, "")
			c.wantResult(c.task(0, "send", "busy", "--wait", "--prompt", says("again")), api.OK, "again")
		})
	}
}

func TestAnIdleEngineEndsWithItsLauncher(t *testing.T) {
	c := newCaller(t)
	p := c.startBusyTask()
	c.run(0, "cancel", "busy")
	p.node.kill()
	c.awaitExit(p.engine, p.batch, p.guard)
	c.wantResult(c.task(0, "start", "--wait", "--prompt", says("done")), api.OK, "done")
}

func TestWhatATaskLeftOnPurposeOutlivesAnOrderlyExit(t *testing.T) {
	c := newCaller(t)
	file := filepath.Join(c.dir, "daemon.pid")
	c.env = c.env.With("DAEMON_FILE", file)
	p := c.startBusyTask()
	assert.NoError(t, os.WriteFile(file, nil, 0o600))
	daemon := c.awaitSleeper("daemon.pid")
	c.eventually("the daemon to be listed", func() bool { return slices.Equal(c.health().Leftovers, []string{fmt.Sprint(daemon.pid, " node.exe")}) })
	c.run(0, "cancel", "busy")
	c.run(0, "shutdown")
	c.awaitExit(p.all()...)
	if !daemon.runs() {
		t.Error("the daemon was ended")
	}
}

func TestWorkRunsOnAHiddenConsoleOfItsOwn(t *testing.T) {
	c := newCaller(t)
	task := c.task(0, "start", "--wait", "--rounds", "1", "--prompt", says("done"), "--check", role("window"))
	sharers := strings.Fields(strings.Trim(task.Check.Output, "[]"))
	if len(sharers) == 0 || slices.Contains(sharers, strconv.Itoa(c.health().PID)) {
		t.Errorf("the console is shared by %v", sharers)
	}
}

// inJob runs de-run as a harness does that ends all it started, and returns that end.
func (c *caller) inJob(flags uint32, args ...string) (closeJob func()) {
	job, err := windows.CreateJobObject(nil, nil)
	assert.NoError(c.T, err)
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	assert.NoError(c.T, err)
	cmd := c.command(self, append([]string{"role", "gated", binary}, args...)...)
	gate, err := cmd.StdinPipe()
	assert.NoError(c.T, err)
	assert.NoError(c.T, cmd.Start())
	assert.NoError(c.T, cmd.Process.WithHandle(func(h uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(h)) }))
	assert.NoError(c.T, err)
	assert.NoError(c.T, gate.Close())
	assert.NoError(c.T, cmd.Wait())
	return func() { assert.NoError(c.T, windows.CloseHandle(job)) }
}

func TestTheSupervisorLeavesTheCallersJob(t *testing.T) {
	c := newCaller(t)
	closeJob := c.inJob(windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK, c.busyArgs()...)
	c.awaitSleeper("tool.pid")
	closeJob()
	c.wantResult(c.task(0, "send", "busy", "--wait", "--prompt", says("still here")), api.OK, "still here")
}

func TestAJobThatCannotBeLeftStillRunsTasks(t *testing.T) {
	c := newCaller(t)
	closeJob := c.inJob(0, c.busyArgs()...)
	p := c.findChain()
	closeJob()
	c.awaitExit(p.all()...)
	c.wantResult(c.task(0, "status", "busy"), api.Orphaned, "")
}
