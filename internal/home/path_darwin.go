package home

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// caseOnDisk asks the kernel, as a volume usually ignores case and how accents are composed.
func caseOnDisk(path string) string {
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer func() { _ = unix.Close(fd) }()
	// The address travels as an integer, so the buffer must not move.
	name := new([unix.PathMax]byte)
	var pinner runtime.Pinner
	pinner.Pin(name)
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(name)))); err != nil {
		return path
	}
	return unix.ByteSliceToString(name[:])
}
