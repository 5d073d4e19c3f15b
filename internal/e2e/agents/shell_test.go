//go:build agents

package agents

import (
	"fmt"
	"regexp"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/mainagent"
)

const taskIDPattern = `(task_\w+)`

// skillListing matches the skill's line in a harness's list. Codex may leave the description out.
var skillListing = regexp.MustCompile(`(?m)^.*(?:- de-run: |Delegate coding work to background sub-agents).*$`)

func assertSkillIsListedOnce(t *testing.T, session *mainagent.Session) {
	t.Helper()
	listings := skillListing.FindAllString(session.Context(), -1)
	if len(listings) != 1 {
		t.Errorf("the skill is listed %d times: %q", len(listings), listings)
	}
}

// startInShell starts a task that gives an answer, and waits for it by the command that start printed.
func startInShell(t *testing.T, session *mainagent.Session, answer string) (taskID string) {
	t.Helper()
	started := session.Shell(fmt.Sprintf(`de-run start --prompt "%s"`, suite.Model.Script(kit.Say(answer)).Prompt))
	assert.Lacks(t, started, "note:")
	taskID = firstMatch(t, taskIDPattern, started)
	assert.Contains(t, session.Shell(firstMatch(t, `next: (de-run wait \w+)`, started)), "ok "+taskID, answer)
	return taskID
}

func TestEachAgentDelegatesThroughItsShell(t *testing.T) {
	withEveryAgent(t, func(t *testing.T, u mainagent.User) {
		u.Type("de-run skill install")
		// Only Codex has a sandbox by default.
		if u.Agent.Name == mainagent.Codex().Name {
			followDocs(u, sandboxHeading)
		}
		var taskIDs []string
		for range 2 {
			session := u.Open()
			assertSkillIsListedOnce(t, session)
			for range 3 {
				taskIDs = append(taskIDs, startInShell(t, session, fmt.Sprint("答案 ", len(taskIDs))))
			}
			// The second session continues a task of the first.
			answer := fmt.Sprint("more after ", len(taskIDs))
			session.Shell(fmt.Sprintf(`de-run send %s "%s"`, taskIDs[0], suite.Model.Script(kit.Say(answer)).Prompt))
			assert.Contains(t, session.Shell("de-run wait "+taskIDs[0]+" --timeout 100"), "ok "+taskIDs[0], answer)
			assert.Contains(t, session.Shell("de-run result "+taskIDs[0]+" --round 1"), "答案 0")
			session.Close()
		}
		assert.Equal(t, "engines for six starts", len(enginesOf(u, taskIDs)), 1)
	})
}

func TestEachAgentListsTheSkillOnceFromAMovedFolder(t *testing.T) {
	withEveryAgent(t, func(t *testing.T, u mainagent.User) {
		u = u.WithFolderMoved()
		u.Type("de-run skill install")
		session := u.Open()
		assertSkillIsListedOnce(t, session)
		session.Close()
	})
}
