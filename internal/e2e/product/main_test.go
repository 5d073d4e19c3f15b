// Package product tests git, output, the supervisor and the front ends, through the built
// binary. Its engine is the stand-in, unless -engine names a real one.
package product

import (
	"flag"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/harness"
)

var (
	engineName = flag.String("engine", "standin", "the engine to test on: standin, deveco or opencode")

	suite *harness.Suite
	model *kit.Model
)

func TestMain(m *testing.M) {
	harness.Main(m, func(s *harness.Suite) {
		suite = s
		model = s.Model
	})
}

func chosenEngine(t *testing.T) kit.Engine {
	t.Helper()
	engine, found := suite.Engines()[*engineName]
	if !found {
		t.Fatalf("-engine: there is no engine %q", *engineName)
	}
	return engine
}

// shared is a caller in the home that most tests share.
func shared(t *testing.T) harness.Caller {
	t.Helper()
	return suite.Shared(t, chosenEngine(t))
}

// private is a caller with a home of its own, for a test that disturbs or counts what is in it.
func private(t *testing.T) harness.Caller {
	t.Helper()
	return suite.Private(t, chosenEngine(t))
}
