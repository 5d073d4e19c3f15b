// Package contract tests what depends on how an engine behaves. Each test runs on every engine that has the
// abilities which it names. That includes the stand-in, which is how the stand-in is held to the real engines' behaviour.
package contract

import (
	"maps"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/harness"
)

var (
	suite *harness.Suite
	model *kit.Model
	// enginesToTest is nil unless the agents take the place of the suite's own engines.
	enginesToTest func() map[string]kit.Engine
)

func TestMain(m *testing.M) {
	harness.Main(m, func(s *harness.Suite) {
		suite = s
		model = s.Model
	})
}

// anyEngine is the abilities of a test that needs none.
const anyEngine kit.Ability = 0

func forEachEngine(t *testing.T, needs kit.Ability, test func(*testing.T, kit.Engine)) {
	engines := suite.Engines()
	if enginesToTest != nil {
		engines = enginesToTest()
	}
	maps.DeleteFunc(engines, func(_ string, engine kit.Engine) bool { return !engine.Can(needs) })
	if len(engines) == 0 && enginesToTest == nil {
		t.Fatal("no engine has the abilities that the test needs")
	}
	for name, engine := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

func onEveryEngine(t *testing.T, test func(*testing.T, harness.Caller)) {
	onEnginesWith(t, anyEngine, test)
}

// onEnginesWith runs a test beside all others, on the warm engines that they share. Prefer it: it starts no engine.
func onEnginesWith(t *testing.T, needs kit.Ability, test func(*testing.T, harness.Caller)) {
	t.Parallel()
	aloneOnEnginesWith(t, needs, test)
}

func aloneOnEveryEngine(t *testing.T, test func(*testing.T, harness.Caller)) {
	aloneOnEnginesWith(t, anyEngine, test)
}

// aloneOnEnginesWith runs a test on the shared engines while no other test runs, so it may count their processes or kill them.
// The test must leave no task live or orphaned.
func aloneOnEnginesWith(t *testing.T, needs kit.Ability, test func(*testing.T, harness.Caller)) {
	forEachEngine(t, needs, func(t *testing.T, engine kit.Engine) { test(t, suite.Shared(t, engine)) })
}

// privateRealHomes limits the private homes with a real engine. More at once would starve the shared engines while they start.
var privateRealHomes = make(chan struct{}, 2)

// privateOnEnginesWith gives a test homes of its own, for another environment, global config or login. Each starts an engine.
func privateOnEnginesWith(t *testing.T, needs kit.Ability, test func(*testing.T, harness.Caller)) {
	t.Parallel()
	forEachEngine(t, needs, func(t *testing.T, engine kit.Engine) {
		if engine.IsReal() {
			privateRealHomes <- struct{}{}
			t.Cleanup(func() { <-privateRealHomes })
		}
		test(t, suite.Private(t, engine))
	})
}
