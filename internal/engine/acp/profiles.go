package acp

import (
	"encoding/json"
	"strings"
)

// clientCapabilities go to every agent, since one that is named by its command is known only by its reply.
// Without notices and sessionFailure, the adapters of Codex and Claude Code put warnings and errors into the answer's text.
// Without terminal_output_delta, Codex shows nothing of a command's output.
var clientCapabilities = json.RawMessage(`{"fs":{"readTextFile":false,"writeTextFile":false},"terminal":false,"session":{"notices":{}},` +
	`"_meta":{"terminal_output_delta":true,"jetbrains":{"air":{"version":1,"capabilities":["sessionFailure"]}}}}`)

var (
	openCodeHomeFiles    = []string{".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".local/share/opencode/auth.json"}
	openCodeProjectFiles = []string{"opencode.json", "opencode.jsonc", ".opencode", "AGENTS.md", "CLAUDE.md"}
)

// profiles has a row for each agent that de-run knows. docs/engines.md has the same facts for users.
// Each mode is the one that asks de-run for a permission, where the agent's default would spend a call to the model on deciding.
// Each env spares the call after a turn in which the agent has its model guess the user's next prompt.
var profiles = []profile{
	{
		// OpenCode 1 has a driver of its own, so only its command leads here.
		agentName: "OpenCode", versionPrefix: "1.",
		login:     "opencode auth login",
		homeFiles: openCodeHomeFiles, projectFiles: openCodeProjectFiles,
		blindModels: true, usage: usageOfLastCall, messageIsRequest: true,
		limits: []string{limitLength, limitRetries},
	},
	{
		name: "opencode2", program: "opencode", args: []string{"acp"}, agentName: "OpenCode",
		install: "npm install -g @opencode/cli", login: "opencode auth login",
		homeFiles: openCodeHomeFiles, projectFiles: openCodeProjectFiles,
		blindModels: true, usage: usageOfTurn, cancelOvertakesPrompt: true,
		readUpdate: readOpenCode2Update,
	},
	{
		name: "claude", program: "claude-agent-acp", agentName: "@agentclientprotocol/claude-agent-acp",
		install: "npm install -g @agentclientprotocol/claude-agent-acp", login: "claude auth login",
		env:          []string{"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false"},
		homeFiles:    []string{".claude/settings.json"},
		projectFiles: []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/settings.json", ".claude/settings.local.json", ".mcp.json"},
		mode:         "default", usage: usageOfTurn,
		readUpdate: readClaudeUpdate, readReply: readAdapterReply,
	},
	{
		name: "codex", program: "codex-acp", agentName: "@agentclientprotocol/codex-acp",
		install: "npm install -g @agentclientprotocol/codex-acp", login: "codex login",
		env:          []string{"CODEX_ACP_PROMPT_SUGGESTIONS=false"},
		homeFiles:    []string{".codex/config.toml", ".codex/auth.json"},
		projectFiles: []string{"AGENTS.md", "AGENTS.override.md", ".codex/config.toml"},
		mode:         "workspace-write", usage: usageOfTurn, closeToStop: true,
		readUpdate: readAdapterUpdate, readReply: readAdapterReply,
	},
	{
		name: "gemini", program: "gemini", args: []string{"--acp"}, agentName: "gemini-cli",
		install: "npm install -g @google/gemini-cli", login: "gemini",
		homeFiles:    []string{".gemini/settings.json", ".gemini/.env", ".gemini/GEMINI.md", ".gemini/google_accounts.json"},
		projectFiles: []string{"GEMINI.md", ".gemini/settings.json", ".gemini/.env", ".geminiignore"},
		mode:         "default", usage: usageOfTurn,
		readUpdate: readGeminiUpdate, readReply: readGeminiReply,
		limits: []string{limitLength, limitFilter},
	},
	{
		name: "qwen", program: "qwen", args: []string{"--acp"}, agentName: "qwen-code",
		install: "npm install -g @qwen-code/qwen-code", login: "qwen",
		homeFiles:    []string{".qwen/settings.json", ".qwen/.env", ".qwen/QWEN.md"},
		projectFiles: []string{"QWEN.md", "AGENTS.md", ".qwen/settings.json", ".qwen/.env", ".qwenignore"},
		mode:         "default", blindModels: true,
		readUpdate: readQwenUpdate, countsEachCall: true,
		limits: []string{limitLength, limitFilter, limitRetries, limitRepeatedText},
	},
}

// profileOf finds an agent by its handshake. It is nil for one that de-run does not know.
func profileOf(hello *handshake) *profile {
	for i, row := range profiles {
		if row.agentName == hello.AgentInfo.Name && strings.HasPrefix(hello.AgentInfo.Version, row.versionPrefix) {
			return &profiles[i]
		}
	}
	return nil
}
