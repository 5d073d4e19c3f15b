package e2e

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestWatchFollowsAndSteersATask(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode).fresh("watched")
	contains(t, c.run(2, "watch").stderr, "needs a terminal", "de-run list")
	term := c.onTerminal("watch", "--dir", ".")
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

	term = c.with("DE_RUN_LANG=zh").onTerminal("watch", "修复登录")
	term.press("", "第 3 轮提示词")
	term.press("cy", "cancelled")
	c.ends(api.Cancelled, id)
	term.leave("\x03")
}
