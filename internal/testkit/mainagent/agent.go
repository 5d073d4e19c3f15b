// Package mainagent runs the real harnesses that `make agents` installs, headless and offline, with a test as their model.
package mainagent

import (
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
	// engine names the harness's offline recipe.
	engine testkit.Engine
	// extraConfig goes before the recipe's.
	extraConfig string
	// movedConfigFile is below the folder that FolderVar names.
	movedConfigFile string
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

// Codex runs its commands in its default sandbox.
func Codex() Agent {
	return Agent{
		Name: "Codex", Command: "codex", FolderVar: "CODEX_HOME",
		program: ".bin/codex",
		engine:  testkit.Codex, movedConfigFile: "config.toml",
		// The scratch home is in /tmp, and must be as read-only as a real one.
		extraConfig:  "sandbox_workspace_write.exclude_slash_tmp = true\n",
		headlessArgs: []string{"exec", "--sandbox", "workspace-write"},
		shellCall:    testkit.CodexExec,
		mcpPrefix:    "mcp__de_run.",
	}
}

// ClaudeCode has no sandbox unless its settings turn one on.
func ClaudeCode() Agent {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return Agent{
		Name: "Claude Code", Command: "claude", FolderVar: "CLAUDE_CONFIG_DIR",
		// Only an install script would put the binary in .bin.
		program: filepath.Join("@anthropic-ai", "claude-code-"+runtime.GOOS+"-"+arch, "claude"),
		engine:  testkit.ClaudeCode, movedConfigFile: "settings.json",
		headlessArgs: []string{"--allowedTools", "Bash,Skill,mcp__de-run", "-p"},
		shellCall:    func(command string) testkit.Reply { return testkit.Call("Bash", testkit.Args{"command": command}) },
		mcpPrefix:    "mcp__de-run__",
		toolSearch:   "ToolSearch",
	}
}

func runShellCommand(command string) testkit.Reply {
	return testkit.Call("run_shell_command", testkit.Args{"command": command})
}

// GeminiCLI offers its model a key of its own, wait_for_previous, on every tool.
func GeminiCLI() Agent {
	return Agent{
		Name: "Gemini CLI", Command: "gemini", FolderVar: "GEMINI_CLI_HOME",
		program: ".bin/gemini",
		engine:  testkit.GeminiCLI, movedConfigFile: ".gemini/settings.json",
		headlessArgs: []string{"--yolo", "-p"},
		shellCall:    runShellCommand,
		mcpPrefix:    "mcp_de-run_",
	}
}

// QwenCode speaks the Chat API.
func QwenCode() Agent {
	return Agent{
		Name: "Qwen Code", Command: "qwen", FolderVar: "QWEN_HOME",
		program: ".bin/qwen",
		engine:  testkit.QwenCode, movedConfigFile: "settings.json",
		headlessArgs: []string{"--yolo", "-p"},
		shellCall:    runShellCommand,
		mcpPrefix:    "mcp__de-run__",
		toolSearch:   "tool_search",
		toolBridge:   "tool_call",
	}
}
