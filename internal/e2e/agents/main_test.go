//go:build agents

// Package agents has real main agents use de-run, set up by the very lines that docs/harnesses.md prints. The sub-agents' engine is the stand-in.
package agents

import (
	"regexp"
	"slices"
	"testing"

	"de-run/internal/testkit/harness"
	"de-run/internal/testkit/mainagent"
)

var suite *harness.Suite

func TestMain(m *testing.M) {
	harness.Main(m, func(s *harness.Suite) { suite = s })
}

func newUser(t *testing.T, agent mainagent.Agent) mainagent.User {
	t.Helper()
	return mainagent.NewUser(suite.Private(t, suite.StandIn), suite.Model, agent)
}

func withEveryAgent(t *testing.T, test func(t *testing.T, u mainagent.User)) {
	t.Parallel()
	for _, agent := range mainagent.All() {
		t.Run(agent.Command, func(t *testing.T) {
			t.Parallel()
			test(t, newUser(t, agent))
		})
	}
}

// firstMatch is the first group of a pattern, in what a harness showed its model.
func firstMatch(t *testing.T, pattern, shown string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(shown)
	if found == nil {
		t.Fatalf("want %s in:\n%s", pattern, shown)
	}
	return found[1]
}

// enginesOf lists the engine processes that ran the tasks, once each.
func enginesOf(u mainagent.User, taskIDs []string) (pids []int) {
	u.T.Helper()
	for _, id := range taskIDs {
		pids = append(pids, u.EnginePID(id))
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
