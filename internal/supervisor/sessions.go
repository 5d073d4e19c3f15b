package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"de-run/internal/api"
)

// sessions is the folder of locks that keep a session to one round at a time. The Python tool takes them too.
type sessions struct {
	dir string
	// mu keeps a round from opening a file that is about to be removed.
	mu sync.Mutex
}

func (s *sessions) lock(id string) (*flock.Flock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := sha256.Sum256([]byte(id))
	lock := flock.New(filepath.Join(s.dir, hex.EncodeToString(sum[:])+".lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		return nil, api.Fail(api.KindSession, "task.session_locked", "session", id)
	}
	return lock, err
}

// prune removes the old locks that nobody holds. A session that is continued gets a new one.
func (s *sessions) prune(before time.Time) {
	for _, name := range olderThan(s.dir, before) {
		s.mu.Lock()
		lock := flock.New(filepath.Join(s.dir, name))
		free, _ := lock.TryLock()
		// Windows removes no file that is open.
		if _ = lock.Close(); free && filepath.Ext(name) == ".lock" {
			_ = os.Remove(lock.Path()) // it is empty, and the next clean tries again
		}
		s.mu.Unlock()
	}
}
