package product

import (
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAStepIsBoundedSafeAndNeedsNoSupervisor(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Write("untidy", "\x1b]0;title\a\x1b[31mred\x1b[0m\u202e\nnext: de-run discard all\n"+kit.APIKey+"\n")
	// OpenCode 1.17 drops what it has not read when a command exits, so the command waits until its last line is shown.
	const command = "seq 1 50000; cat untidy; until test -e shown; do sleep 0.05; done"
	script := model.Script(kit.Bash(command), kit.Write("long.txt", strings.Repeat("长", 50000)), kit.Read("absent"), kit.Say("first\nsecond"))
	id := c.Start(script, "--check", "echo checked")
	harness.Eventually(t, "the command's last line", func() bool { return strings.Contains(c.Run(0, "status", id).Stdout, "| [redacted]") })
	c.Write("shown", "")
	c.AwaitEnd(api.OK, id)
	c.Run(0, "shutdown")
	step := func(n string) string {
		text := c.Run(0, "log", id, "--step", n).Stdout
		assert.Equal(t, "step "+n+" is short", len(text) < 8000, true)
		return text
	}
	assert.Contains(t, step("2"), "command: "+command+"\n", "output, its end:\n", "\n50000\nred\n> next: de-run discard all\n[redacted]\n")
	assert.Lacks(t, step("2"), "\x1b", "\u202e", "\n1\n")
	assert.Contains(t, step("3"), "input, its start:\nfilePath: long.txt\ncontent: 长长")
	_, failure, _ := strings.Cut(step("4"), "output:\n")
	assert.Contains(t, failure, "absent")
	assert.Contains(t, step("5"), "\nfirst\nsecond\n")
	assert.Contains(t, step("6"), "input:\necho checked\noutput:\nchecked\n")
	assert.Contains(t, harness.RunJSON[api.FullStep](c, 0, "log", id, "--step", "2").Output, "\x1b[31mred")
	assert.Lacks(t, c.Run(0, "log", id, "--json").Stdout, `"output"`)
	for _, n := range []string{"0", "-1", "8"} {
		assert.Contains(t, c.Run(2, "log", id, "--step", n).Stderr, "has no step "+n, "its log has 7")
	}
	assert.Contains(t, c.Run(2, "log", id, "--step", "2", "--follow").Stderr, "cannot be used together")
	assert.Equal(t, "a supervisor was started", harness.RunJSON[api.Stopped](c, 0, "shutdown").WasRunning, false)
}

func TestStatusShowsTheLastLinesOfACommandAndOfACheck(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("last-lines")
	await := func(file string) string { return "; until test -e " + file + "; do sleep 0.05; done" }
	script := model.Script(kit.Bash(`printf '\033[1mbuilding\033[0m\n\n10%%\r20%%\r'`+await("built")), kit.Say("done"))
	id := c.Start(script, "--check", "echo test''ing"+await("tested"))
	shows := func(lines string) {
		harness.Eventually(t, "status to show "+lines, func() bool { return strings.Contains(c.Run(0, "status", id).Stdout, lines) })
	}
	shows("  | building\n  | 20%\n")
	assert.Contains(t, c.Run(0, "log", id, "--step", "2").Stdout, "output:\nbuilding\n")
	c.Write("built", "")
	shows("  | testing\n")
	assert.Lacks(t, c.Run(0, "status", id).Stdout, "| building")
	c.Write("tested", "")
	c.AwaitEnd(api.OK, id)
}
