package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// There are two locks, always taken in this order: one on the caller's repository, which
// covers the caller's files across processes and homes, and one on a task's Store.

// access is what an operation does with the caller's files.
type access int

const (
	noAccess access = iota
	reading
	writing
)

func (s Space) lock(ctx context.Context, path string, flag int, mode access) (unlock func(), err error) {
	l := flock.New(path, flock.SetFlag(flag), flock.SetPermissions(0o600))
	try := l.TryLockContext
	if mode == reading {
		try = l.TryRLockContext
	}
	if _, err := try(ctx, s.Timing.LockRetry); err != nil {
		return nil, err
	}
	return func() { _ = l.Close() }, nil // the file is closed, and so unlocked, either way
}

func (s Space) lockRepo(ctx context.Context, common string, mode access) (unlock func(), err error) {
	// Locking the directory leaves nothing in it, but Windows and NFS need a file.
	unlock, err = s.lock(ctx, common, os.O_RDONLY, mode)
	if err == nil || ctx.Err() != nil {
		return unlock, err
	}
	flag := os.O_CREATE | os.O_RDWR
	if mode == reading {
		flag = os.O_RDONLY
	}
	unlock, err = s.lock(ctx, filepath.Join(common, "de-run.flock"), flag, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil // nothing was ever merged there, or the repository is gone
	}
	return unlock, err
}

// lockCaller locks the caller's files, and rolls back any merge that was killed in them.
func (s Space) lockCaller(ctx context.Context, st *state, mode access) (unlock func(), err error) {
	if mode == noAccess || st.Common == "" {
		return func() {}, nil
	}
	unlock, err = s.lockRepo(ctx, st.Common, mode)
	if err != nil {
		return nil, err
	}
	if !s.mergeWasKilled(st) {
		return unlock, nil
	}
	if mode == reading {
		unlock()
		return s.lockCaller(ctx, st, writing)
	}
	return unlock, s.recoverOrUnlock(ctx, st, unlock)
}

// recoverOrUnlock keeps the lock only if the rollback ends well. A test stops one by ending its goroutine, hence the defer.
func (s Space) recoverOrUnlock(ctx context.Context, st *state, unlock func()) error {
	recovered := false
	defer func() {
		if !recovered {
			unlock()
		}
	}()
	err := s.recoverCaller(ctx, st)
	recovered = err == nil
	return err
}

// withStore runs do on the current state, holding the Store's lock.
func (s Space) withStore(ctx context.Context, do func(*state) error) error {
	unlock, err := s.lock(ctx, s.path(lockFile), os.O_CREATE|os.O_RDWR, writing)
	if errors.Is(err, fs.ErrNotExist) {
		return s.copyGone(s.storedLayout())
	}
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

// locked runs do on the current state with an empty scratch folder, once no merge is under way or half done.
func (s Space) locked(ctx context.Context, mode access, do func(*state) error) error {
	layout, err := s.load()
	if err != nil {
		return err
	}
	unlock, err := s.lockCaller(ctx, layout, mode)
	if err != nil {
		return err
	}
	defer unlock()
	return s.withStore(ctx, func(st *state) error {
		if st.Journal != nil && st.Journal.IntoCopy {
			if err := s.rollBack(ctx, st, nil); err != nil {
				return err
			}
		}
		return s.withScratch(func() error { return do(st) })
	})
}

func (s Space) withScratch(do func() error) error {
	if err := removeAll(s.path(scratchDir)); err != nil {
		return err
	}
	if err := os.Mkdir(s.path(scratchDir), 0o700); err != nil {
		return err
	}
	defer func() { _ = removeAll(s.path(scratchDir)) }() // the next operation tries again
	return do()
}

func (s Space) scratch(name string) string { return filepath.Join(s.Store, scratchDir, name) }
