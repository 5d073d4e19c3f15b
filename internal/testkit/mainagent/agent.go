// Package mainagent runs the real harnesses that `make agents` installs, headless and offline, with a test as their model.
package mainagent

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"de-run/internal/testkit"
)

// Agent is what differs between the harnesses.
type Agent struct {
	// Name is the harness's name in the docs, and Command its program.
	Name, Command string
	// FolderVar moves the harness's own folder.
	FolderVar string

	// program is the path below node_modules.
	program string
	// configFile is below the home, or movedConfigFile below the folder that FolderVar names.
	configFile, movedConfigFile string
	// offline gives the config and the variables with which the harness talks only to the model.
	offline func(model *testkit.Model) (config string, env []string)
	// headlessArgs come before the prompt. They let the model use the shell and MCP with nobody to ask.
	headlessArgs []string
	shellCall    func(command string) testkit.Reply
	// mcpPrefix comes before the name of each of de-run's tools.
	mcpPrefix string
	// toolSearch loads an MCP tool, in a harness that does not offer those at first.
	toolSearch string
	// toolBridge calls a tool that was loaded, in a harness that never offers it under its own name.
	toolBridge string
}

// All lists the harnesses.
func All() []Agent { return []Agent{Codex(), ClaudeCode(), GeminiCLI(), QwenCode()} }

const dummyKey = "sk-main-agent-dummy"

const codexConfig = `model = "m"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
# The scratch home is in /tmp, and must be as read-only as a real one.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = %q
wire_api = "responses"
env_key = "MOCK_API_KEY"
`

// Codex runs its commands in its default sandbox.
func Codex() Agent {
	type execArgs struct {
		Command     string `json:"cmd"`
		YieldTimeMS int    `json:"yield_time_ms"`
	}
	return Agent{
		Name: "Codex", Command: "codex", FolderVar: "CODEX_HOME",
		program:    ".bin/codex",
		configFile: ".codex/config.toml", movedConfigFile: "config.toml",
		offline: func(model *testkit.Model) (string, []string) {
			return fmt.Sprintf(codexConfig, model.URL()), []string{"MOCK_API_KEY=" + dummyKey}
		},
		headlessArgs: []string{"exec", "--sandbox", "workspace-write"},
		shellCall: func(command string) testkit.Reply {
			return testkit.Call("exec_command", execArgs{Command: command, YieldTimeMS: codexYieldMS})
		},
		mcpPrefix: "mcp__de_run.",
	}
}

// ClaudeCode has no sandbox unless its settings turn one on.
func ClaudeCode() Agent {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return Agent{
		Name: "Claude Code", Command: "claude", FolderVar: "CLAUDE_CONFIG_DIR",
		// Only an install script would put the binary in .bin.
		program:    filepath.Join("@anthropic-ai", "claude-code-"+runtime.GOOS+"-"+arch, "claude"),
		configFile: ".claude/settings.json", movedConfigFile: "settings.json",
		offline: func(model *testkit.Model) (string, []string) {
			return `{"permissions": {"defaultMode": "default"}}`,
				[]string{"ANTHROPIC_BASE_URL=" + model.Origin(), "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		},
		headlessArgs: []string{"--allowedTools", "Bash,Skill,mcp__de-run", "-p"},
		shellCall:    func(command string) testkit.Reply { return testkit.Call("Bash", testkit.Args{"command": command}) },
		mcpPrefix:    "mcp__de-run__",
		toolSearch:   "ToolSearch",
	}
}

// geminiSettings serves Qwen Code too, which is a fork of Gemini CLI.
const geminiSettings = `{"security": {"auth": {"selectedType": %q}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}%s}`

// qwenWithoutMemory keeps Qwen Code from running agents of its own after the last reply.
const qwenWithoutMemory = `, "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false}`

// qwenWithTerminal runs commands as an interactive Qwen Code does. The headless one stops reading when a
// command exits, and not at the end of its output, so on a busy machine it now and then shows the model nothing.
const qwenWithTerminal = `, "tools": {"shell": {"enableInteractiveShell": true}}`

func runShellCommand(command string) testkit.Reply {
	return testkit.Call("run_shell_command", testkit.Args{"command": command})
}

// GeminiCLI offers its model a key of its own, wait_for_previous, on every tool.
func GeminiCLI() Agent {
	return Agent{
		Name: "Gemini CLI", Command: "gemini", FolderVar: "GEMINI_CLI_HOME",
		program:    ".bin/gemini",
		configFile: ".gemini/settings.json", movedConfigFile: ".gemini/settings.json",
		offline: func(model *testkit.Model) (string, []string) {
			return fmt.Sprintf(geminiSettings, "gemini-api-key", ""), []string{
				"GOOGLE_GEMINI_BASE_URL=" + model.Origin(), "GEMINI_API_KEY=" + dummyKey, "GEMINI_MODEL=gemini-2.5-pro", "GEMINI_CLI_TRUST_WORKSPACE=true",
			}
		},
		headlessArgs: []string{"--yolo", "-p"},
		shellCall:    runShellCommand,
		mcpPrefix:    "mcp_de-run_",
	}
}

// QwenCode speaks the Chat API.
func QwenCode() Agent {
	return Agent{
		Name: "Qwen Code", Command: "qwen", FolderVar: "QWEN_HOME",
		program:    ".bin/qwen",
		configFile: ".qwen/settings.json", movedConfigFile: "settings.json",
		offline: func(model *testkit.Model) (string, []string) {
			return fmt.Sprintf(geminiSettings, "openai", qwenWithoutMemory+qwenWithTerminal), []string{"OPENAI_BASE_URL=" + model.URL(), "OPENAI_API_KEY=" + dummyKey, "OPENAI_MODEL=m"}
		},
		headlessArgs: []string{"--yolo", "-p"},
		shellCall:    runShellCommand,
		mcpPrefix:    "mcp__de-run__",
		toolSearch:   "tool_search",
		toolBridge:   "tool_call",
	}
}
