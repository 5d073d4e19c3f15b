//go:build unix

package workspace

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

func TestASnapshotPastTheLimitLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	// The filter holds a pipe open for as long as it lives.
	pipe := filepath.Join(tempDir(t), "pipe")
	assert.NoError(t, syscall.Mkfifo(pipe, 0o600))
	c := newRepo(t, files{".gitattributes": "slow filter=slow\n"},
		"filter.slow.clean exec 3>'"+pipe+"'; echo up >&3; tail -f /dev/null")
	s := c.space(".", false)
	c.start(s)
	said := make(chan string, 1)
	go func() {
		f, err := os.Open(pipe)
		if err != nil {
			said <- err.Error()
			return
		}
		text, _ := io.ReadAll(f)
		_ = f.Close()
		said <- string(text)
	}()

	c.write(files{"slow": "1", "quick": "2"})
	hurried := s
	hurried.Timing.InPlaceSnapshot = 2 * time.Second
	changes, err := hurried.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", summary(changes), []string(nil))
	assert.Equal(t, "a lock is left", exists(s.path(indexFile+".lock")), false)
	select {
	case text := <-said:
		assert.Equal(t, "the filter", text, "up\n")
	case <-time.After(30 * time.Second):
		t.Fatal("the filter outlived the snapshot")
	}

	_, err = s.Undo(t.Context())
	wantFault(t, err, "workspace.snapshot_missing")

	c.write(files{"slow": gone})
	wantChanges(t, s, "added quick")
}

// The test's own program is the process that is killed, in the middle of the caller's files.
func TestAnApplyKilledBySignalIsRolledBackByAnotherTask(t *testing.T) {
	const variable = "WORKSPACE_TEST_SPACE"
	if encoded := os.Getenv(variable); encoded != "" {
		var stored struct {
			Dir, Store string
			Env        []string
		}
		assert.NoError(t, json.Unmarshal([]byte(encoded), &stored))
		s := Space{Dir: stored.Dir, Store: stored.Store, Env: stored.Env, Worktree: true}
		s.beforeWrite = func() {
			if exists(under(s.Dir, "b")) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
		applyCleanly(t, s)
		return
	}
	t.Parallel()
	c := newRepo(t, files{"a": "1", "c": "1"})
	s, task := c.worktree()
	task.write(files{"a": "2", "b": "2", "c": "2"})
	encoded, err := json.Marshal(map[string]any{"Dir": s.Dir, "Store": s.Store, "Env": s.Env})
	assert.NoError(t, err)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+string(encoded))
	out, err := victim.CombinedOutput()
	if err == nil || err.Error() != "signal: killed" {
		t.Fatalf("got %v, want a kill\n%s", err, out)
	}
	assert.Equal(t, "what the kill left", c.git("status", "--porcelain"), " M a\n?? b\n")

	_, other := c.worktree()
	assert.Equal(t, "the caller's files", c.read(), files{"a": "1", "c": "1"})
	assert.Equal(t, "the other task's files", other.read(), c.read())
	applyCleanly(t, s)
	assert.Equal(t, "the caller's files after another apply", c.read(), task.read())
}
