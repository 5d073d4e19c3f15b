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
	// InHasData reports, without reading or waiting, whether text has been piped to In. It may be nil.
	InHasData func() bool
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
		InHasData:     func() bool { return hasUnreadData(stdin) },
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

// hasUnreadData is false for a terminal, and for the empty pipe that many harnesses leave open.
func hasUnreadData(file *os.File) bool {
	info, err := file.Stat()
	switch {
	case err != nil || info.Mode()&os.ModeDevice != 0:
		return false
	case info.Mode().IsRegular():
		offset, err := file.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	return bytesInPipe(file) > 0
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
