package engine

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
)

const (
	maxLog    = 4 << 20
	maxLine   = 4000
	tailLines = 6
)

// output copies what an engine prints to its log, less the secrets in it.
type output struct {
	ready, drained chan struct{}

	mu   sync.Mutex
	last []string
}

// capture returns the end of a pipe for the engine to write to.
func (s *Server) capture() (*os.File, error) {
	log, err := os.OpenFile(s.Log, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		_ = log.Close()
		return nil, err
	}
	s.output = &output{ready: make(chan struct{}), drained: make(chan struct{})}
	go func() {
		defer close(s.output.drained)
		defer log.Close()
		defer r.Close()
		s.output.copy(log, r, s.hide)
	}()
	return w, nil
}

func (o *output) copy(log io.Writer, r io.Reader, hide func(string) string) {
	ready := sync.OnceFunc(func() { close(o.ready) })
	var quoted quotation
	written := 0
	lines := bufio.NewScanner(r)
	// A stack trace quotes a line of minified source.
	lines.Buffer(nil, maxLog)
	for written < maxLog && lines.Scan() {
		line := api.Clip(hide(ansi.Strip(lines.Text())), maxLine)
		if quoted.holds(line) {
			continue
		}
		n, _ := fmt.Fprintln(log, line)
		written += n
		if strings.Contains(line, "listening on http") {
			ready()
		}
		o.mu.Lock()
		o.last = append(o.last[max(len(o.last)-tailLines+1, 0):], api.Clip(strings.TrimSpace(line), 200))
		o.mu.Unlock()
	}
	_, _ = io.Copy(io.Discard, r)
}

// tail is the last of what an engine said before it failed.
func (o *output) tail() string {
	select {
	case <-o.drained:
	case <-time.After(time.Second): // something else holds the pipe
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(strings.Join(o.last, " "))
}

// quotation follows an error about a config file, in which the engine quotes the file, keys and all.
type quotation bool

func (inside *quotation) holds(line string) bool {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "--- ") {
		*inside = quotation(strings.Contains(line, "Input"))
		return true
	}
	return bool(*inside) || strings.HasPrefix(line, "Line ") || line == "^"
}

func unquoted(text string) string {
	var kept []string
	var quoted quotation
	for line := range strings.Lines(text) {
		if !quoted.holds(line) {
			kept = append(kept, strings.TrimSpace(line))
		}
	}
	return strings.TrimSpace(strings.Join(kept, " "))
}
