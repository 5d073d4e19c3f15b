package opencode

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/logfile"
	"de-run/internal/panics"
)

const (
	// maxReadLine is how much of a line is searched for secrets, before it is cut to maxLine.
	maxReadLine = 64 << 10
	maxLine     = 4000
	tailLines   = 6
)

// output copies what an engine prints to its log, less the secrets in it.
type output struct {
	// ready is closed at the line which says that the engine listens, and drained at the output's end.
	ready, drained chan struct{}

	mu   sync.Mutex
	last []string
}

// captureOutput returns the end of a pipe for the engine to write to.
func (s *server) captureOutput() (*os.File, error) {
	log, err := logfile.Open(s.logPath)
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		log.Close()
		return nil, err
	}
	s.output = &output{ready: make(chan struct{}), drained: make(chan struct{})}
	go func() {
		defer close(s.output.drained)
		defer log.Close()
		defer r.Close()
		// An engine whose output is not read would block.
		if panics.CatchIn(func() { s.output.copy(log, r, s.redact) }) != nil {
			_, _ = io.Copy(io.Discard, r)
		}
	}()
	return w, nil
}

func (o *output) copy(log io.Writer, r io.Reader, redact func(string) string) {
	ready := sync.OnceFunc(func() { close(o.ready) })
	var quoted configQuote
	for start := range lineStarts(r) {
		line := api.Clip(redact(ansi.Strip(start)), maxLine)
		if quoted.covers(line) {
			continue
		}
		_, _ = fmt.Fprintln(log, line)
		if strings.Contains(line, "listening on http") {
			ready()
		}
		o.mu.Lock()
		o.last = append(o.last[max(len(o.last)-tailLines+1, 0):], api.Clip(strings.TrimSpace(line), 200))
		o.mu.Unlock()
	}
}

// lineStarts gives the first maxReadLine bytes of each line. A stack trace quotes a line of minified source.
func lineStarts(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		lines := bufio.NewReaderSize(r, maxReadLine)
		isStart := true
		for {
			part, lineGoesOn, err := lines.ReadLine()
			if err != nil {
				return
			}
			if isStart && !yield(string(part)) {
				return
			}
			isStart = !lineGoesOn
		}
	}
}

// lastOutput is the last of what an engine said before it failed.
func (s *server) lastOutput() string {
	select {
	case <-s.output.drained:
	case <-time.After(s.timing.OutputDrain): // another process holds the pipe
	}
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	return strings.TrimSpace(strings.Join(s.output.last, " "))
}

// configQuote follows an error about a config file, in which the engine quotes the file, keys and all.
type configQuote bool

func (inside *configQuote) covers(line string) bool {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "--- ") {
		*inside = configQuote(strings.Contains(line, "Input"))
		return true
	}
	return bool(*inside) || strings.HasPrefix(line, "Line ") || line == "^"
}

func withoutConfigQuote(text string) string {
	var kept []string
	var quoted configQuote
	for line := range strings.Lines(text) {
		if !quoted.covers(line) {
			kept = append(kept, strings.TrimSpace(line))
		}
	}
	return strings.TrimSpace(strings.Join(kept, " "))
}
