package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

func (s Space) lock(ctx context.Context, path string, flag int) (unlock func(), err error) {
	l := flock.New(path, flock.SetFlag(flag), flock.SetPermissions(0o600))
	if _, err := l.TryLockContext(ctx, s.Timing.LockRetry); err != nil {
		return nil, err
	}
	return func() { _ = l.Close() }, nil // the file is closed, and so unlocked, either way
}

// lockRepo orders de-run's writes to one repository, across processes and homes.
func (s Space) lockRepo(ctx context.Context, common string) (unlock func(), err error) {
	// Locking the directory leaves nothing in it, but Windows and NFS need a file.
	unlock, err = s.lock(ctx, common, os.O_RDONLY)
	if err == nil || ctx.Err() != nil {
		return unlock, err
	}
	return s.lock(ctx, filepath.Join(common, "de-run.flock"), os.O_CREATE|os.O_RDWR)
}

// locked runs do on the current state, holding the Store's lock.
func (s Space) locked(ctx context.Context, do func(*state) error) error {
	unlock, err := s.lock(ctx, s.path(lockFile), os.O_CREATE|os.O_RDWR)
	if err != nil {
		return err
	}
	defer unlock()
	st, err := s.load()
	if err != nil {
		return err
	}
	return do(st)
}
