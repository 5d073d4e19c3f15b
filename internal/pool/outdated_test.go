package pool

import (
	"errors"
	"testing"

	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
)

func TestAnOutdatedEngineIsReplacedAndFinishesItsRounds(t *testing.T) {
	withPool(t, func(f *fixture) {
		running := f.acquire("/a")
		f.driver.LoadErr = func(n int) error { return map[int]error{1: engine.ErrOutdated}[n] }
		f.acquire("/b")
		f.expect("events", "start 1", "load 1 /a", "load 1 /b", "start 2", "load 2 /b")
		f.Release(running)
		f.expect("after its last round", "end 1")
	})
}

func TestEnginesThatAreAllOutdatedAreNotStartedForEver(t *testing.T) {
	withPool(t, func(f *fixture) {
		loads := 0
		f.driver.LoadErr = func(int) error {
			loads++
			return engine.ErrOutdated
		}
		_, err := f.Acquire(f.t.Context(), launchWith(), "/a", ForLookup())
		assert.Equal(f.t, "the error, and the loads", []any{errors.Is(err, engine.ErrOutdated), loads}, []any{true, maxOutdatedEngines})
	})
}
