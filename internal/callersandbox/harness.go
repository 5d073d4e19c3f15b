package callersandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Advice is the setting by which the user can let de-run out of the caller's sandbox, and what that permits.
// It is a fault so that it can be a value of another message.
func Advice(env api.Env) *api.Fault {
	switch harnessOf(env, launcherName()) {
	case codex:
		folder := cmp.Or(env.Get("CODEX_HOME"), "~/.codex")
		return api.Usage("sandbox.for_codex", "file", filepath.Join(folder, "rules", "de-run.rules"))
	case claudeCode:
		folder := cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), "~/.claude")
		return api.Usage("sandbox.for_claude", "file", filepath.Join(folder, "settings.json"))
	}
	return api.Usage("sandbox.for_others")
}

const (
	codex      = "codex"
	claudeCode = "claude"
)

// harnessOf is "" for a harness that is not known. One harness may run under another, so the signs of a sandbox go before those of a session.
func harnessOf(env api.Env, launcher string) string {
	isSet := func(name string) bool { return env.Get(name) != "" }
	anyIsSet := func(names ...string) bool { return slices.ContainsFunc(names, isSet) }
	switch {
	case strings.HasPrefix(launcher, codex) || isSet("CODEX_SANDBOX"):
		return codex
	case isSet("SANDBOX_RUNTIME") && isSet("CLAUDECODE"):
		return claudeCode
	case anyIsSet("CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID"):
		return codex
	case anyIsSet("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID"):
		return claudeCode
	}
	return ""
}
