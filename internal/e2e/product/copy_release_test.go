package product

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// daemon is a shell command that leaves a program running, and a function that returns its process ID.
func daemon(c harness.Caller, program string) (command string, pid func() int) {
	file := filepath.Join(c.T.TempDir(), "pid")
	command = fmt.Sprintf("(%s 300 >/dev/null 2>&1 </dev/null & echo $! >%s)", program, file)
	return command, func() int {
		id, err := strconv.Atoi(strings.TrimSpace(c.Read(file)))
		assert.NoError(c.T, err)
		process, err := os.FindProcess(id)
		assert.NoError(c.T, err)
		c.T.Cleanup(func() { _ = process.Kill() }) // the test may have ended it
		return id
	}
}

func TestRemovingACopyEndsOnlyWhatItsTaskLeftThere(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"discard", "clean"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			c := shared(t).InNewRepo("a.txt", "a\n")
			sleep, err := exec.LookPath("sleep")
			assert.NoError(t, err)
			emulatorProgram := c.Path("../Emulator")
			assert.NoError(t, os.WriteFile(emulatorProgram, []byte(c.Read(sleep)), 0o700))

			bySetup, setupsPID := daemon(c, "sleep")
			byModel, modelsPID := daemon(c, "sleep")
			elsewhere, elsewherePID := daemon(c, "sleep")
			emulator, emulatorPID := daemon(c, emulatorProgram)
			task := c.RunToEnd(api.OK, runsCommand(byModel+"; "+emulator+"; cd /; "+elsewhere), "--worktree", "--setup", bySetup)

			// Another project's task, and the caller's own shell, have gone into the copy too.
			visit, visitorsPID := daemon(c, "sleep")
			c.InNewDir("other").RunToEnd(api.OK, runsCommand("true"), "--check", "cd "+*task.Worktree+" && "+visit)
			callersShell := exec.CommandContext(t.Context(), "sleep", "300")
			callersShell.Dir = *task.Worktree
			assert.NoError(t, callersShell.Start())
			t.Cleanup(func() { _ = callersShell.Wait() }) // the test's context has killed it

			pids := []int{setupsPID(), modelsPID(), elsewherePID(), emulatorPID(), visitorsPID(), callersShell.Process.Pid}
			alive := func() (all []bool) {
				for _, pid := range pids {
					all = append(all, harness.Alive(pid))
				}
				return all
			}
			assert.Equal(t, "before", alive(), []bool{true, true, true, true, true, true})
			if verb == "discard" {
				c.Run(0, "discard", task.TaskID)
			} else {
				c.Run(0, "clean", "--older-than", "0", "--dir", ".")
			}
			assert.Equal(t, "after", alive(), []bool{false, false, true, true, true, true})
			assert.Equal(t, "the copy stays", c.Exists(*task.Worktree), false)
		})
	}
}

func TestAppliedWorkCanBeUndoneAfterItsCopyIsDiscarded(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "a\n")
	id := c.RunToEnd(api.OK, runsCommand("echo b >a.txt"), "--worktree").TaskID
	c.Run(0, "apply", id)
	c.Run(0, "discard", id)
	c.Run(0, "undo", id)
	assert.Equal(t, "the file, and the work", []any{c.Read("a.txt"), *c.Task(0, "status", id).Work}, []any{"a\n", api.WorkUnapplied})
	c.Run(0, "apply", id)
	assert.Equal(t, "the file once more", c.Read("a.txt"), "b\n")
}

func TestDiscardWaitsLongerThanOtherCommandsForItsCopiesToGo(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo().Retimed(harness.Durations{"Caller.Confirm": time.Nanosecond})
	run := runInCopies(c, "echo >1", "echo >2")
	lastCopy := *c.Task(0, "status", api.TaskID(run, 2)).Worktree
	c.Run(0, "discard", run)
	assert.Equal(t, "the last copy is there", c.Exists(lastCopy), false)
}
