package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Streams are a command's standard streams, and what is known of them. With only In, Out and Err set, they behave as pipes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer

	InIsTerminal, OutIsTerminal bool
	// OutIsFile means that the output goes to a regular file, where it needs no limit.
	OutIsFile bool
	// EnableColour prepares Out for escape codes, and reports whether Out takes them. It may be nil.
	EnableColour func() bool
	// ErrColumns is the width of the terminal that Err goes to, or 0.
	ErrColumns int
}

// FileStreams describes a process's real streams.
func FileStreams(stdin, stdout, stderr *os.File) Streams {
	streams := Streams{
		In:            stdin,
		Out:           stdout,
		Err:           stderr,
		InIsTerminal:  isTerminal(stdin),
		OutIsTerminal: isTerminal(stdout),
		EnableColour:  func() bool { return enableColour(stdout) },
	}
	if info, err := stdout.Stat(); err == nil {
		streams.OutIsFile = info.Mode().IsRegular()
	}
	if columns, _, err := term.GetSize(int(stderr.Fd())); err == nil {
		streams.ErrColumns = columns
	}
	return streams
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
