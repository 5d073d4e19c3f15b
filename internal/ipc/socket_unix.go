//go:build unix

package ipc

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"de-run/internal/home"
	"de-run/internal/timing"
)

const (
	socketName = "supervisor.sock"
	// maxSocketPath is a little under the 104 bytes that macOS allows.
	maxSocketPath = 100
)

func makeHome(dir home.Dir) error { return os.MkdirAll(string(dir), 0o700) }

// Address is the file through which callers find the supervisor.
func Address(dir home.Dir) string { return filepath.Join(string(dir), socketName) }

// Listen binds the home's socket. Only the holder of the lock may call it.
func Listen(dir home.Dir) (net.Listener, error) {
	path := Address(dir)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := viaShortPath(dir, func(addr *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", addr) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(path, 0o600)
}

func dial(dir home.Dir, _ timing.IPC) (net.Conn, error) {
	return viaShortPath(dir, func(addr *net.UnixAddr) (net.Conn, error) { return net.Dial("unix", addr.Name) })
}

// authenticate has nothing to check: only the owner can reach the socket.
func authenticate(net.Conn) error { return nil }

// viaShortPath reaches the socket of a deep home through a link that lasts for
// the one call, so that the socket itself never leaves the owner's directory.
func viaShortPath[T any](state home.Dir, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	dir := string(state)
	if len(filepath.Join(dir, socketName)) > maxSocketPath {
		parent := os.TempDir()
		if len(parent) > maxSocketPath/2 {
			parent = "/tmp"
		}
		temp, err := os.MkdirTemp(parent, "de-run")
		if err != nil {
			return result, err
		}
		defer func() { _ = os.RemoveAll(temp) }()
		dir = filepath.Join(temp, "h")
		if err := os.Symlink(string(state), dir); err != nil {
			return result, err
		}
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
}
