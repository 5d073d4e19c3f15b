package acp

import "encoding/json"

// clientCapabilities go to every agent, since one that is named by its command is known only by its reply.
// Without the last two, Codex puts its errors and its warnings into the answer's text.
var clientCapabilities = json.RawMessage(`{"fs":{"readTextFile":false,"writeTextFile":false},"terminal":false,` +
	`"session":{"notices":{}},"_meta":{"jetbrains":{"air":{"version":1,"capabilities":["sessionFailure"]}}}}`)

// profiles has a row for each agent that de-run knows.
var profiles = []profile{
	{
		name: "opencode2", program: "opencode", args: []string{"acp"}, agentName: "OpenCode",
		install: "npm install -g opencode-ai", login: "opencode auth login",
		homeFiles:    []string{".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".local/share/opencode/auth.json"},
		projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode", "AGENTS.md", "CLAUDE.md"},
		blindModels:  true, usage: usageOfLastCall, messageIsRequest: true,
	},
	{
		name: "claude", program: "claude-agent-acp",
		install: "npm install -g @agentclientprotocol/claude-agent-acp", login: "claude /login",
		mode: "default", usage: usageOfTurn,
	},
	{
		name: "codex", program: "codex-acp",
		install: "npm install -g @agentclientprotocol/codex-acp", login: "codex login",
		usage: usageOfTurn, closeToStop: true,
	},
	{
		name: "gemini", program: "gemini", args: []string{"--acp"},
		install: "npm install -g @google/gemini-cli", login: "gemini",
	},
	{
		name: "qwen", program: "qwen", args: []string{"--acp"},
		install: "npm install -g @qwen-code/qwen-code", login: "qwen",
		mode: "default",
	},
}
