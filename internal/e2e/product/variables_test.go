package product

import (
	"fmt"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// inCall is the caller as a harness runs it in its nth call, each of another session and terminal.
func inCall(c harness.Caller, n int) harness.Caller {
	for _, name := range []string{"CODEX_TOOL_CALL_ID", "ACME_SESSION_ID", "CLAUDE_CODE_MESSAGING_TOKEN", "TMUX", "TERM", "TRACEPARENT", "EDITOR"} {
		c = c.WithEnv(fmt.Sprintf("%s=call-%d", name, n))
	}
	return c.WithEnv(fmt.Sprintf("PATH=%s/.codex/tmp/arg0-linux/codex-arg0AbCdE%d:%s", c.Home.Dir, n, api.Env(c.Env).Get("PATH")))
}

func TestCallsOfAnyHarnessShareOneEngine(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "a")
	c = c.WithEnv("AWS_SESSION_TOKEN=aws", "SSH_AUTH_SOCK=agent", "STY=screen", "DE_RUN_IGNORE_ENV=BUILD_*,!STY", "GIT_INDEX_FILE=hook")
	engines := map[int]bool{}
	for n := range 3 {
		script := model.Script(kit.Bash("env | grep -v CONFIG_CONTENT"), kit.Say("done"))
		caller := inCall(c, n).WithEnv(fmt.Sprint("BUILD_TAG=call-", n))
		started := caller.Snapshot(0, "--prompt", script.Prompt, "--worktree", "--setup", "env >$DE_RUN_SOURCE/setup.env", "--check", "env >$DE_RUN_SOURCE/check.env")
		assert.Equal(t, "warnings", len(started.Warnings), 0)
		engines[c.EnginePID(c.AwaitEnd(api.OK, started.Tasks[0].TaskID).TaskID)] = true

		seen := script.Requests()[1].Last("tool")
		assert.Contains(t, seen, "AWS_SESSION_TOKEN=aws", "SSH_AUTH_SOCK=agent", "STY=screen", "TERM=dumb")
		assert.Lacks(t, seen, "call-", "codex-arg0")
		for _, file := range []string{"setup.env", "check.env"} {
			assert.Contains(t, c.Read(file), fmt.Sprint("ACME_SESSION_ID=call-", n), fmt.Sprint("BUILD_TAG=call-", n), "codex-arg0")
			assert.Lacks(t, c.Read(file), "GIT_INDEX_FILE")
		}
	}
	assert.Equal(t, "engines", len(engines), 1)
	assert.Contains(t, c.WithEnv("DE_RUN_IGNORE_ENV=A,B[").Run(2, "--prompt", "x").Stderr, "item 2 of DE_RUN_IGNORE_ENV")
}

func TestASettingThatCostsAnEngineIsNotBlamedOnTheEngine(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.RunToEnd(api.OK, says("hi"))
	warnings := c.WithEnv("DE_RUN_MAX_DEPTH=2").Snapshot(0, "--prompt", says("hi").Prompt, "--wait").Warnings
	assert.Contains(t, strings.Join(warnings, "\n"), "differs in DE_RUN_MAX_DEPTH, and sub-agents inherit de-run's settings")
}

func TestAVariableThatTheConfigNamesReachesTheEngine(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("opencode.json", `{"username": "{env:ACME_SESSION_ID}"}`).WithEnv("DE_RUN_IGNORE_ENV=ACME_*")
	var warnings []string
	for n := range 2 {
		script := model.Script(kit.Bash("echo $ACME_SESSION_ID/$TMUX/"), kit.Say("done"))
		warnings = inCall(c, n).Snapshot(0, "--prompt", script.Prompt, "--wait").Warnings
		assert.Contains(t, script.Requests()[1].Last("tool"), fmt.Sprintf("call-%d//", n))
	}
	assert.Equal(t, "warnings", len(warnings), 1)
	assert.Contains(t, warnings[0], "differs in ACME_SESSION_ID, which the engine or its config needs")
	byName := inCall(c, 1).WithEnv("DE_RUN_IGNORE_ENV=ACME_SESSION_ID").Run(0, "--prompt", model.Script(kit.Say("hi")).Prompt, "--wait")
	assert.Contains(t, byName.Stderr, "gets ACME_SESSION_ID in spite of DE_RUN_IGNORE_ENV")
}

func TestTheReceiptNamesAVariableThatCostsAnEngine(t *testing.T) {
	t.Parallel()
	// With one slot, only the first task ever has an engine.
	c := private(t).WithEnv("DE_RUN_MAX_ACTIVE=1")
	prompt := model.Script(kit.Reply{Stall: true, Repeat: true}).Prompt
	warningsOf := func(entries ...string) string {
		return strings.Join(c.WithEnv(entries...).Snapshot(0, "--prompt", prompt).Warnings, "\n")
	}
	assert.Equal(t, "the first start", warningsOf("NONCE=secret-1"), "")
	overMCPResult := overMCP(c.WithEnv("NONCE=secret-2")).startTasks(toolArgs{"prompt": prompt}).shown
	plain := c.WithEnv("NONCE=secret-3").Run(0, "--prompt", prompt)
	for _, receipt := range []string{overMCPResult, plain.Stdout + plain.Stderr, warningsOf("NONCE=secret-4")} {
		assert.Contains(t, receipt, "another engine", "differs in NONCE.", "DE_RUN_IGNORE_ENV")
		assert.Lacks(t, receipt, "secret-")
	}
	assert.Equal(t, "a value that a queued task has", warningsOf("NONCE=secret-3"), "")
	assert.Contains(t, warningsOf("NONCE=secret-5", "DE_RUN_IGNORE_ENV=NONCE"), "did not ignore NONCE")
	assert.Equal(t, "with the advice taken", warningsOf("NONCE=secret-6", "DE_RUN_IGNORE_ENV=NONCE"), "")
}
