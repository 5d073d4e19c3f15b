package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"de-run/internal/ipc"
	"de-run/internal/timing"
)

func (s *supervisor) noteOwnFiles() {
	s.ownFiles = map[string]os.FileInfo{}
	for _, path := range []string{s.Home.Lock(), s.Home.Database()} {
		if info, err := os.Stat(path); err == nil {
			s.ownFiles[path] = info
		}
	}
}

// watchHome returns when the supervisor is to exit, with the listener that is then in use. Without its lock or its
// database, no caller could see or stop its tasks, and a second supervisor could start beside it.
func (s *supervisor) watchHome(ctx context.Context, listener net.Listener, connections *sync.WaitGroup) net.Listener {
	for {
		select {
		case <-s.roster.closing:
			return listener
		case <-ctx.Done():
			return listener
		case <-time.After(timing.UntilBeat(time.Now(), s.Timing.Supervisor.HomeCheck)):
		}
		if path := s.lostFile(); path != "" {
			s.Log.Error("the state was deleted or replaced, so all work is stopped", "path", path)
			return listener
		}
		if _, err := os.Lstat(ipc.Address(s.Home)); errors.Is(err, fs.ErrNotExist) {
			listener = s.listenAgain(listener, connections)
		}
	}
}

// lostFile is "" unless a file is known to be gone or to be another.
func (s *supervisor) lostFile() string {
	for path, own := range s.ownFiles {
		current, err := os.Stat(path)
		wasReplaced := err == nil && !os.SameFile(own, current)
		if wasReplaced || errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// listenAgain is for a socket that was removed, as cleaners of temporary folders do.
func (s *supervisor) listenAgain(old net.Listener, connections *sync.WaitGroup) net.Listener {
	listener, err := ipc.Listen(s.Home)
	if err != nil {
		s.Log.Error("the socket is gone, and cannot be made again", "cause", err)
		return old
	}
	_ = old.Close()
	connections.Go(func() { s.acceptConnections(listener, connections) })
	return listener
}
