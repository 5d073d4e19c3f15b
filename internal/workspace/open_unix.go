//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

// openRegular is os.OpenFile without its five calls to try the file on the poller, which add a tenth to the cost of a copy.
func openRegular(name string, flag int, perm fs.FileMode) (*os.File, error) {
	descriptor, err := syscall.Open(name, flag|syscall.O_CLOEXEC, uint32(perm.Perm()))
	if err != nil {
		return os.OpenFile(name, flag, perm) // which goes on after a signal, and words any other error
	}
	return os.NewFile(uintptr(descriptor), name), nil
}
