package harness

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/testkit/assert"
)

// Alive is false for a process that has ended, even if its parent has not noticed.
func Alive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

// AwaitExit waits until all the processes have ended.
func AwaitExit(t *testing.T, pids ...int) {
	t.Helper()
	Eventually(t, fmt.Sprint("the end of ", pids), func() bool { return !slices.ContainsFunc(pids, Alive) })
}

// ParentOf is the parent of a running process.
func ParentOf(t *testing.T, pid int) int {
	t.Helper()
	parent, err := (&process.Process{Pid: int32(pid)}).Ppid()
	assert.NoError(t, err)
	return int(parent)
}

// Signal sends a signal to a running process.
func Signal(t *testing.T, pid int, signal os.Signal) {
	t.Helper()
	p, err := os.FindProcess(pid)
	assert.NoError(t, err)
	assert.NoError(t, p.Signal(signal))
}

// SleepCommand is a shell command that sleeps for five minutes, and a function that waits for its process ID.
func SleepCommand(t *testing.T) (command string, pid func() int) {
	file := filepath.Join(t.TempDir(), "pid")
	// The fraction tells this sleep from every other on the machine.
	seconds := fmt.Sprintf("300.%09d", rand.IntN(1e9))
	script := "echo $$ >" + file + "; exec sleep " + seconds
	return "sh -c '" + script + "'", func() (pid int) {
		t.Helper()
		Eventually(t, "the command to run", func() bool {
			content, _ := os.ReadFile(file)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(content)))
			return pid != 0
		})
		return outsidePID(pid, "sh -c "+script, "sleep "+seconds)
	}
}

// outsidePID finds a process by its command lines if it gave another ID. In Codex's sandbox, processes have IDs of their own.
func outsidePID(told int, commandLines ...string) int {
	pids, _ := process.Pids() // the ID that it gave is then the best there is
	for _, pid := range append([]int32{int32(told)}, pids...) {
		line, _ := (&process.Process{Pid: pid}).Cmdline() // it may have ended
		if slices.Contains(commandLines, line) {
			return int(pid)
		}
	}
	return told
}

// EnginePID is the engine that a task's last round ran on, as its run's log names it.
func (c Caller) EnginePID(taskID string) int {
	c.T.Helper()
	runID, _ := api.SplitID(taskID)
	log := c.Read(home.Dir(c.Home.State()).RunLog(runID))
	found := regexp.MustCompile(taskID+` engine .* pid (\d+) log`).FindAllStringSubmatch(log, -1)
	if found == nil {
		c.T.Fatalf("the log of %s names no engine", taskID)
	}
	pid, err := strconv.Atoi(found[len(found)-1][1])
	assert.NoError(c.T, err)
	return pid
}

// PIDsBehind is the engine of a live task, its guard and its supervisor.
func (c Caller) PIDsBehind(taskID string) (engine, guard, supervisor int) {
	c.T.Helper()
	engine = c.EnginePID(taskID)
	guard = ParentOf(c.T, engine)
	return engine, guard, ParentOf(c.T, guard)
}
