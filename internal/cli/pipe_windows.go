package cli

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// bytesInPipe counts the bytes that wait in a pipe. It is 0 if that cannot be told.
func bytesInPipe(file *os.File) int {
	var count uint32
	peek := windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")
	_, _, _ = peek.Call(file.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0) // a failure leaves the count at 0
	return int(count)
}
