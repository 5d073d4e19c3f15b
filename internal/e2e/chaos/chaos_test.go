package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/proc"
	"de-run/internal/testkit/harness"
)

// The promises that TestChaos counts breaches of.
const (
	breachLost        = "tasks lost"
	breachTwice       = "prompts submitted twice"
	breachFalseOK     = "false ok"
	breachLateWork    = "work after a confirmed cancel or send"
	breachLeft        = "processes left"
	breachUnexplained = "failures without a cause"
)

// A batch is tasks that run together, and one kill of the processes that run them.
const batchSize = 8

type kill struct {
	name string
	// victim is the first argument of the processes to kill.
	victim string
	signal syscall.Signal
}

var kills = []kill{
	{name: "kill -9 of the supervisor", victim: proc.RoleSupervisor, signal: syscall.SIGKILL},
	{name: "kill -9 of the engine", victim: "serve", signal: syscall.SIGKILL},
	{name: "SIGTERM of the supervisor", victim: proc.RoleSupervisor, signal: syscall.SIGTERM},
	{name: "no kill"},
}

func TestChaos(t *testing.T) {
	counted := &tally{counts: map[string]int{}}
	// The last batch is filled up, and the kills go round so that four batches have them all.
	batches := (*taskCount + batchSize - 1) / batchSize
	plan := make([]kill, batches)
	random := rand.New(rand.NewPCG(*seed, 0))
	for round := range slices.Chunk(plan, len(kills)) {
		for i, pick := range random.Perm(len(kills))[:len(round)] {
			round[i] = kills[pick]
		}
	}
	var runners sync.WaitGroup
	for n, engine := range engines() {
		runners.Go(func() {
			t.Run(engine.Name, func(t *testing.T) {
				c := suite.Private(t, engine).InNewRepo("README", "chaos")
				runner := &batchRunner{fixture: fixture{Caller: c, tally: counted, notesDir: t.TempDir(), latency: &atomic.Int64{}}}
				for batch := n; batch < batches; batch += len(engines()) {
					runner.runBatch(batch, plan[batch])
				}
				runner.finish()
			})
		})
	}
	runners.Wait()
	t.Logf("seed %d\n%s", *seed, counted)
}

// tally counts what was done and what went wrong.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	// slowest is the longest that processes outlived a kill.
	slowest time.Duration
}

func (t *tally) add(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
}

func (t *tally) String() string {
	breaches := []string{breachLost, breachTwice, breachFalseOK, breachLateWork, breachLeft, breachUnexplained}
	var names, lines []string
	for name := range t.counts {
		if !slices.Contains(breaches, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range append(names, breaches...) {
		lines = append(lines, fmt.Sprintf("%5d %s", t.counts[name], name))
	}
	return fmt.Sprintf("%s\nprocesses outlived a kill by at most %.1f s", strings.Join(lines, "\n"), t.slowest.Seconds())
}

// fixture is a home with one kind of engine, and what the callers in it share.
type fixture struct {
	harness.Caller
	tally *tally
	// notesDir is where tools and checks leave their own record.
	notesDir string
	// latency is how long the last command took: the time within which to kill one.
	latency *atomic.Int64
}

// batchRunner runs batches one after another in one home.
type batchRunner struct {
	fixture
	tasks []*taskCaller
}

func (b *batchRunner) runBatch(n int, k kill) {
	random := rand.New(rand.NewPCG(*seed, uint64(n+1)<<32))
	var tasks []*taskCaller
	var callers sync.WaitGroup
	for i := n * batchSize; i < (n+1)*batchSize; i++ {
		task := b.newTask(i+1, k)
		tasks = append(tasks, task)
		callers.Go(task.run)
	}
	b.tasks = append(b.tasks, tasks...)
	var over atomic.Bool
	go func() {
		callers.Wait()
		over.Store(true)
	}()
	defer callers.Wait()
	if k.victim == "" {
		return
	}
	// Most kills come among running rounds, and some while the tasks are getting ready.
	calls := random.IntN(2 * batchSize)
	await(func() bool {
		made := 0
		for _, task := range tasks {
			made += task.calls()
		}
		return over.Load() || made >= calls && len(b.processes(k.victim)) > 0
	})
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	b.killAndAwait(k)
}

// killAndAwait kills the victim, and sees that all that ran under its victim ends without help.
func (b *batchRunner) killAndAwait(k kill) {
	// A supervisor that lost the race for the lock looks like the real one until it leaves.
	for _, victim := range b.processes(k.victim) {
		mustEnd := b.descendants(victim)
		began := time.Now()
		if syscall.Kill(victim, k.signal) != nil {
			continue
		}
		b.tally.add("kills: "+k.name, 1)
		if !await(func() bool { return !slices.ContainsFunc(mustEnd, proc.Identity.Alive) }) {
			b.breach(breachLeft, "after %s: %v", k.name, slices.DeleteFunc(mustEnd, func(p proc.Identity) bool { return !p.Alive() }))
		}
		b.tally.mu.Lock()
		b.tally.slowest = max(b.tally.slowest, time.Since(began))
		b.tally.mu.Unlock()
	}
}

// finish audits last, which gives work that should have stopped the most time to show.
func (b *batchRunner) finish() {
	for _, task := range b.tasks {
		task.awaitLateWork()
	}
	b.Run(0, "shutdown")
	if !await(func() bool { return len(b.processes("")) == 0 }) {
		b.breach(breachLeft, "after shutdown: %v", b.processes(""))
	}
	for _, task := range b.tasks {
		task.audit()
	}
}

func (f fixture) breach(promise, format string, args ...any) {
	f.tally.add(promise, 1)
	f.T.Errorf("%s: %s", promise, fmt.Sprintf(format, args...))
}

// await is harness.Eventually for any goroutine: it returns false where that would end the test.
func await(met func() bool) bool {
	for limit := time.Now().Add(harness.WaitLimit); !met(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			return false
		}
	}
	return true
}

// processes lists this home's processes, known by their environment: those with the first argument, or all.
func (b *batchRunner) processes(argument string) (pids []int) {
	all, err := process.Pids()
	if err != nil {
		b.T.Error(err)
	}
	for _, pid := range all {
		p := &process.Process{Pid: pid}
		// An error means that it has ended.
		if args, _ := p.CmdlineSlice(); argument != "" && (len(args) < 2 || args[1] != argument) {
			continue
		}
		if env, _ := p.Environ(); int(pid) != os.Getpid() && slices.Contains(env, "HOME="+b.Home.Dir) {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// descendants includes the process itself.
func (b *batchRunner) descendants(root int) (found []proc.Identity) {
	children := map[int][]int{}
	for _, pid := range b.processes("") {
		parent, _ := (&process.Process{Pid: int32(pid)}).Ppid()
		children[int(parent)] = append(children[int(parent)], pid)
	}
	for next := []int{root}; len(next) > 0; next = append(next[1:], children[next[0]]...) {
		created, _ := (&process.Process{Pid: int32(next[0])}).CreateTime()
		found = append(found, proc.Identity{PID: next[0], Created: created})
	}
	return found
}
