//go:build unix

package compat

import (
	"encoding/json"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestUsageGuessesNothingThatAReleaseDidNotStore(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		var usage api.Consumption
		assert.NoError(t, json.Unmarshal([]byte(r.restore(t, today).must("de-run usage --since all --json")), &usage))
		total := usage.Total
		assert.Equal(t, "some rounds have tokens", total.Rounds > 0 && *total.Tokens > 0, true)
		assert.Equal(t, "details", []any{total.RoundsWithoutDetails, total.Requests == nil, total.Cost == nil}, []any{total.Rounds, true, true})
	})
}
