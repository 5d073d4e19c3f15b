package e2e

import (
	"fmt"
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

func alive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

func gone(t *testing.T, pids ...int) {
	t.Helper()
	eventually(t, fmt.Sprint("the end of ", pids), func() bool { return !slices.ContainsFunc(pids, alive) })
}

func parentOf(t *testing.T, pid int) int {
	t.Helper()
	parent, err := (&process.Process{Pid: int32(pid)}).Ppid()
	assert.NoError(t, err)
	return int(parent)
}

func signal(t *testing.T, pid int, sig os.Signal) {
	t.Helper()
	p, err := os.FindProcess(pid)
	assert.NoError(t, err)
	assert.NoError(t, p.Signal(sig))
}

// sleeper is a shell command that sleeps for five minutes, and a wait for its process ID.
func sleeper(t *testing.T) (command string, pid func() int) {
	file := filepath.Join(t.TempDir(), "pid")
	return "sh -c 'echo $$ >" + file + "; exec sleep 300'", func() (pid int) {
		t.Helper()
		eventually(t, "the command to run", func() bool {
			content, _ := os.ReadFile(file)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(content)))
			return pid != 0
		})
		return pid
	}
}

// enginePID is the engine that a task's last round ran on, as its run's log names it.
func (c caller) enginePID(taskID string) int {
	c.t.Helper()
	runID, _ := api.SplitID(taskID)
	found := regexp.MustCompile(taskID+` engine .* pid (\d+) log`).FindAllStringSubmatch(c.file(home.Dir(c.State()).RunLog(runID)), -1)
	if found == nil {
		c.t.Fatalf("the log of %s names no engine", taskID)
	}
	pid, _ := strconv.Atoi(found[len(found)-1][1])
	return pid
}

// family is the engine of a live task, its guard and its supervisor.
func (c caller) family(taskID string) (engine, guard, supervisor int) {
	c.t.Helper()
	engine = c.enginePID(taskID)
	guard = parentOf(c.t, engine)
	return engine, guard, parentOf(c.t, guard)
}

func commandLines(t *testing.T) (lines []string) {
	t.Helper()
	all, err := process.Processes()
	assert.NoError(t, err)
	for _, p := range all {
		line, _ := p.Cmdline() // it may have ended
		lines = append(lines, line)
	}
	return lines
}
