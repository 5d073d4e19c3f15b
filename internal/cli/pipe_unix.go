//go:build unix

package cli

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// bytesInPipe counts the bytes that wait in a pipe or a socket. It is 0 if that cannot be told.
func bytesInPipe(file *os.File) int {
	// The request is FIONREAD, which x/sys has under no name that both systems share.
	request := uint(0x4004667f)
	if runtime.GOOS == "linux" {
		request = 0x541b
	}
	count, err := unix.IoctlGetInt(int(file.Fd()), request)
	if err != nil {
		return 0
	}
	return count
}
