//go:build agents

package agents

import (
	"fmt"
	"strings"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/mainagent"
)

const sandboxHeading = "Sandboxes"

// sandboxCase is a harness whose sandbox is on.
type sandboxCase struct {
	name  string
	agent mainagent.Agent
	// configure is nil for a harness whose sandbox is on by default.
	configure func(u mainagent.User)
	// allowsWait means that the sandbox has all that a task needs, and only ends with the command.
	allowsWait bool
}

func sandboxCases() []sandboxCase {
	return []sandboxCase{
		{name: "codex", agent: mainagent.Codex()},
		{name: "codex with sockets and writes", agent: mainagent.Codex(), allowsWait: true, configure: func(u mainagent.User) {
			const loosened = "sandbox_workspace_write.network_access = true\nsandbox_workspace_write.writable_roots = [%q]\n"
			u.Write(u.ConfigFile, fmt.Sprintf(loosened, u.Home.Dir)+u.Read(u.ConfigFile))
		}},
		{name: "claude", agent: mainagent.ClaudeCode(), configure: func(u mainagent.User) {
			addSettings(u, u.ConfigFile, `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
		}},
	}
}

// documentedSetting is the harness's file and setting as the docs print them, less the braces around a JSON object.
func documentedSetting(u mainagent.User) (file, setting string) {
	u.T.Helper()
	block := codeBlock.FindStringSubmatch(docsSection(u, sandboxHeading))
	setting = strings.TrimSpace(block[3])
	if block[2] == "json" {
		setting = setting[1 : len(setting)-1]
	}
	return "~/" + fileNamedIn(u, block[1]), setting
}

func TestASandboxedStartNamesTheSettingThatMakesItWork(t *testing.T) {
	t.Parallel()
	for _, test := range sandboxCases() {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, test.agent)
			if test.configure != nil {
				test.configure(u)
			}
			file, setting := documentedSetting(u)
			session := u.Open()
			refused := suite.Model.Script(kit.Say("never"))
			refusal := session.Shell(fmt.Sprintf(`de-run start --prompt "%s"`, refused.Prompt))
			assert.Contains(t, refusal, "error: ", setting, file, "full rights")
			assert.Contains(t, session.Shell("de-run doctor"), setting)
			assert.Contains(t, session.Shell("de-run list"), "no tasks")
			if test.allowsWait {
				inside := suite.Model.Script(kit.Say("made inside"))
				assert.Contains(t, session.Shell(fmt.Sprintf(`de-run start --wait --prompt "%s"`, inside.Prompt)), "ok task_", "made inside")
			} else {
				assert.Contains(t, session.Shell("de-run skill install"), "cannot install", "next: ", "outside it")
			}
			session.Close()

			followDocs(u, sandboxHeading)
			session = u.Open()
			gate := make(chan struct{})
			script := suite.Model.Script(kit.Reply{Gate: gate, Text: "outlived its harness"})
			taskID := firstMatch(t, taskIDPattern, session.Shell(fmt.Sprintf(`de-run start --prompt "%s"`, script.Prompt)))
			session.Close()
			close(gate)
			assert.Contains(t, u.Run(0, "wait", taskID).Stdout, "outlived its harness")
			assert.Equal(t, "calls of the refused task", refused.Calls(), 0)
		})
	}
}
