//go:build unix

package proc

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// untagged starts a shell that leads a group and has a child, neither with a tag to read. The shell exits at leave.
func untagged(t *testing.T) (shell, child Identity, leave func()) {
	cmd := inOwnGroup(exec.Command("/bin/sh", "-c", "sleep 300 & echo $!; read _"))
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	assert.NoError(t, cmd.Start())
	_, err := fmt.Fscan(out, &child.PID)
	assert.NoError(t, err)
	child = identify(child.PID)
	leave = func() {
		_ = in.Close()
		_ = cmd.Wait()
	}
	t.Cleanup(func() {
		leave()
		if child.Alive() {
			_ = processOf(child.PID).Kill()
		}
	})
	shell = identify(cmd.Process.Pid)
	shell.Tag = "test"
	return shell, child, leave
}

func TestTheTrackerFindsAnOrphanWhoseTagIsHidden(t *testing.T) {
	shell, child, leave := untagged(t)
	var seen tracker
	seen.update()
	leave()
	seen.update()
	if !slices.Equal(seen.list(), []Identity{child}) {
		t.Fatalf("descendants %v, want %v", seen.list(), child)
	}
	if err := Reap(shell, time.Time{}, timing.Default().Proc); err != nil || !child.Alive() {
		t.Fatalf("with nothing to show that it is ours, the orphan must be spared: %v", err)
	}
	if err := reap(shell, time.Time{}, seen.list(), timing.Default().Proc); err != nil || child.Alive() {
		t.Fatalf("the orphan still runs: %v", err)
	}
}

func TestReapTakesAProcessThatAwaitsItsParentForGone(t *testing.T) {
	shell, child, _ := untagged(t)
	if err := Reap(shell, time.Time{}, timing.Default().Proc); err != nil || shell.Alive() || child.Alive() {
		t.Fatalf("the tree still runs: %v", err)
	}
}

func TestReapSparesALaterProcessWithTheSameID(t *testing.T) {
	shell, child, _ := untagged(t)
	earlier := shell
	earlier.Created -= clockSlack + time.Minute.Milliseconds()
	if err := Reap(earlier, time.Time{}, timing.Default().Proc); err != nil || !shell.Alive() || !child.Alive() {
		t.Fatalf("a stranger was ended: %v", err)
	}
}

func TestAStopDoesNotWaitForEverForAFrozenGuard(t *testing.T) {
	output, _ := outputFile(t)
	guard := exec.Command(self(), "impatient-guard")
	guard.Stderr = output
	child, err := start(guard, launch{Spec: specFor("sleep")})
	assert.NoError(t, err)
	assert.NoError(t, guard.Process.Signal(syscall.SIGSTOP))
	child.Stop()
	_, err = child.Wait()
	assert.NoError(t, err)
	assert.Equal(t, "the child still runs", child.Alive(), false)
}
