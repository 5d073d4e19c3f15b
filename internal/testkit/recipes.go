package testkit

import "fmt"

// Recipe is what makes an agent talk only to the scripted model.
type Recipe struct {
	// ConfigFile is below the home, and Config is its content.
	ConfigFile, Config string
	Env                []string
}

const codexConfig = `model = "m"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = %q
wire_api = "responses"
env_key = "MOCK_API_KEY"
`

// geminiSettings serves Qwen Code too, which is a fork of Gemini CLI.
const geminiSettings = `{"security": {"auth": {"selectedType": %q}}, "privacy": {"usageStatisticsEnabled": false}, ` +
	`"general": {"enableAutoUpdate": false%s}%s}`

// geminiWithFewTries ends a lasting rate limit in seconds. Gemini CLI's own ten tries take over three minutes.
const geminiWithFewTries = `, "maxAttempts": 2`

// qwenWithFewTries does the same for Qwen Code, which would pause for minutes between its tries.
const qwenWithFewTries = `, "model": {"generationConfig": {"maxRetries": 1, "retryInitialDelayMs": 100}}`

// qwenWithoutSuggestions keeps Qwen Code from calling the model after each turn, to guess the next prompt.
const qwenWithoutSuggestions = `, "ui": {"enableFollowupSuggestions": false}`

// qwenWithoutMemory keeps Qwen Code from running agents of its own after the last reply.
const qwenWithoutMemory = `, "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false}`

// qwenWithTerminal runs commands as an interactive Qwen Code does. The headless one stops reading when a
// command exits, and not at the end of its output, so on a busy machine it now and then shows the model nothing.
const qwenWithTerminal = `, "tools": {"shell": {"enableInteractiveShell": true}}`

// OfflineRecipe is the recipe of Claude Code, Codex, Gemini CLI or Qwen Code. OpenCode's is Config.
func OfflineRecipe(agent Engine, modelURL string) Recipe {
	recipes := map[Engine]Recipe{
		ClaudeCode: {
			ConfigFile: ".claude/settings.json", Config: `{"permissions": {"defaultMode": "default"}}`,
			Env: []string{
				"ANTHROPIC_BASE_URL=" + originOf(modelURL), "ANTHROPIC_API_KEY=" + APIKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				// With its own ten tries, a refused key takes over three minutes.
				"CLAUDE_CODE_MAX_RETRIES=2",
			},
		},
		Codex: {
			ConfigFile: ".codex/config.toml", Config: fmt.Sprintf(codexConfig, modelURL),
			Env: []string{"MOCK_API_KEY=" + APIKey},
		},
		GeminiCLI: {
			ConfigFile: ".gemini/settings.json", Config: fmt.Sprintf(geminiSettings, "gemini-api-key", geminiWithFewTries, ""),
			Env: []string{"GOOGLE_GEMINI_BASE_URL=" + originOf(modelURL), "GEMINI_API_KEY=" + APIKey, "GEMINI_MODEL=gemini-2.5-pro", "GEMINI_CLI_TRUST_WORKSPACE=true"},
		},
		QwenCode: {
			ConfigFile: ".qwen/settings.json", Config: fmt.Sprintf(geminiSettings, "openai", "", qwenWithFewTries+qwenWithoutSuggestions+qwenWithoutMemory+qwenWithTerminal),
			Env: []string{"OPENAI_BASE_URL=" + modelURL, "OPENAI_API_KEY=" + APIKey, "OPENAI_MODEL=m"},
		},
	}
	return recipes[agent]
}
