//go:build unix

package proc

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// FileIdentity differs between two files or folders that have had one path.
func FileIdentity(path string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // a folder that is gone differs from any that is there
	return fmt.Sprint(stat.Dev, stat.Ino)
}

// MayWrite reports whether a file's owner and mode let this user write it. It takes no heed of Landlock.
func MayWrite(path string) bool { return unix.Access(path, unix.W_OK) == nil }
