//go:build agents

package agents

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
	"de-run/internal/testkit/mainagent"
)

// toolUser calls de-run's tools as the harness's model would.
type toolUser struct {
	t       *testing.T
	session *mainagent.Session
	agent   mainagent.Agent
}

// call takes the input as JSON, with verbs for the values.
func (m toolUser) call(tool, format string, values ...any) string {
	m.t.Helper()
	input := fmt.Sprintf(format, values...)
	if m.agent.Name == mainagent.GeminiCLI().Name {
		input = `{"wait_for_previous": true, ` + strings.TrimPrefix(input, "{")
	}
	shown := m.session.MCP(tool, json.RawMessage(input))
	assert.Lacks(m.t, shown, `"task_id"`, "note:")
	return shown
}

// waitAsTold makes the call in a result's next step, and again for as long as the wait runs out.
func (m toolUser) waitAsTold(shown string) string {
	m.t.Helper()
	harness.Eventually(m.t, "a wait that does not run out", func() bool {
		shown = m.call("wait", "%s", firstMatch(m.t, `next: wait (\{.*?\})`, shown))
		return !strings.Contains(shown, "the wait ran out")
	})
	return shown
}

func (m toolUser) startAndWait(answer string) (taskID string) {
	m.t.Helper()
	started := m.call("start", `{"defaults": {"read_only": true}, "tasks": [{"prompt": %q}]}`, suite.Model.Script(kit.Say(answer)).Prompt)
	taskID = firstMatch(m.t, taskIDPattern, started)
	assert.Contains(m.t, m.waitAsTold(started), "ok "+taskID, answer)
	return taskID
}

func TestEachAgentDelegatesThroughMCP(t *testing.T) {
	withEveryAgent(t, func(t *testing.T, u mainagent.User) {
		followDocs(u, "MCP")
		// A registration serves every project, and not only the one in which it was made.
		u.Caller = u.InNewRepo()
		var taskIDs []string
		for range 2 {
			m := toolUser{t: t, session: u.Open(), agent: u.Agent}
			for range 3 {
				taskIDs = append(taskIDs, m.startAndWait(fmt.Sprint("答案 ", len(taskIDs))))
			}
			answer := fmt.Sprint("more after ", len(taskIDs))
			sent := m.call("send", `{"id": %q, "prompt": %q}`, taskIDs[0], suite.Model.Script(kit.Say(answer)).Prompt)
			assert.Contains(t, m.waitAsTold(sent), "ok "+taskIDs[0], answer)
			assert.Contains(t, m.call("wait", `{"ids": [%q], "round": 1}`, taskIDs[0]), "答案 0")
			assert.Contains(t, m.call("start", `{"defaults": {"readonly": true}, "tasks": [{"prompt": "p"}]}`), "did you mean", "read_only")
			m.session.Close()
		}
		assert.Equal(t, "engines for six starts", len(enginesOf(u, taskIDs)), 1)
	})
}
