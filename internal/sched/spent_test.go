package sched

import (
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

func TestASpentQuotaHoldsOnlyForWorkThatWasAskedForBefore(t *testing.T) {
	minute := func(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * time.Minute) }
	quota := Quota{Model: "acme/big", Login: "mine"}
	var spent Spent[string]
	find := func(now int, quota Quota, askedAt int) string {
		reason, isSpent := spent.Find(minute(now), quota, minute(askedAt))
		assert.Equal(t, "a reason comes with a mark", reason != "", isSpent)
		return reason
	}
	assert.Equal(t, "with no mark", find(1, quota, 0), "")

	spent.Mark(minute(10), quota, minute(70), "first")
	assert.Equal(t, "queued before", find(11, quota, 0), "first")
	assert.Equal(t, "asked for later", find(12, quota, 11), "")
	assert.Equal(t, "another model", find(11, Quota{Model: "acme/small", Login: "mine"}, 0), "")
	assert.Equal(t, "another login", find(11, Quota{Model: "acme/big", Login: "theirs"}, 0), "")
	assert.Equal(t, "once it has reset", find(70, quota, 0), "")
	assert.Equal(t, "the model has a mark", []bool{spent.HasMarkOn(minute(69), quota.Model), spent.HasMarkOn(minute(70), quota.Model)}, []bool{true, false})

	spent.Mark(minute(20), quota, minute(70), "second")
	assert.Equal(t, "after the later try has failed too", find(21, quota, 11), "second")
	spent.Served(quota, minute(19))
	assert.Equal(t, "after a round that began before the mark", find(21, quota, 0), "second")
	spent.Served(quota, minute(21))
	assert.Equal(t, "after a round that began since", find(22, quota, 0), "")

	spent.Mark(minute(30), quota, minute(40), "third")
	spent.Mark(minute(40), Quota{Model: "acme/small"}, minute(50), "fourth")
	assert.Equal(t, "models that are remembered", len(spent.marks), 1)
}
