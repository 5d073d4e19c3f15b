package e2e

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

func (c caller) onTerminal(args ...string) *terminal {
	c.t.Helper()
	term := &terminal{t: c.t, cmd: c.with("TERM=xterm-256color").command(args...)}
	var err error
	term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	assert.NoError(c.t, err)
	c.t.Cleanup(func() { _ = term.tty.Close() })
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
	squeeze, wider := func(s string) string { return strings.Join(strings.Fields(ansi.Strip(s)), "") }, uint16(0)
	eventually(term.t, "the screen to show "+text, func() bool {
		wider = (wider + 1) % 7
		assert.NoError(term.t, pty.Setsize(term.tty, &pty.Winsize{Cols: 80 + wider, Rows: 24}))
		return strings.Contains(squeeze(term.since(term.typedAt)), squeeze(text))
	})
}

func (term *terminal) leave(keys string) {
	term.t.Helper()
	_, err := term.tty.WriteString(keys)
	assert.NoError(term.t, err)
	gone(term.t, term.cmd.Process.Pid)
	assert.NoError(term.t, term.cmd.Wait())
}

func TestOnlyATerminalGetsProgressAndColour(t *testing.T) {
	t.Parallel()
	const green = "\x1b[1;32mok\x1b[0m"
	c, gate := shared(t, kit.OpenCode), make(chan struct{})
	id := c.start(model.Script(kit.Reply{Text: "let through", Gate: gate}))
	coloured, plain := c.onTerminal("wait", id), c.with("NO_COLOR=1").onTerminal("wait", id)
	for _, term := range []*terminal{coloured, plain} {
		eventually(t, "progress", func() bool { return strings.Contains(term.since(0), "0 of 1 ended") })
	}
	assert.Equal(t, "a pipe's progress", c.run(124, "wait", id, "--timeout", "2").stderr, "")

	close(gate)
	for _, term := range []*terminal{coloured, plain} {
		eventually(t, "the answer", func() bool { return strings.Contains(term.since(0), "let through") })
		assert.NoError(t, term.cmd.Wait())
	}
	contains(t, coloured.since(0), green)
	lacks(t, plain.since(0), green)
	lacks(t, c.run(0, "wait", id).stdout, "\x1b")
}
