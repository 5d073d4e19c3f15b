package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
)

// surroundings are the variables and the files that one agent depends on.
type surroundings struct {
	// folderVariable, if it is set, moves the agent's own folder from the user's home, where it has folderName.
	folderVariable, folderName string
	// variableNamesHome means that the variable stands for the home, and not for the folder in it.
	variableNamesHome bool
	// loginVariables hold a login, or choose the provider.
	loginVariables []string
	// marks are what the agent sets for its own commands. When one of those calls de-run, they would tell the sub-agent that it runs inside itself.
	marks []string

	// config, state and loginFiles are in the agent's folder. A sandbox can open only whole folders and single files,
	// so it cannot open the agent's folder without its config.
	config, state, loginFiles []string
	// writesBesideConfig means that the agent cannot start without making files in its folder itself. In a sandbox it gets a second folder, and needs no state.
	writesBesideConfig bool
	// sandboxMode takes the place of the profile's mode in a sandbox.
	sandboxMode string
}

const openCode2Name = "opencode2"

// surroundingsByAgent is keyed by the name of a profile.
var surroundingsByAgent = map[string]surroundings{
	"claude": {
		folderVariable: "CLAUDE_CONFIG_DIR", folderName: ".claude",
		loginVariables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"},
		marks:          []string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_PROJECT_DIR", "CLAUDE_AGENT_SDK_VERSION"},
		config:         []string{"settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "skills"},
		state:          []string{"projects", "sessions", "session-env", "shell-snapshots", "todos", "tasks", "plans", "file-history", "debug"},
		loginFiles:     []string{".credentials.json"},
	},
	"codex": {
		folderVariable: "CODEX_HOME", folderName: ".codex",
		loginVariables:     []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
		marks:              []string{"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI", "CODEX_VERSION", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE"},
		config:             []string{"config.toml", ".env", "AGENTS.md", "AGENTS.override.md", "hooks.json", "agents", "prompts", "rules", "skills", "plugins"},
		loginFiles:         []string{"auth.json"},
		writesBesideConfig: true,
		// The system lets no sandbox of Codex's own start inside another.
		sandboxMode: "agent-full-access",
	},
	"gemini": {
		folderVariable: "GEMINI_CLI_HOME", folderName: ".gemini", variableNamesHome: true,
		loginVariables:     []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"},
		marks:              []string{"GEMINI_CLI", "GEMINI_CLI_NESTED_SESSION", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_IDE_WORKSPACE_PATH"},
		config:             []string{"settings.json", ".env", "GEMINI.md", "trustedFolders.json", "agents", "commands", "extensions", "policies", "skills"},
		loginFiles:         []string{"oauth_creds.json", "google_accounts.json"},
		writesBesideConfig: true,
	},
	"qwen": {
		folderVariable: "QWEN_HOME", folderName: ".qwen",
		loginVariables:     []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "DASHSCOPE_API_KEY"},
		marks:              []string{"QWEN_CODE", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_RELAUNCH_ARGS", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_AGENT_ID", "QWEN_CODE_IDE_WORKSPACE_PATH"},
		config:             []string{"settings.json", ".env", "QWEN.md", "trustedFolders.json", "agents", "commands", "extensions", "skills"},
		loginFiles:         []string{"oauth_creds.json"},
		writesBesideConfig: true,
	},
}

// agentNameFor goes by the program's name for a command, since no handshake has told yet which agent it is. It is "" for an unknown one.
func (d driver) agentNameFor(launch engine.Launch) string {
	if d.profile != &anyCommand {
		return d.profile.name
	}
	command := strings.TrimSuffix(filepath.Base(launch.Path), filepath.Ext(launch.Path))
	i := slices.IndexFunc(profiles, func(row profile) bool { return row.name != "" && row.program == command })
	if i < 0 {
		return ""
	}
	return profiles[i].name
}

func (d driver) surroundingsFor(launch engine.Launch) surroundings {
	return surroundingsByAgent[d.agentNameFor(launch)]
}

// paths finds names in the agent's own folder.
func (s surroundings) paths(env api.Env, names ...string) (paths []string) {
	moved := env.Get(s.folderVariable)
	folder := cmp.Or(moved, filepath.Join(env.Home(), s.folderName))
	if moved != "" && s.variableNamesHome {
		folder = filepath.Join(moved, s.folderName)
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}

// withoutMarks leaves out those of every agent, since a command may be any of them.
func withoutMarks(env api.Env) api.Env {
	var marks []string
	for _, s := range surroundingsByAgent {
		marks = append(marks, s.marks...)
	}
	return env.Without(marks...)
}

// KeyVariables implements engine.VariableReader.
func (driver) KeyVariables(launch engine.Launch) api.Env {
	return driverkit.SharedVariables(withoutMarks(launch.Env))
}

// NeededVariables implements engine.VariableReader.
func (d driver) NeededVariables(launch engine.Launch, _ string) []string {
	s := d.surroundingsFor(launch)
	if s.folderVariable == "" {
		return nil
	}
	return append([]string{s.folderVariable}, s.loginVariables...)
}

// PathVariables implements engine.PathReader.
func (d driver) PathVariables() []string {
	if name := surroundingsByAgent[d.profile.name].folderVariable; name != "" {
		return []string{name}
	}
	return nil
}

// processEnv is the environment that the agent is started with.
func (d driver) processEnv(launch engine.Launch) api.Env {
	env := append(driverkit.ProcessEnv(withoutMarks(launch.Env), launch.Path), d.profile.env...)
	s := d.surroundingsFor(launch)
	if launch.Confinement == nil || !s.writesBesideConfig {
		return env
	}
	return env.With(s.folderVariable, s.secondFolder(launch.Env))
}

// movedHomeFiles has the paths of the profile's homeFiles, if the caller has moved the agent's folder.
func (d driver) movedHomeFiles(launch engine.Launch) (paths []string) {
	s := d.surroundingsFor(launch)
	if s.folderVariable == "" || launch.Env.Get(s.folderVariable) == "" {
		return nil
	}
	for _, file := range d.files().homeFiles {
		name, isInFolder := strings.CutPrefix(file, s.folderName+"/")
		if isInFolder {
			paths = append(paths, s.paths(launch.Env, name)...)
		}
	}
	return paths
}
