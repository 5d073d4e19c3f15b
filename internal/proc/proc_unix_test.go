//go:build unix

package proc

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

// unmarked starts a shell that leads a group and has a child, neither with a mark to read. The shell exits at leave.
func unmarked(t *testing.T) (shell, child Identity, leave func()) {
	cmd := grouped(exec.Command("/bin/sh", "-c", "sleep 300 & echo $!; read _"))
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	assert.NoError(t, cmd.Start())
	_, err := fmt.Fscan(out, &child.PID)
	assert.NoError(t, err)
	child.Created = createdAt(child.PID)
	leave = func() {
		_ = in.Close()
		_ = cmd.Wait()
	}
	t.Cleanup(func() {
		if leave(); child.Alive() {
			_ = handle(child.PID).Kill()
		}
	})
	return Identity{PID: cmd.Process.Pid, Created: createdAt(cmd.Process.Pid), Tag: "test"}, child, leave
}

func TestTheTrackerFindsAnOrphanWhoseMarkIsHidden(t *testing.T) {
	shell, child, leave := unmarked(t)
	var pen tracker
	pen.look()
	leave()
	pen.look()
	if !slices.Equal(pen.members(), []Identity{child}) {
		t.Fatalf("members %v, want %v", pen.members(), child)
	}
	if err := Reap(shell, time.Time{}); err != nil || !child.Alive() {
		t.Fatalf("with nothing to show that it is ours, the orphan must be spared: %v", err)
	}
	if err := reap(shell, time.Time{}, pen.members()); err != nil || child.Alive() {
		t.Fatalf("the orphan still runs: %v", err)
	}
}

func TestReapTakesAProcessThatAwaitsItsParentForGone(t *testing.T) {
	shell, child, _ := unmarked(t)
	if err := Reap(shell, time.Time{}); err != nil || shell.Alive() || child.Alive() {
		t.Fatalf("the tree still runs: %v", err)
	}
}

func TestReapSparesALaterProcessWithTheSameID(t *testing.T) {
	shell, child, _ := unmarked(t)
	earlier := shell
	earlier.Created -= clockSlack + time.Minute.Milliseconds()
	if err := Reap(earlier, time.Time{}); err != nil || !shell.Alive() || !child.Alive() {
		t.Fatalf("a stranger was ended: %v", err)
	}
}
