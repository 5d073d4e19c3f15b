package chaos

import (
	"slices"
	"syscall"
	"time"

	"de-run/internal/proc"
)

// disturbance is what befalls a batch.
type disturbance struct {
	name string
	// victim is the first argument of the processes that it strikes.
	victim string
	// strike returns when the disturbance is over. One that passes by itself lasts for the time given.
	strike func(b *batchRunner, victims []int, lasting time.Duration)
	// These say which failures it explains.
	endsProcesses, freezes, fillsDisk bool
}

var disturbances = slices.Concat([]disturbance{
	{name: "kill -9 of the supervisor", victim: proc.RoleSupervisor, strike: signal(syscall.SIGKILL), endsProcesses: true},
	{name: "kill -9 of the engine", victim: "serve", strike: signal(syscall.SIGKILL), endsProcesses: true},
	{name: "SIGTERM of the supervisor", victim: proc.RoleSupervisor, strike: signal(syscall.SIGTERM), endsProcesses: true},
	{name: "a supervisor frozen for a while", victim: proc.RoleSupervisor, strike: freezeForAWhile},
	{name: "a supervisor frozen until shutdown --force", victim: proc.RoleSupervisor, strike: freezeUntilForced, endsProcesses: true, freezes: true},
	{name: "none"},
}, disturbancesOfThisSystem)

func signal(which syscall.Signal) func(*batchRunner, []int, time.Duration) {
	return func(b *batchRunner, victims []int, _ time.Duration) {
		for _, victim := range victims {
			mustEnd := b.descendants(victim)
			if syscall.Kill(victim, which) == nil {
				b.awaitEndOf(mustEnd, which.String())
			}
		}
	}
}

// signalAll passes over a victim that has ended meanwhile.
func signalAll(victims []int, which syscall.Signal) {
	for _, victim := range victims {
		_ = syscall.Kill(victim, which)
	}
}

func freezeForAWhile(_ *batchRunner, victims []int, lasting time.Duration) {
	signalAll(victims, syscall.SIGSTOP)
	time.Sleep(lasting)
	signalAll(victims, syscall.SIGCONT)
}

func freezeUntilForced(b *batchRunner, victims []int, _ time.Duration) {
	signalAll(victims, syscall.SIGSTOP)
	var mustEnd []proc.Identity
	for _, victim := range victims {
		mustEnd = append(mustEnd, b.descendants(victim)...)
	}
	out := b.Try("shutdown", "--force")
	if out.Code != 0 {
		b.breach(breachUnexplained, "shutdown --force: %+v", out)
	}
	// A victim that did not hold the lock was none of the shutdown's business.
	signalAll(victims, syscall.SIGCONT)
	b.awaitEndOf(mustEnd, "shutdown --force")
}

// awaitEndOf sees that all that ran under a victim ends without help.
func (b *batchRunner) awaitEndOf(mustEnd []proc.Identity, cause string) {
	began := time.Now()
	if !await(func() bool { return !slices.ContainsFunc(mustEnd, proc.Identity.Alive) }) {
		b.breach(breachLeft, "after %s: %v", cause, slices.DeleteFunc(mustEnd, func(p proc.Identity) bool { return !p.Alive() }))
	}
	b.tally.mu.Lock()
	defer b.tally.mu.Unlock()
	b.tally.slowest = max(b.tally.slowest, time.Since(began))
}
