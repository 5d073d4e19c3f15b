package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/memengine"
	"de-run/internal/timing"
	"de-run/internal/turns"
)

const (
	linger         = time.Hour
	enginesThatFit = 4
)

var forRound = ForRound(linger, func(bool) {})

// fixture is a pool of engines in memory, on a clock that only the test moves.
type fixture struct {
	*Pool
	t      *testing.T
	driver *memengine.Driver
	// seen counts the driver's events that expect has passed.
	seen int
}

func withPool(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		driver := &memengine.Driver{}
		p := New(Config{
			Drivers: engine.Drivers{driver},
			Start: func(ctx context.Context, driver engine.Driver, launch engine.Launch) (engine.Process, error) {
				return driver.Start(ctx, launch, engine.Host{})
			},
			KeepAlive: func() func() { return func() {} },
			Turns:     turns.New(),
			Timing:    timing.Default().Pool,
			Log:       slog.New(slog.DiscardHandler),

			MemoryBudgetMB: enginesThatFit * turns.EngineMB,
		})
		defer p.ShutDown()
		test(&fixture{Pool: p, t: t, driver: driver})
	})
}

func launchWith(env ...string) engine.Launch {
	return engine.Launch{Engine: api.Engine{Name: memengine.Name}, Env: env}
}

func (f *fixture) acquire(dir string, env ...string) *Lease {
	f.t.Helper()
	lease, err := f.Acquire(f.t.Context(), launchWith(env...), dir, forRound)
	assert.NoError(f.t, err)
	return lease
}

// acquireLater returns once the request has its lease, or is waiting. A request that fails gives nil.
func (f *fixture) acquireLater(ctx context.Context, dir string, env ...string) chan *Lease {
	acquired := make(chan *Lease, 1)
	go func() {
		lease, _ := f.Acquire(ctx, launchWith(env...), dir, forRound)
		acquired <- lease
	}()
	synctest.Wait()
	return acquired
}

// newEvents returns what has happened to the engines since it was last called.
func (f *fixture) newEvents() []string {
	synctest.Wait()
	events := f.driver.Events()[f.seen:]
	f.seen += len(events)
	return events
}

func (f *fixture) expect(what string, want ...string) {
	f.t.Helper()
	assert.Equal(f.t, what, fmt.Sprintf("%q", f.newEvents()), fmt.Sprintf("%q", want))
}

func (f *fixture) fillEngine() (leases []*Lease) {
	for i := range maxDirectories {
		leases = append(leases, f.acquire(fmt.Sprint("/full", i)))
	}
	f.newEvents()
	return leases
}

func TestEqualLaunchesShareAnEngineUntilItHasLingered(t *testing.T) {
	withPool(t, func(f *fixture) {
		first, second := f.acquire("/a"), f.acquire("/a")
		other := f.acquire("/a", "KEY=other")
		f.expect("three leases", "start 1", "load 1 /a", "start 2", "load 2 /a")
		f.Release(first)
		f.Release(second)
		time.Sleep(linger - time.Second)
		f.expect("while it lingers", "unload 1 /a")
		time.Sleep(time.Second)
		f.expect("after that", "end 1")
		f.Release(other)
	})
}

func TestAnEngineThatOnlyListedModelsIsNotKept(t *testing.T) {
	withPool(t, func(f *fixture) {
		lease, err := f.Acquire(f.t.Context(), launchWith(), "/a", ForLookup())
		assert.NoError(f.t, err)
		f.Release(lease)
		f.expect("events", "start 1", "load 1 /a", "end 1")
	})
}

func TestAStaleEngineTakesNoNewWorkAndEndsWithItsLast(t *testing.T) {
	for _, changed := range []string{"GLOBAL=2", "PROJECT=2"} {
		withPool(t, func(f *fixture) {
			old := f.acquire("/a")
			f.acquire("/a", changed)
			f.expect(changed, "start 1", "load 1 /a", "start 2", "load 2 /a")
			f.Release(old)
			f.expect("after its last round", "end 1")
		})
	}
}

func TestANewLoginDisturbsNoRound(t *testing.T) {
	withPool(t, func(f *fixture) {
		first := f.acquire("/a")
		second := f.acquire("/a", "LOGIN=2")
		f.expect("beside a round", "start 1", "load 1 /a", "refresh 1 /a")
		f.Release(first)
		f.Release(second)
		f.acquire("/a", "LOGIN=2")
		f.expect("when the directory is idle", "unload 1 /a", "load 1 /a")
	})
}

func TestTasksThatArriveTogetherDoNotHoldAnOldLogin(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.Release(f.acquire("/a"))
		f.acquire("/elsewhere")
		f.newEvents()
		w := wish{driver: f.driver, launch: launchWith("LOGIN=2"), dir: "/a"}
		var leases []*Lease
		for range 2 {
			lease, err := f.reserve(f.t.Context(), w)
			assert.NoError(f.t, err)
			leases = append(leases, lease)
		}
		for _, lease := range leases {
			assert.NoError(f.t, f.load(f.t.Context(), lease, forRound))
		}
		f.expect("events", "unload 1 /a", "load 1 /a")
	})
}

func TestNoRoundRunsWhereAnUnloadMayStillCome(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.driver.UnloadErr = errors.New("no reply")
		f.Release(f.acquire("/a"))
		assert.Equal(f.t, "the engine", f.acquire("/a", "LOGIN=2").Process.Info().PID, 2)
	})
}

func TestOnlyAFewIdleDirectoriesStayLoaded(t *testing.T) {
	withPool(t, func(f *fixture) {
		for _, dir := range []string{"/a", "/b", "/c"} {
			f.Release(f.acquire(dir))
			time.Sleep(time.Millisecond)
		}
		f.expect("events", "start 1", "load 1 /a", "load 1 /b", "load 1 /c", "unload 1 /a")
	})
}

func TestOnlyAFullEngineWithBriefRoundsIsWaitedFor(t *testing.T) {
	brief := timing.Default().Pool.BriefRound
	withPool(t, func(f *fixture) {
		leases := f.fillEngine()
		next := f.acquireLater(f.t.Context(), "/next")
		f.expect("while the rounds are brief")
		f.acquire("/theirs", "KEY=other")
		f.expect("another caller does not wait", "start 2", "load 2 /theirs")
		for _, lease := range leases {
			f.Release(lease)
		}
		<-next
		events := f.newEvents()
		assert.Equal(f.t, "the last events", events[len(events)-3:], []string{"end 1", "start 3", "load 3 /next"})
	})
	withPool(t, func(f *fixture) {
		f.fillEngine()
		began := time.Now()
		f.acquire("/next")
		assert.Equal(f.t, "the wait for rounds that turn out long", time.Since(began), brief)
	})
	withPool(t, func(f *fixture) {
		f.fillEngine()
		time.Sleep(brief)
		began := time.Now()
		f.acquire("/next")
		assert.Equal(f.t, "the wait for rounds that are long already", time.Since(began), 0)
	})
	withPool(t, func(f *fixture) {
		f.acquire("/a")
		began := time.Now()
		f.acquire("/a", "GLOBAL=2")
		assert.Equal(f.t, "the wait for an engine that is only stale", time.Since(began), 0)
	})
}

func (f *fixture) takeAllRoom() (leases []*Lease) {
	for i := range enginesThatFit {
		leases = append(leases, f.acquire("/a", fmt.Sprint("KEY=", i)))
	}
	f.newEvents()
	return leases
}

func TestWithNoRoomAnIdleEngineGivesWayToThoseWhoWait(t *testing.T) {
	withPool(t, func(f *fixture) {
		leases := f.takeAllRoom()
		first := f.acquireLater(f.t.Context(), "/a", "KEY=new")
		second := f.acquireLater(f.t.Context(), "/a", "KEY=new")
		f.expect("while all are busy")
		f.Release(leases[1])
		f.expect("both get one engine", "end 2", "start 5", "load 5 /a")
		assert.Equal(f.t, "the same process", (<-first).Process == (<-second).Process, true)
	})
}

func TestAWaiterThatGivesUpLeavesNoRoomTaken(t *testing.T) {
	withPool(t, func(f *fixture) {
		leases := f.takeAllRoom()
		ctx, giveUp := context.WithCancel(f.t.Context())
		gaveUp := f.acquireLater(ctx, "/a", "KEY=gone")
		giveUp()
		assert.Equal(f.t, "it has no lease", <-gaveUp == nil, true)
		f.Release(leases[0])
		f.expect("no engine is ended for it")
		f.acquire("/a", "KEY=new")
		f.expect("the next", "end 1", "start 5", "load 5 /a")
	})
}

func TestEnginesStartOneAtATime(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.driver.Boot = func() error {
			time.Sleep(time.Second)
			return nil
		}
		began := time.Now()
		first, second := f.acquireLater(f.t.Context(), "/a"), f.acquireLater(f.t.Context(), "/a", "KEY=other")
		<-first
		<-second
		assert.Equal(f.t, "the time for both", time.Since(began), 2*time.Second)
	})
}

func TestOnlyAnEngineThatExitsEarlyIsStartedOnceMore(t *testing.T) {
	for failure, wantTries := range map[error]int{engine.ErrExitedEarly: 2, errors.New("too old"): 1} {
		withPool(t, func(f *fixture) {
			tries := 0
			f.driver.Boot = func() error {
				tries++
				return failure
			}
			_, err := f.Acquire(f.t.Context(), launchWith(), "/a", forRound)
			assert.Equal(f.t, "the error is the start's", errors.Is(err, failure), true)
			synctest.Wait()
			assert.Equal(f.t, "tries and engines", []int{tries, f.Size()}, []int{wantTries, 0})
		})
	}
}

func TestAnEngineThatDiedIsReplaced(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.Release(f.acquire("/a"))
		f.driver.Process(1).End()
		f.acquire("/a")
		f.expect("events", "start 1", "load 1 /a", "end 1", "start 2", "load 2 /a")
	})
}

func TestOnlyTheEnginesEndProvesAQuarantinedRoundOver(t *testing.T) {
	withPool(t, func(f *fixture) {
		stuck, neighbour := f.acquire("/a"), f.acquire("/b")
		tag := stuck.Process.Info().Tag
		f.BeginRound(stuck)
		ended := f.Quarantine(stuck)
		assert.Equal(f.t, "refused beside a neighbour", f.AwaitQuarantined(tag) != nil, true)
		assert.Equal(f.t, "new work goes elsewhere", f.acquire("/a").Process.Info().PID, 2)
		assert.Equal(f.t, "the directory was unloaded", slices.Contains(f.newEvents(), "unload 1 /a"), false)
		f.Release(neighbour)
		<-ended
		assert.NoError(f.t, f.AwaitQuarantined(tag))
	})
}

func TestShutDownEndsEveryEngineAndEveryWait(t *testing.T) {
	withPool(t, func(f *fixture) {
		f.takeAllRoom()
		waiter := f.acquireLater(f.t.Context(), "/a", "KEY=new")
		f.ShutDown()
		assert.Equal(f.t, "the waiter has no lease", <-waiter == nil, true)
		assert.Equal(f.t, "engines", f.Size(), 0)
		_, err := f.Acquire(f.t.Context(), launchWith(), "/a", forRound)
		assert.Equal(f.t, "a later request is refused", errors.Is(err, ErrShutDown), true)
	})
}
