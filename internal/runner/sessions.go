package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"de-run/internal/api"
)

// SessionLocks is the folder of locks that keep a session to one round at a time. The Python tool takes them too.
type SessionLocks struct {
	Dir string
	// mu keeps a round from opening a file that is about to be removed.
	mu sync.Mutex
}

// Lock refuses a session that is in use. It does not wait, since the prompt was written for the session as it was.
func (s *SessionLocks) Lock(sessionID string) (*flock.Flock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := sha256.Sum256([]byte(sessionID))
	lock := flock.New(filepath.Join(s.Dir, hex.EncodeToString(sum[:])+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, api.Fail(api.KindSession, "task.session_locked", "session", sessionID)
	}
	return lock, nil
}

// RemoveIfFree removes a lock's file unless a round has the lock. A session that is continued gets a new file.
func (s *SessionLocks) RemoveIfFree(name string) {
	if filepath.Ext(name) != ".lock" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lock := flock.New(filepath.Join(s.Dir, name))
	isFree, _ := lock.TryLock()
	_ = lock.Close() // Windows removes no file that is open
	if isFree {
		_ = os.Remove(lock.Path()) // the file is empty, and the next clean tries again
	}
}
