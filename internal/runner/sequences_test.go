package runner

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/memengine"
)

var sequenceCount = flag.Int("sequences", 40, "how many random sequences of commands to try")

var (
	drawnVerbs = []api.Verb{api.Send, api.Send, api.Queue, api.Cancel, api.Cancel, api.Retry, api.Recover}
	// drawnPauses put a command before, at and after the end of a stop or an answer, which each take a second.
	drawnPauses = []time.Duration{0, 0, 0, time.Second / 2, time.Second, 2 * time.Second}
)

// playAtRandom has rounds answer, work until they are stopped, be rejected, or end without proof.
func playAtRandom(random *rand.Rand) func(context.Context, []string) (task.Report, error) {
	return func(ctx context.Context, texts []string) (task.Report, error) {
		switch random.IntN(8) {
		case 0:
			return task.Report{Ending: task.Rejected}, nil
		case 1:
			return task.Report{}, errors.New("the stop is not proven")
		case 2, 3:
			time.Sleep(time.Second)
			return memengine.Answered("done"), nil
		}
		return workUntilStopped(ctx, texts)
	}
}

// give starts a new runner if the task's has exited, as the supervisor does.
func (f fixture) give(live liveTask, verb api.Verb) (liveTask, chan api.Receipt) {
	reply := make(chan api.Receipt, 1)
	request := Request{Command: api.Command{ID: api.NewID("cmd_"), TaskID: live.TaskID(), Verb: verb, Text: "more"}, Env: oneSlot, Reply: reply}
	if live.Enqueue(request) {
		return live, reply
	}
	revived := ForEndedTask(f.Services, *f.awaitEnd(live))
	revived.Enqueue(request)
	return run(revived), reply
}

func TestNoSequenceOfCommandsLeavesAnythingHeld(t *testing.T) {
	for seed := range uint64(*sequenceCount) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// A collection would close a lock's file that was forgotten, and so hide the fault.
			defer debug.SetGCPercent(debug.SetGCPercent(-1))
			withServices(t, func(f fixture) { f.tryRandomCommands(seed) })
		})
	}
}

func (f fixture) tryRandomCommands(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	f.driver.Play = playAtRandom(rand.New(rand.NewPCG(seed, 1)))
	var live liveTask
	if seed%2 == 0 {
		live = f.startWithLock()
	} else {
		live = f.start("work")
	}
	var receipts []chan api.Receipt
	for range 8 {
		pause := drawnPauses[random.IntN(len(drawnPauses))]
		verb := drawnVerbs[random.IntN(len(drawnVerbs))]
		time.Sleep(pause)
		f.t.Logf("after %v: %s", pause, verb)
		var receipt chan api.Receipt
		live, receipt = f.give(live, verb)
		receipts = append(receipts, receipt)
	}
	state := f.awaitEnd(live)
	for state.Status() == api.Orphaned {
		live, _ = f.give(live, api.Recover)
		state = f.awaitEnd(live)
	}
	synctest.Wait()
	for i, receipt := range receipts {
		assert.Equal(f.t, fmt.Sprint("receipts of command ", i+1), len(receipt), 1)
	}
	f.checkHoldsNothing(state)
}

func (f fixture) checkHoldsNothing(ended *task.State) {
	sessionLock, err := f.Sessions.Lock(ended.Session)
	assert.NoError(f.t, err)
	assert.NoError(f.t, sessionLock.Close())
	assert.Equal(f.t, "the slot and the lock are free", f.RequestSlot(ended, oneSlot).IsGranted(), true)
	// An engine retires only when it has no lease.
	time.Sleep(24 * time.Hour)
	assert.Equal(f.t, "engines a day later", f.Pool.Size(), 0)
}
