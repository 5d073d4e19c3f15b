package callersandbox

import (
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestAMarkedSandboxIsOneForEachSession(t *testing.T) {
	assert.Equal(t, "with no marker", fromMarkers(api.Env{"CODEX_SESSION_ID=1", "SANDBOX=true"}, "/a"), api.CallerSandbox{})
	env := api.Env{"CODEX_SANDBOX=seatbelt", "CODEX_SESSION_ID=1"}
	first := fromMarkers(env, "/a")
	assert.Equal(t, "confines, and ends", []bool{first.Confines(), first.EndsWithCommand}, []bool{true, false})
	assert.Equal(t, "in another directory", fromMarkers(env, "/b"), first)
	assert.Equal(t, "another session's is the same", fromMarkers(env.With("CODEX_SESSION_ID", "2"), "/a") == first, false)
	assert.Equal(t, "a sub-agent's", fromMarkers(With(env.Without("CODEX_SESSION_ID"), first), "/copy"), first)
}

func TestTheHarnessIsThatOfTheSandbox(t *testing.T) {
	for _, c := range []struct{ env, launcher, want string }{
		{"CODEX_THREAD_ID=1", "bwrap", codex},
		{"CLAUDECODE=1", "bwrap", claudeCode},
		{"CLAUDECODE=1", "codex", codex},
		{"CLAUDECODE=1 CODEX_SANDBOX=seatbelt", "", codex},
		{"CLAUDECODE=1 SANDBOX_RUNTIME=1 CODEX_THREAD_ID=1", "bwrap", claudeCode},
		{"CODEX_HOME=/codex", "bwrap", ""},
	} {
		assert.Equal(t, c.env, harnessOf(strings.Fields(c.env), c.launcher), c.want)
	}
}
