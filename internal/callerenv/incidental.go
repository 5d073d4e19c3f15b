package callerenv

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// knownIncidental are globs of the names that no shape gives away.
var knownIncidental = []string{
	// Terminals. A sub-agent has none.
	"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_FEATURES", "TERMCAP", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES",
	"TERMINAL_EMULATOR", "LC_TERMINAL", "LC_TERMINAL_VERSION", "VTE_VERSION", "XTERM_*", "ITERM_*", "KITTY_*", "WEZTERM_*", "ALACRITTY_*",
	"GHOSTTY_*", "KONSOLE_*", "GNOME_TERMINAL_*", "TERMINATOR_*", "TILIX_ID", "WT_SESSION", "WT_PROFILE_ID", "CONEMU*",
	"WINDOWPATH", "XDG_VTNR", "DESKTOP_STARTUP_ID", "XDG_ACTIVATION_TOKEN",
	// Editors' terminals. VSCODE_GIT_* stays, since git gets its credentials through it.
	"VSCODE_IPC_HOOK*", "VSCODE_INJECTION", "VSCODE_NONCE", "VSCODE_SHELL_*", "NVIM", "NVIM_LISTEN_ADDRESS",
	// Multiplexers.
	"TMUX", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_SESSION_NAME",
	// Logins, and the shell's own bookkeeping.
	"SSH_CLIENT", "SSH_CONNECTION", "SESSIONNAME", "SECURITYSESSIONID", "LAUNCHINSTANCEID", "JOURNAL_STREAM",
	"ATUIN_SESSION", "ATUIN_HISTORY_ID", "STARSHIP_SESSION_KEY", "FNM_MULTISHELL_PATH", "__MISE_SESSION", "P9K_*", "_P9K_*",
	// Traces.
	"BAGGAGE", "SENTRY_TRACE", "SENTRY_BAGGAGE",
	// Harnesses.
	"CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SSE_PORT", "CLAUDE_ENV_FILE", "*_IDE_SERVER_PORT",
}

// incidentalEndings are the last words of a name, in any harness's spelling, that tell a process, a terminal or a trace.
var incidentalEndings = []string{"PID", "PIDS", "PPID", "TTY", "PANE", "TRACEPARENT", "TRACESTATE", "MESSAGING_SOCKET", "SESSION_SOCKET"}

// fleetingThings are what an ID tells apart without changing what a program does. The ID of a project or an account is not among them.
var fleetingThings = []string{
	"CALL", "TOOLCALL", "TOOL_USE", "TURN", "PROMPT", "MESSAGE", "REQUEST", "INVOCATION", "INTERACTION", "COMMAND", "EXECUTION",
	"SESSION", "THREAD", "CONVERSATION", "TRAJECTORY",
	"PROCESS", "SHELL", "TERMINAL", "WINDOW", "TAB", "PANE", "SURFACE",
	"TRACE", "SPAN", "CORRELATION",
}

var idWords = []string{"ID", "IDS", "UUID", "GUID"}

// credentialWords keep a variable whatever its shape, since a login's session ID is a secret that a task may need.
var credentialWords = []string{"TOKEN", "SECRET", "KEY", "PASSWORD", "AUTH", "OAUTH", "LOGIN", "COOKIE", "CREDENTIAL", "CREDENTIALS"}

// isIncidental reports whether a variable of env only names a call, a session, a terminal or a trace.
func isIncidental(name string, env api.Env) bool {
	upper := strings.ToUpper(name)
	if matchesAny(knownIncidental, upper) {
		return true
	}
	if isCredential(upper) {
		return opensSessionsChannel(name, env)
	}
	// Beside a vendor's ID, a PID is that of a USB product.
	if stem, isPID := strings.CutSuffix(name, "PID"); isPID && env.Get(stem+"VID") != "" {
		return false
	}
	hasEnding := slices.ContainsFunc(incidentalEndings, func(ending string) bool { return endsWithWords(upper, ending) })
	return hasEnding || isFleetingID(upper)
}

// opensSessionsChannel reports whether a credential is that of a socket or a port which is left out. It opens nothing else.
func opensSessionsChannel(name string, env api.Env) bool {
	for _, ending := range []string{"_AUTH_TOKEN", "_TOKEN", "_SECRET", "_PASSWORD", "_KEY"} {
		stem, hasEnding := strings.CutSuffix(name, ending)
		if !hasEnding {
			continue
		}
		channels := []string{stem + "_SOCKET", stem + "_SERVER_PORT", stem + "_PORT"}
		return slices.ContainsFunc(channels, func(channel string) bool { return env.Get(channel) != "" && isIncidental(channel, env) })
	}
	return false
}

func isCredential(upperName string) bool {
	return slices.ContainsFunc(strings.Split(upperName, "_"), func(word string) bool { return slices.Contains(credentialWords, word) })
}

// isFleetingID takes both WINDOW_ID and WINDOWID.
func isFleetingID(upperName string) bool {
	for _, idWord := range idWords {
		stem, isID := strings.CutSuffix(upperName, idWord)
		stem = strings.TrimSuffix(stem, "_")
		if isID && slices.ContainsFunc(fleetingThings, func(thing string) bool { return endsWithWords(stem, thing) }) {
			return true
		}
	}
	return false
}

// endsWithWords is true for SSH_TTY and TTY, and false for PRETTY.
func endsWithWords(name, words string) bool {
	before, hasEnding := strings.CutSuffix(name, words)
	return hasEnding && (before == "" || strings.HasSuffix(before, "_"))
}
