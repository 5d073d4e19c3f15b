package acp

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/engine/driverkit"
	"de-run/internal/logfile"
)

// output keeps what an agent prints besides its messages, less the secrets in it.
type output struct {
	path    string
	secrets driverkit.Secrets
	// drained is closed at the end of the agent's standard error.
	drained chan struct{}

	mu   sync.Mutex
	log  *logfile.Log
	last []string
}

// newOutput also returns the end of a pipe for the agent's standard error. The caller closes that.
func newOutput(path string, env api.Env) (*output, *os.File, error) {
	log, err := logfile.Open(path)
	if err != nil {
		return nil, nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		log.Close()
		return nil, nil, err
	}
	o := &output{path: path, secrets: driverkit.SecretsIn(env), drained: make(chan struct{}), log: log}
	go func() {
		defer close(o.drained)
		defer log.Close()
		defer r.Close()
		o.copy(r)
	}()
	return o, w, nil
}

// readLineBytes is how much of a line is searched for secrets, before it is cut.
const readLineBytes = 64 << 10

func (o *output) copy(from io.Reader) {
	lines := bufio.NewReaderSize(from, readLineBytes)
	isStart := true
	for {
		part, lineGoesOn, err := lines.ReadLine()
		if err != nil {
			return
		}
		if isStart {
			o.add(part)
		}
		isStart = !lineGoesOn
	}
}

// add returns the start of the line as it was logged.
func (o *output) add(raw []byte) (start string) {
	const tailLines = 6
	line := api.Clip(o.redactError(ansi.Strip(string(raw[:min(len(raw), readLineBytes)]))), 4000)
	start = api.Clip(strings.TrimSpace(line), 200)
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = fmt.Fprintln(o.log, line)
	o.last = append(o.last[max(len(o.last)-tailLines+1, 0):], start)
	return start
}

func (o *output) tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(strings.Join(o.last, " "))
}

// redact removes the secrets of the agent's environment.
func (o *output) redact(text string) string { return o.secrets.Redact(text) }

// redactError also removes what looks like a key. A provider may quote one from the agent's own files, which de-run does not read.
func (o *output) redactError(text string) string {
	return keyShape().ReplaceAllString(o.redact(text), driverkit.Redacted)
}

var keyShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(sk-[\w-]{16,}|AIza[\w-]{30,}|Bearer [\w.~+/=-]{16,})`)
})
