package pool

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/panics"
	"de-run/internal/testkit/assert"
)

func (f *fixture) fillPool() (leases []*Lease) {
	for i := range enginesThatFit {
		leases = append(leases, f.acquire("/a", fmt.Sprint("KEY=", i)))
	}
	return leases
}

func TestWithNoRoomARoundSaysWhyAndALookupGivesUp(t *testing.T) {
	withPool(t, func(f *fixture) {
		busy := f.fillPool()
		began := time.Now()
		_, err := f.Acquire(f.t.Context(), launchWith("KEY=fifth"), "/a", ForLookup())
		fault, _ := errors.AsType[*api.Fault](err)
		assert.Equal(f.t, "the lookup", []any{api.Value(fault).Code, time.Since(began)}, []any{"supervisor.no_room", f.config.Timing.LookupRoom})

		told := make(chan bool, 10)
		go func() {
			_, _ = f.Acquire(f.t.Context(), launchWith("KEY=fifth"), "/a", ForRound(linger, func(isWaiting bool) { told <- isWaiting }))
		}()
		time.Sleep(24 * time.Hour)
		assert.Equal(f.t, "while it waits", []any{len(told), <-told}, []any{1, true})
		f.Release(busy[0])
		assert.Equal(f.t, "once there is room", <-told, false)
		synctest.Wait()
	})
}

func TestChildrenOfTasksThatFillThePoolGetEnginesInTurn(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.fillPool()
		for i := range 2 * enginesThatFit {
			child := f.acquire("/a", fmt.Sprint("KEY=child", i), api.DepthVar+"=1")
			f.Release(f.acquire("/a", fmt.Sprint("KEY=grandchild", i), api.DepthVar+"=2"))
			f.Release(child)
		}
		assert.Equal(f.t, "engines", f.Size(), enginesThatFit+1+1)
	})
}

func TestAnEngineThatHangsAtItsStartHoldsOthersUpOnlyBriefly(t *testing.T) {
	withPool(t, func(f *fixture) {
		hang := make(chan struct{}, 1)
		hang <- struct{}{}
		freed := make(chan struct{})
		defer close(freed)
		f.driver.Boot = func() error {
			select {
			case <-hang:
				<-freed
			default:
			}
			return nil
		}
		f.acquireLater(f.t.Context(), "/a")
		began := time.Now()
		f.acquire("/a", "KEY=other")
		assert.Equal(f.t, "the wait", time.Since(began), f.config.Timing.StartTurn)
	})
}

func TestAPanicAtAnEnginesStartFailsOnlyThatStart(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.driver.Boot = func() error { panic("a bug") }
		_, err := f.Acquire(f.t.Context(), launchWith(), "/a", forRound)
		assert.Equal(f.t, "the error is the panic", panics.Caused(err), true)
		f.driver.Boot = nil
		f.acquire("/a")
	})
}

func TestAnEngineLingersForAsLongAsItsOwnCallerAsked(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.Release(f.acquire("/a"))
		brief, err := f.Acquire(f.t.Context(), launchWith("KEY=other"), "/a", ForRound(time.Second, func(bool) {}))
		assert.NoError(f.t, err)
		f.Release(brief)
		f.newEvents()
		time.Sleep(time.Second)
		f.expect("after a second", "end 2")
	})
}
