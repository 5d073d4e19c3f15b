//go:build unix

package cli

import "os"

func takesColour(f *os.File) bool { return isTerminal(f) }
