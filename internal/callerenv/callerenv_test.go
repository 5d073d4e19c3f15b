package callerenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

const sessionID = "0199a213-81c0-7800-8aa1-bbab2a035a53"

func envOf(names string) (env api.Env) {
	for name := range strings.FieldsSeq(names) {
		env = append(env, name+"=x")
	}
	return env
}

func TestWhatOnlyNamesACallOrASessionIsLeftOut(t *testing.T) {
	for kind, names := range map[string]string{
		"Codex": "CODEX_TOOL_CALL_ID CODEX_SESSION_ID CODEX_THREAD_ID",
		"Claude Code": "CLAUDE_PID CLAUDE_CODE_SESSION_ID CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN " +
			"CLAUDE_CODE_CHILD_NOTES_DIR CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
		"Qwen Code": "QWEN_CODE_LAUNCHER_PID QWEN_CODE_SESSION_ID QWEN_CODE_PROMPT_ID",
		"an unknown harness": "ACME_SESSION_ID ACME_SESSIONID ACME_CONVERSATION_UUID ACME_TOOL_USE_ID ACME_TURN_ID ACME_PARENT_PID acme_call_id " +
			"SESSION_ID ACME_MESSAGING_SOCKET ACME_MESSAGING_TOKEN ACME_TOOLCALL_ID ACME_MESSAGE_ID ACME_COMMAND_ID ACME_PROCESS_ID",
		"the token of a session's socket or port": "GEMINI_CLI_IDE_SERVER_PORT GEMINI_CLI_IDE_AUTH_TOKEN ACME_SESSION_SOCKET ACME_SESSION_TOKEN " +
			"ACME_MESSAGING_SOCKET ACME_MESSAGING_SECRET",
		"terminals": "TERM COLUMNS TERM_SESSION_ID ITERM_PROFILE WINDOWID KITTY_LISTEN_ON WEZTERM_PANE WT_SESSION VSCODE_IPC_HOOK_CLI GPG_TTY " +
			"TMUX TMUX_PANE STY ZELLIJ_PANE_ID SSH_TTY SSH_CONNECTION SSH_CLIENT XDG_SESSION_ID SECURITYSESSIONID",
		"traces": "TRACEPARENT TRACESTATE OTEL_TRACEPARENT BAGGAGE _X_AMZN_TRACE_ID CURSOR_TRACE_ID INVOCATION_ID",
	} {
		assert.Equal(t, kind, ForEngine(envOf(names), nil), api.Env{})
	}
}

func TestCredentialsAndSettingsAreKept(t *testing.T) {
	env := envOf("AWS_SESSION_TOKEN AWS_ACCESS_KEY_ID AWS_ROLE_SESSION_NAME SSH_AUTH_SOCK BW_SESSION OP_SESSION_work SHOP_AUTH_SESSION_ID " +
		"FIREBASE_MESSAGING_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY CODEX_HOME VSCODE_GIT_IPC_HANDLE DBUS_SESSION_BUS_ADDRESS DISPLAY " +
		"CLOUDFLARE_ACCOUNT_ID GOOGLE_PROJECT_ID AZURE_CLIENT_ID PRETTY RAPID RECALL_ID PID_FILE TERMINFO TMUX_TMPDIR SESSION_TIMEOUT " +
		"OTEL_EXPORTER_OTLP_ENDPOINT HTTPS_PROXY TMPDIR LANG DE_RUN_DEPTH " +
		"DB_SOCKET DB_PASSWORD VAULT_PORT VAULT_TOKEN ACME_SESSION_TOKEN ACME_IDE_AUTH_TOKEN USB_VID USB_PID MLFLOW_RUN_ID")
	assert.Equal(t, "kept", ForEngine(env, nil), env)
}

func TestAHarnessesFileForOneSessionIsLeftOut(t *testing.T) {
	inSession := filepath.Join(t.TempDir(), sessionID, "file")
	kept := api.Env{"VIRTUAL_ENV=" + inSession, "SSH_AUTH_SOCK=" + inSession, "ACME_SOCKET=/run/acme", "ACME_NOTES=" + sessionID}
	env := append(api.Env{"ACME_SESSION_ID=" + sessionID, "ACME_TRANSCRIPT_PATH=" + inSession}, kept...)
	assert.Equal(t, "kept", ForEngine(env, nil), kept)
}

func TestTheCallersChoice(t *testing.T) {
	env := envOf("BUILD_ID MY_A MY_KEY TMUX TMUX_PANE NAMED_SESSION_ID HOME DE_RUN_DEPTH")
	needed := []string{"MY_KEY", "NAMED_SESSION_ID"}
	for choice, want := range map[string]string{
		"":                    "BUILD_ID MY_A MY_KEY",
		"BUILD_ID,":           "MY_A MY_KEY",
		"BUILD":               "BUILD_ID MY_A MY_KEY",
		"MY_*, BUILD_?D":      "MY_KEY",
		"!TMUX":               "BUILD_ID MY_A MY_KEY TMUX",
		"!TMUX* MY_[A-C]":     "BUILD_ID MY_KEY TMUX TMUX_PANE",
		"!MY_A,*":             "MY_A MY_KEY",
		"*,!MY_A,HOME,MY_KEY": "MY_A MY_KEY",
	} {
		assert.Equal(t, choice, ForEngine(env.With(IgnoreVar, choice), needed), envOf(want+" NAMED_SESSION_ID HOME DE_RUN_DEPTH"))
	}
	choice, err := ReadChoice(api.Env{IgnoreVar + "=MY_*,HOME,MY_KEY,MY_A,DE_RUN_*"})
	assert.NoError(t, err)
	assert.Equal(t, "overruled", choice.Overruled(needed), []string{"HOME", "MY_KEY"})
}

func TestAChoiceThatCannotMatchIsRefused(t *testing.T) {
	for _, choice := range []string{"A[", "A,!", "A=secret", "A:B", "A;B", "$A", "!!A", "'A'"} {
		_, err := ReadChoice(api.Env{IgnoreVar + "=" + choice})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives the error %v", choice, err)
		}
	}
}

func TestOnlyASessionsFoldersLeaveThePath(t *testing.T) {
	const rest = string(os.PathListSeparator) + "/usr/bin"
	for folder, stays := range map[string]bool{
		"/home/u/.codex/tmp/arg0-linux/codex-arg0Ab3xYz": false,
		"/srv/codex/tmp/arg0/codex-arg0abcdef":           false,
		"/tmp/.tmpQx81Lm":                                false,
		"/home/u/.acme/tmp/shims-k3Jd9x/bin":             false,
		"/tmp/acme-" + sessionID + "/bin":                false,
		"/code/" + sessionID + "/app/.venv/bin":          true,
		"/home/u/.acme/tmp/scripts":                      true,
		"/home/u/.acme/bin":                              true,
		"/tmp/tmp.Xk29dLq0aB/bin":                        true,
		"/nix/store/0c7c96gikmzv87i7lv3-jq/bin":          true,
		"":                                               true,
	} {
		env := api.Env{"ACME_SESSION_ID=" + sessionID, "PATH=" + folder + rest}
		want := "/usr/bin"
		if stays {
			want = folder + rest
		}
		assert.Equal(t, folder, ForEngine(env, nil).Get("PATH"), want)
		assert.Equal(t, "with !PATH", ForEngine(env.With(IgnoreVar, "!PATH"), nil).Get("PATH"), folder+rest)
	}
}

func TestAShellsLinkToNodeIsFollowed(t *testing.T) {
	node, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	link := filepath.Join(t.TempDir(), "fnm_multishells")
	assert.NoError(t, os.Symlink(node, link))
	assert.Equal(t, "PATH", ForEngine(api.Env{"PATH=" + link}, nil).Get("PATH"), node)
}

func TestDifferencesHaveOnlyNames(t *testing.T) {
	a := api.Env{"SAME=1", "CHANGED=1", "EMPTY=", "a secret"}
	b := api.Env{"NEW=1", "CHANGED=2", "SAME=1"}
	assert.Equal(t, "names", Differences(a, b), []string{"CHANGED", "EMPTY", "NEW"})
}
