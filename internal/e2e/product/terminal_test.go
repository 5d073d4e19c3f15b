package product

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// terminal is a person's terminal, which answers no query, with one command in it.
type terminal struct {
	t   *testing.T
	cmd *exec.Cmd
	tty *os.File

	mu sync.Mutex
	// written is all that it got, of which typedAt bytes came before the last keys.
	written []byte
	typedAt int
}

func onTerminal(c harness.Caller, args ...string) *terminal {
	c.T.Helper()
	term := &terminal{t: c.T, cmd: c.WithEnv("TERM=xterm-256color").Command(args...)}
	var err error
	term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	assert.NoError(c.T, err)
	c.T.Cleanup(func() { _ = term.tty.Close() })
	go func() {
		for chunk := make([]byte, 4096); ; {
			n, err := term.tty.Read(chunk)
			term.mu.Lock()
			term.written = append(term.written, chunk[:n]...)
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return term
}

func (term *terminal) since(offset int) string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.written[offset:])
}

// press types keys, and waits until the text has been drawn.
func (term *terminal) press(keys, text string) {
	term.t.Helper()
	term.typedAt = len(term.since(0))
	_, err := term.tty.WriteString(keys)
	assert.NoError(term.t, err)
	// Only changes are drawn, except after a resize, and a move of the cursor may stand for spaces.
	squeeze := func(s string) string { return strings.Join(strings.Fields(ansi.Strip(s)), "") }
	wider := uint16(0)
	harness.Eventually(term.t, "the screen to show "+text, func() bool {
		wider = (wider + 1) % 7
		assert.NoError(term.t, pty.Setsize(term.tty, &pty.Winsize{Cols: 80 + wider, Rows: 24}))
		return strings.Contains(squeeze(term.since(term.typedAt)), squeeze(text))
	})
}

func (term *terminal) leave(keys string) {
	term.t.Helper()
	_, err := term.tty.WriteString(keys)
	assert.NoError(term.t, err)
	harness.AwaitExit(term.t, term.cmd.Process.Pid)
	assert.NoError(term.t, term.cmd.Wait())
}

func TestOnlyATerminalGetsProgressAndColour(t *testing.T) {
	t.Parallel()
	const green = "\x1b[1;32mok\x1b[0m"
	c := shared(t)
	gate := make(chan struct{})
	id := c.Start(model.Script(kit.Reply{Text: "let through", Gate: gate}))
	coloured := onTerminal(c, "wait", id)
	plain := onTerminal(c.WithEnv("NO_COLOR=1"), "wait", id)
	for _, term := range []*terminal{coloured, plain} {
		harness.Eventually(t, "progress", func() bool { return strings.Contains(term.since(0), "0 of 1 ended") })
	}
	assert.Equal(t, "a pipe's progress", c.Run(124, "wait", id, "--timeout", "2").Stderr, "")

	close(gate)
	for _, term := range []*terminal{coloured, plain} {
		harness.Eventually(t, "the answer", func() bool { return strings.Contains(term.since(0), "let through") })
		assert.NoError(t, term.cmd.Wait())
	}
	assert.Contains(t, coloured.since(0), green)
	assert.Lacks(t, plain.since(0), green)
	assert.Lacks(t, c.Run(0, "wait", id).Stdout, "\x1b")
}
