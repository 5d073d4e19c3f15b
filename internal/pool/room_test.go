package pool

import (
	"context"
	"fmt"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/turns"
)

func TestOneEngineIsAllowedWhateverTheBudget(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.config.MemoryBudgetMB = 1
		first := f.acquire("/a")
		f.Release(f.acquire("/b"))
		second := f.acquireLater(f.t.Context(), "/a", "KEY=other")
		f.expect("while the first is busy", "start 1", "load 1 /a", "load 1 /b")
		f.Release(first)
		<-second
		f.expect("once it is idle", "end 1", "start 2", "load 2 /a")
	})
}

func TestAnEnginesDirectoriesCountUntilItEnds(t *testing.T) {
	for directories, fits := range map[int]bool{3: true, 4: false} {
		withPool(t, func(f *fixture) {
			f.config.MemoryBudgetMB = 2*turns.EngineMB + 2*turns.DirectoryMB
			var leases []*Lease
			for i := range directories {
				leases = append(leases, f.acquire(fmt.Sprint("/", i)), f.acquire(fmt.Sprint("/", i)))
			}
			second := f.acquireLater(f.t.Context(), "/a", "KEY=second")
			assert.Equal(f.t, fmt.Sprint("a second engine beside ", directories, " directories"), len(second) == 1, fits)
			for _, lease := range leases {
				f.Release(lease)
			}
			<-second
			f.acquire("/a", "KEY=third")
			assert.Equal(f.t, "engines", f.Size(), 2)
		})
	}
}

func TestTasksThatKeepComingStarveNoneThatNeedsAnotherEngine(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.config.MemoryBudgetMB = turns.EngineMB
		old := f.acquire("/a")
		waiter := f.acquireLater(f.t.Context(), "/a", "KEY=other")
		time.Sleep(f.config.Timing.Overtaking - time.Second)
		overtaker := f.acquire("/a")
		f.Release(old)
		time.Sleep(time.Second)

		told := make(chan bool, 10)
		late := make(chan *Lease, 1)
		go func() {
			lease, _ := f.Acquire(f.t.Context(), launchWith(), "/a", ForRound(linger, func(isWaiting bool) { told <- isWaiting }))
			late <- lease
		}()
		assert.Equal(f.t, "a later task is told to wait", <-told, true)
		lookup, err := f.Acquire(f.t.Context(), launchWith(), "/a", ForLookup())
		assert.NoError(f.t, err)
		f.Release(lookup)
		f.newEvents()

		f.Release(overtaker)
		f.expect("after the last round", "end 1", "start 2", "load 2 /a")
		f.Release(<-waiter)
		<-late
		f.expect("the later task", "end 2", "start 3", "load 3 /a")
	})
}

func TestThoseWhoWaitedForAnEngineAllGetIt(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.config.MemoryBudgetMB = turns.EngineMB
		old := f.acquire("/a")
		var waiters []chan *Lease
		for _, key := range []string{"KEY=b", "KEY=c", "KEY=b"} {
			waiters = append(waiters, f.acquireLater(f.t.Context(), "/a", key))
			time.Sleep(time.Minute)
		}
		f.Release(old)
		f.newEvents()
		assert.Equal(f.t, "leases", []int{len(waiters[0]), len(waiters[1]), len(waiters[2])}, []int{1, 0, 1})
	})
}

func TestAWaitForRoomHoldsUpNoChildAndNobodyOnceItIsGivenUp(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.config.MemoryBudgetMB = turns.EngineMB
		f.acquire("/a")
		f.acquire("/a", "KEY=child", api.DepthVar+"=1")
		ctx, giveUp := context.WithCancel(f.t.Context())
		f.acquireLater(ctx, "/a", "KEY=other")
		time.Sleep(time.Hour)
		f.acquire("/a", "KEY=child", api.DepthVar+"=1")
		late := f.acquireLater(f.t.Context(), "/a")
		assert.Equal(f.t, "leases while the other waits", len(late), 0)
		giveUp()
		assert.Equal(f.t, "a lease afterwards", <-late != nil, true)
	})
}
