package product

import (
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestWhatAnAgentCannotHonourIsRefusedBeforeAnyPrompt(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	script := acting(saying("done"))
	for flags, way := range map[string]string{"--read-only": "add --sandbox", "--no-device": "--engine deveco", "--max-tokens 5": "--max-steps"} {
		assert.Contains(t, c.Run(2, append(strings.Fields(flags), "--prompt", script.Prompt)...).Stderr, way)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_SANDBOX=1").Run(2, "--read-only", "--prompt", script.Prompt).Stderr, "add --sandbox")
	assert.Contains(t, c.Run(2, "--sessions").Stderr, "de-run list")

	unknown := c.RunToEnd(api.Failed, script, "--model", "huge")
	assert.Contains(t, string(unknown.Error)+*unknown.ErrorHint, "small, large", "de-run models --engine 'acp:"+c.Helper("scriptedagent")+"'")
	assert.Contains(t, c.Run(2, "retry", unknown.TaskID, "--max-tokens", "5").Stderr, "--max-steps")
	assert.Contains(t, c.Run(2, "send", unknown.TaskID, "go", "--max-tokens", "5").Stderr, "--max-steps")
	assert.Contains(t, *c.RunToEnd(api.Failed, script, "--agent", "plan").ErrorHint, "--agent")
	assert.Equal(t, "prompts", len(c.logged("prompt")), 0)
	assert.Contains(t, c.Run(2, "--engine", "opencode", "--model", "large", "--prompt", "x").Stderr, "large")
}

func TestDoctorAndModelsTellOfAnAgent(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.installAs("gemini")
	assert.Contains(t, c.Run(0, "models").Stdout, "1.2.3", "small", "large")
	assert.Contains(t, overMCP(c.WithEnv("DE_RUN_ENGINE=")).callTool(false, "status", toolArgs{"models": true, "engine": "gemini"}).shown, "small", "large")
	assert.Contains(t, c.Run(0, "doctor").Stdout, "1.2.3", "the default is small", "does not know this agent's own signs", "--allow-write")
	assert.Contains(t, c.Run(0, "doctor", "--engine", "gemini").Stdout, "output limit like a whole one", "--max-tokens")
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(0, "doctor").Stdout, "局限")
	assert.Contains(t, c.WithEnv(kit.ScriptedFaultVar+"="+string(kit.NeedsLogin)).Run(1, "doctor", "--engine", "gemini").Stdout, "run `gemini`")
	assert.Equal(t, "prompts", len(c.logged("prompt")), 0)
}

func TestAnAgentGetsItsLoginAndNoMarksOfTheHarness(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.installAs("claude-agent-acp")
	c.Caller = c.WithEnv("DE_RUN_ENGINE=claude", "DE_RUN_IGNORE_ENV=CLAUDE_CODE_OAUTH*", "CLAUDE_CODE_OAUTH_TOKEN=login", "CLAUDE_CONFIG_DIR=moved")
	script := acting(kit.Turn{{SayOutputOf: "env | grep -e ^CLAUDE -e ^CODEX | sort"}, {Tokens: 10}})
	inHarness := c.WithEnv("CLAUDECODE=1", "CLAUDE_CODE_ENTRYPOINT=cli", "CLAUDE_CODE_SESSION_ID=0123", "CODEX_SANDBOX_NETWORK_DISABLED=1")
	want := []string{"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false", "CLAUDE_CODE_OAUTH_TOKEN=login", "CLAUDE_CONFIG_DIR=" + c.Path("moved")}
	assert.Equal(t, "variables", strings.Fields(inHarness.RunToEnd(api.OK, script).Answer), want)
	c.RunToEnd(api.OK, script)
	assert.Equal(t, "processes", len(c.logged("start")), 1)
	c.Write("moved/settings.json", `{"model": "other"}`)
	c.RunToEnd(api.OK, script)
	assert.Equal(t, "processes, after a change of the config", len(c.logged("start")), 2)
}

func TestASandboxOpensAnAgentsStateButNotItsConfig(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.installAs("codex-acp")
	folder := filepath.Join(c.Home.Dir, ".codex")
	config := c.Write(filepath.Join(folder, "config.toml"), "mine")
	c.Caller = c.ReadyForSandbox().WithEnv(kit.ScriptedDirVar + "=" + filepath.Join(folder, "de-run-sandbox", "sessions"))
	script := acting(running("echo x >a.txt; echo x >$CODEX_HOME/config.toml; echo x >" + config + "; touch " + folder + "/hooks.json"))
	for _, choice := range []string{"codex", "acp:codex-acp x"} {
		task := c.RunToEnd(api.OK, script, "--engine", choice, "--read-only", "--sandbox")
		assert.Equal(t, "files", []any{c.Read("a.txt"), c.Read(config), c.Exists(folder + "/hooks.json")}, []any{"a\n", "mine", false})
		assert.Contains(t, strings.Join(task.Warnings, "\n"), config)
	}
	assert.Contains(t, c.Run(2, "--engine", "codex", "--sandbox", "--allow-write", folder, "--prompt", "x").Stderr, config)

	// Where an unknown agent keeps its state, only its caller can say.
	own := c.InNewDir("state").Dir
	c.Caller = c.WithEnv(kit.ScriptedDirVar+"="+own, "CODEX_HOME="+folder)
	assert.Contains(t, *c.RunToEnd(api.Failed, script, "--sandbox").ErrorHint, "--allow-write")
	c.RunToEnd(api.OK, script, "--sandbox", "--allow-write", own)
	assert.Equal(t, "files", []string{c.Read("a.txt"), c.Read(config)}, []string{"x\n", "mine"})
}
