package e2e

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// terminal is a person's terminal, which answers no query, with de-run watch in it.
type terminal struct {
	t   *testing.T
	cmd *exec.Cmd
	tty *os.File

	mu sync.Mutex
	// written is all that it got, of which typedAt bytes came before the last keys.
	written []byte
	typedAt int
}

func (c caller) watching(args ...string) *terminal {
	c.t.Helper()
	term := &terminal{t: c.t, cmd: c.with("TERM=xterm-256color").command(append([]string{"watch"}, args...)...)}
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

func TestWatchFollowsAndSteersATask(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode).fresh("watched")
	contains(t, c.run(2, "watch").stderr, "needs a terminal", "de-run list")
	term := c.watching("--dir", ".")
	term.press("", "No tasks yet")

	outside := c.write(t.TempDir()+"/outside.txt", "may be seen")
	command, pid := sleeper(t)
	script := model.Script(kit.Read(outside), question("哪一个?"), kit.Bash(command), kit.Say("改好了\x1b]0;title\a\x1b[8m!"), kit.Reply{Stall: true})
	id := c.start(script, "--name", "修复登录", "--ask")
	term.press("", "asks for permission")
	term.press("a", "Allow 修复登录 this once?")
	term.press("y", "asks: 哪一个?")
	term.press("a第二个\r", "bash sh -c")
	sleep := pid()
	contains(t, script.Requests()[1].Last("tool"), "may be seen")
	contains(t, script.Requests()[2].Last("tool"), "第二个")

	term.press("s\x1b[200~换个办法\nsecond line\x1b[201~\r", "round 2 ended: ok")
	term.press("", "改好了!")
	lacks(t, term.since(0), "\x1b]0;title", "\x1b[8m")
	assert.Equal(t, "the command still runs", alive(sleep), false)
	contains(t, script.Requests()[3].Last("user"), "换个办法\nsecond line")
	assert.Equal(t, "unread", c.task(0, "status", id).Unread, true)

	term.press("fone more\r", "round 3 prompt: one more")
	called(t, script, 5)
	term.leave("q")
	assert.Equal(t, "status", c.task(0, "status", id).Status, api.Running)

	term = c.with("DE_RUN_LANG=zh").watching("修复登录")
	term.press("", "第 3 轮提示词")
	term.press("cy", "cancelled")
	c.ends(api.Cancelled, id)
	term.leave("\x03")
}
