package product

import (
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestWatchFollowsAndSteersATask(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("watched")
	assert.Contains(t, c.Run(2, "watch").Stderr, "needs a terminal", "de-run list")
	term := onTerminal(c, "watch", "--dir", ".")
	term.press("", "No tasks yet")

	outside := c.Write(t.TempDir()+"/outside.txt", "may be seen")
	command, pid := harness.SleepCommand(t)
	script := model.Script(kit.Read(outside), kit.Question("哪一个?"), kit.Bash(command), kit.Say("改好了\x1b]0;title\a\x1b[8m!"), kit.Reply{Stall: true})
	id := c.Start(script, "--name", "修复登录", "--ask")
	term.press("", "asks for permission")
	term.press("a", "Allow 修复登录 this once?")
	term.press("y", "asks: 哪一个?")
	term.press("a第二个\r", "bash sh -c")
	sleep := pid()
	assert.Contains(t, script.Requests()[1].Last("tool"), "may be seen")
	assert.Contains(t, script.Requests()[2].Last("tool"), "第二个")

	term.press("s\x1b[200~换个办法\nsecond line\x1b[201~\r", "round 2 ended: ok")
	term.press("", "改好了!")
	assert.Lacks(t, term.since(0), "\x1b]0;title", "\x1b[8m")
	assert.Equal(t, "the command still runs", harness.Alive(sleep), false)
	assert.Contains(t, script.Requests()[3].Last("user"), "换个办法\nsecond line")
	assert.Equal(t, "unread", c.Task(0, "status", id).Unread, true)

	term.press("fone more\r", "round 3 prompt: one more")
	harness.AwaitCalls(t, script, 5)
	term.leave("q")
	assert.Equal(t, "status", c.Task(0, "status", id).Status, api.Running)

	term = onTerminal(c.WithEnv("DE_RUN_LANG=zh"), "watch", "修复登录")
	term.press("", "第 3 轮提示词")
	term.press("cy", "cancelled")
	c.AwaitEnd(api.Cancelled, id)
	term.leave("\x03")
}
