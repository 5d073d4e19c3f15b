package app

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/testkit/assert"
)

func TestAForcedShutdownWaitsWhileTasksEnd(t *testing.T) {
	// The counts of live tasks are one period apart, and only the last has not fallen.
	for _, counts := range [][]int{{0, 0}, {5, 5}, {5, 6}, {1000, 600, 599, 0, 0}} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			waitWhileFalling(t.Context(), time.Minute, func() int { return counts[time.Since(began)/time.Minute] })
			assert.Equal(t, fmt.Sprint("the wait for ", counts), time.Since(began), time.Duration(len(counts)-1)*time.Minute)
		})
	}
}
