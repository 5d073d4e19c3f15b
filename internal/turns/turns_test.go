package turns

import (
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/testkit/assert"
)

func grantedOf(all []*Turn) (indexes []int) {
	for i, turn := range all {
		if turn.IsGranted() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestSlotsGoInOrderWithinEachLimit(t *testing.T) {
	d := New()
	slots := []*Turn{
		d.Slot("a", 1, 0, 2), d.Slot("a", 1, 0, 2), d.Slot("b", 9, 0, 2), d.Slot("b", 9, 0, 2), d.Slot("b", 9, 0, 2), d.Slot("c", 9, 1, 2),
	}
	assert.Equal(t, "a full run holds up no other, nor a full depth the next", grantedOf(slots), []int{0, 2, 5})
	slots[3].Release()
	assert.Equal(t, "one that leaves the line frees nothing", grantedOf(slots), []int{0, 2, 5})
	slots[2].Release()
	assert.Equal(t, "the first that may run", grantedOf(slots), []int{0, 2, 4, 5})
	slots[0].Release()
	assert.Equal(t, "the run's next", grantedOf(slots), []int{0, 1, 2, 4, 5})
}

func TestEachPauseEndsAtItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New()
		began := time.Now()
		long := d.Pause(began.Add(time.Minute))
		short := d.Pause(began.Add(time.Second))
		<-short.Granted()
		assert.Equal(t, "the short pause", time.Since(began), time.Second)
		<-long.Granted()
		assert.Equal(t, "the long pause", time.Since(began), time.Minute)
	})
}

func TestOneCallersLimitHoldsUpNoOtherCaller(t *testing.T) {
	d := New()
	slots := []*Turn{d.Slot("a", 9, 0, 1), d.Slot("b", 9, 0, 1), d.Slot("c", 9, 0, 24), d.Slot("c", 9, 0, 24)}
	assert.Equal(t, "granted", grantedOf(slots), []int{0, 2, 3})
}
