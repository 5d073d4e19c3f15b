// Package callersandbox finds out whether a harness has put a sandbox around the caller. A supervisor that is
// started there inherits the sandbox, and in some it is killed when the caller's command ends.
package callersandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"de-run/internal/api"
)

// A request carries these two in its environment, where an older supervisor does not refuse them.
const (
	sandboxVar = "DE_RUN_CALLER_SANDBOX"
	leavesVar  = "DE_RUN_CALLER_LEAVES"
)

// lastingVar is the user's word that a sandbox outlasts the command, as one around a whole session does.
const lastingVar = "DE_RUN_LASTING_SANDBOX"

func isSaidToLast(env api.Env) bool { return env.Get(lastingVar) == "1" }

// Detect is the sandbox of this process, which has the environment and the directory.
func Detect(env api.Env, cwd string) api.CallerSandbox {
	sandbox := fromSystem(env)
	if sandbox.ID == "" {
		return fromMarkers(env, cwd)
	}
	if isSaidToLast(env) {
		sandbox.EndsWithCommand = false
	}
	return sandbox
}

// fromMarkers finds a sandbox that restricts a process and does not end it, as on macOS, by the variable that its harness sets.
func fromMarkers(env api.Env, cwd string) api.CallerSandbox {
	marker := cmp.Or(env.Get("CODEX_SANDBOX"), env.Get("SANDBOX_RUNTIME"), env.Get("CURSOR_SANDBOX"))
	if env.Get("SANDBOX") == "sandbox-exec" {
		marker = "sandbox-exec"
	}
	if marker == "" {
		return api.CallerSandbox{}
	}
	// What a sandbox allows depends on its session's project.
	session := cmp.Or(env.Get("CODEX_SESSION_ID"), env.Get("CODEX_THREAD_ID"), env.Get("CLAUDE_CODE_SESSION_ID"), cwd)
	sum := sha256.Sum256([]byte(marker + "\x00" + session))
	// A sub-agent has no session's ID, and is told its supervisor's sandbox instead.
	return api.CallerSandbox{ID: cmp.Or(In(env).ID, fmt.Sprintf("session %x", sum[:8]))}
}

// With records a sandbox in an environment, in the place of any that it had.
func With(env api.Env, sandbox api.CallerSandbox) api.Env {
	env = env.Without(sandboxVar, leavesVar)
	if sandbox.ID == "" {
		return env
	}
	encoded, _ := json.Marshal(sandbox) // strings and truth values always encode
	return env.With(sandboxVar, string(encoded))
}

// In is the sandbox that With recorded.
func In(env api.Env) (sandbox api.CallerSandbox) {
	_ = json.Unmarshal([]byte(env.Get(sandboxVar)), &sandbox) // most callers are in none
	return sandbox
}

// WithCallerLeaving records that the caller's command will not wait for the work that it asks for.
func WithCallerLeaving(env api.Env) api.Env { return env.With(leavesVar, "1") }

// CallerLeaves reports what WithCallerLeaving recorded.
func CallerLeaves(env api.Env) bool { return env.Get(leavesVar) != "" }
