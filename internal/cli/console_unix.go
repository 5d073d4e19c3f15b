//go:build unix

package cli

import "os"

func enableColour(f *os.File) bool { return isTerminal(f) }
