// Package contract tests what depends on how an engine behaves. Each test runs on both real
// engines and on the stand-in, which is how the stand-in is held to their behaviour.
package contract

import (
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/harness"
)

var (
	suite *harness.Suite
	model *kit.Model
)

func TestMain(m *testing.M) {
	harness.Main(m, func(s *harness.Suite) {
		suite = s
		model = s.Model
	})
}

func forEachEngine(t *testing.T, test func(*testing.T, kit.Engine)) {
	for name, engine := range suite.Engines() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// onEveryEngine runs a test beside all others, on the warm engines that they share. Prefer it: it starts no engine.
func onEveryEngine(t *testing.T, test func(*testing.T, harness.Caller)) {
	t.Parallel()
	aloneOnEveryEngine(t, test)
}

// aloneOnEveryEngine runs a test on the shared engines while no other test runs, so it may count their processes or kill them.
// The test must leave no task live or orphaned.
func aloneOnEveryEngine(t *testing.T, test func(*testing.T, harness.Caller)) {
	forEachEngine(t, func(t *testing.T, engine kit.Engine) { test(t, suite.Shared(t, engine)) })
}

// privateRealHomes limits the private homes with a real engine. More at once would starve the shared engines while they start.
var privateRealHomes = make(chan struct{}, 2)

// privateOnEveryEngine gives a test homes of its own, for another environment, global config or login. Each starts an engine.
func privateOnEveryEngine(t *testing.T, test func(*testing.T, harness.Caller)) {
	t.Parallel()
	forEachEngine(t, func(t *testing.T, engine kit.Engine) {
		if engine.IsReal() {
			privateRealHomes <- struct{}{}
			t.Cleanup(func() { <-privateRealHomes })
		}
		test(t, suite.Private(t, engine))
	})
}
