//go:build unix

package workspace

import (
	"io"
	"os"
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
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", summary(changes), []string(nil))
	assert.Equal(t, "a lock is left", exists(s.path(indexFile+".lock")), false)
	select {
	case text := <-said:
		assert.Equal(t, "the filter", text, "up\n")
	case <-time.After(30 * time.Second):
		t.Fatal("the filter outlived the snapshot")
	}

	c.write(files{"slow": gone})
	wantChanges(t, s, "added quick")
}
