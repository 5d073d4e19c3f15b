// Package logfile writes logs that never grow past a limit, and keep their end.
package logfile

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// MaxBytes is the most that a log holds. A log that would pass it keeps its last keptBytes.
const MaxBytes = 4 << 20

const (
	keptBytes = MaxBytes / 4
	cutNotice = "[de-run dropped the earlier part of this log]\n"
)

// Log is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	file *os.File
}

// Open opens a log to add to it, and creates it if need be.
func Open(path string) (*Log, error) {
	// Windows cannot shorten a file that is open for appending.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	return In(file), nil
}

// In takes a file that is open for reading and writing.
func In(file *os.File) *Log { return &Log{file: file} }

// File is for handing the log to another process.
func (l *Log) File() *os.File { return l.file }

// Close closes the file.
func (l *Log) Close() { _ = l.file.Close() }

// Write never fails. A log is only a help, so a full disk must not stop whoever writes to it.
func (l *Log) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := text[max(len(text)-keptBytes, 0):]
	size, err := l.file.Seek(0, io.SeekEnd)
	if err == nil && size+int64(len(kept)) > MaxBytes {
		err = l.dropStart(size)
	}
	if err == nil {
		_, _ = l.file.Write(kept)
	}
	return len(text), nil
}

// dropStart moves the log's end to its start, and leaves the file's position after it.
func (l *Log) dropStart(size int64) error {
	end := make([]byte, keptBytes)
	if _, err := l.file.ReadAt(end, size-keptBytes); err != nil {
		return err
	}
	_, wholeLines, hasLineBreak := bytes.Cut(end, []byte("\n"))
	if hasLineBreak && len(wholeLines) > 0 {
		end = wholeLines
	}
	written, err := l.file.WriteAt(append([]byte(cutNotice), end...), 0)
	if err != nil {
		return err
	}
	if err := l.file.Truncate(int64(written)); err != nil {
		return err
	}
	_, err = l.file.Seek(0, io.SeekEnd)
	return err
}
