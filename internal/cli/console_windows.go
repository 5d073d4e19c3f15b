package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColour turns on a console's escape codes, which it otherwise prints as text.
// The code page needs no such care, since Go writes UTF-16 to a console.
func enableColour(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
