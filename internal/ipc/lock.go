// Package ipc joins the CLI to the supervisor: one JSON request and one JSON
// response on each connection, and a start of the supervisor when there is none.
package ipc

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"de-run/internal/home"
	"de-run/internal/timing"
)

// Alive reports whether a supervisor holds the home. The probe needs no write access.
// A lock that cannot be probed counts as held, since unknown is not dead.
func Alive(dir home.Dir) bool {
	lock := flock.New(dir.Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// Hold takes the home for this process, or returns nil if another supervisor
// keeps it.
func Hold(dir home.Dir, limits timing.IPC) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limits.Lock)
	defer cancel()
	lock := flock.New(dir.Lock())
	held, err := lock.TryLockContext(ctx, limits.LockRetry)
	if held {
		return lock, nil
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	return nil, err
}
