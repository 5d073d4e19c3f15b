package harness

import (
	"testing"
	"time"

	"de-run/internal/testkit"
)

// WaitLimit bounds every wait for a condition. It is no claim about speed.
const WaitLimit = 3 * time.Minute

// Eventually waits for a condition, and ends the test if it is not met in time.
func Eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	deadline := time.Now().Add(WaitLimit)
	for pause := 10 * time.Millisecond; !met(); pause = min(pause*3/2, 500*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// AwaitCalls waits until the model has had n calls on the script.
func AwaitCalls(t *testing.T, s *testkit.Script, n int) {
	t.Helper()
	Eventually(t, "the model to be called", func() bool { return s.Calls() >= n })
}
