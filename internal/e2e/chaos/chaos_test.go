package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/api"
	"de-run/internal/proc"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/harness"
)

// The promises that TestChaos counts breaches of.
const (
	breachLost        = "tasks lost"
	breachTwice       = "prompts submitted twice"
	breachFalseOK     = "false ok"
	breachLateWork    = "work after a confirmed cancel or send"
	breachNeighbour   = "commands ended by a neighbour's stop"
	breachLock        = "two holders of a lock at once"
	breachLeft        = "processes left"
	breachUnexplained = "failures without a cause"
)

const (
	// A batch is tasks that run together, and one disturbance of what runs them.
	batchSize = 8
	// batchesPerHome keeps a long run's memory flat, since a home is audited and forgotten when it is full.
	batchesPerHome = 12
)

func TestChaos(t *testing.T) {
	began := time.Now()
	counted := &tally{counts: map[string]int{}}
	// The last batch is filled up, and the disturbances go round so that a short run has them all.
	batches := (*taskCount + batchSize - 1) / batchSize
	plan := make([]disturbance, batches)
	random := rand.New(rand.NewPCG(*seed, 0))
	for round := range slices.Chunk(plan, len(disturbances)) {
		for i, pick := range random.Perm(len(disturbances))[:len(round)] {
			round[i] = disturbances[pick]
		}
	}
	lanes := min(*laneCount, batches)
	if *realEngines {
		lanes = len(engines())
	}
	var taken atomic.Int64
	var runners sync.WaitGroup
	for lane := range lanes {
		engine := engines()[lane%len(engines())]
		runners.Go(func() {
			for int(taken.Load()) < batches {
				t.Run(engine.Name, func(t *testing.T) { fillHome(t, engine, plan, &taken, counted) })
			}
		})
	}
	runners.Wait()
	rate := float64(counted.counts["tasks"]) / time.Since(began).Seconds()
	t.Logf("seed %d\n%s\n%.1f tasks a second", *seed, counted, rate)
}

// fillHome runs the next batches of the plan in a new home, and audits them.
func fillHome(t *testing.T, engine kit.Engine, plan []disturbance, taken *atomic.Int64, counted *tally) {
	c := suite.Private(t, engine).InNewRepo("README", "chaos")
	runner := &batchRunner{fixture: fixture{Caller: c, tally: counted, notesDir: t.TempDir(), plainDir: c.InNewDir("plain").Dir, latency: &atomic.Int64{}}}
	runner.quotaPrompts = &sync.Map{}
	for range batchesPerHome {
		batch := int(taken.Add(1)) - 1
		if batch >= len(plan) {
			break
		}
		runner.runBatch(batch, plan[batch])
	}
	runner.finish()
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
	breaches := []string{breachLost, breachTwice, breachFalseOK, breachLateWork, breachNeighbour, breachLock, breachEarly, breachLeft, breachUnexplained}
	var names, lines []string
	for name := range t.counts {
		if !slices.Contains(breaches, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range append(names, breaches...) {
		lines = append(lines, fmt.Sprintf("%6d %s", t.counts[name], name))
	}
	return fmt.Sprintf("%s\nprocesses outlived a kill by at most %.1f s", strings.Join(lines, "\n"), t.slowest.Seconds())
}

// fixture is a home with one kind of engine, and what the callers in it share.
type fixture struct {
	harness.Caller
	tally *tally
	// notesDir is where tools and checks leave their own record.
	notesDir string
	// plainDir is outside git, where a task costs no snapshots.
	plainDir string
	// latency is how long the last command took: the time within which to kill one.
	latency *atomic.Int64
	// quotaPrompts has as its keys the prompts whose scripts spend a quota, which fails other tasks too.
	quotaPrompts *sync.Map
}

// batchRunner runs batches one after another in one home.
type batchRunner struct {
	fixture
	tasks   []*taskCaller
	steered []*steeredTask
}

func (b *batchRunner) runBatch(n int, d disturbance) {
	random := rand.New(rand.NewPCG(*seed, uint64(n+1)<<32))
	calm := make(chan struct{})
	var tasks []*taskCaller
	var callers sync.WaitGroup
	for i := n * batchSize; i < (n+1)*batchSize; i++ {
		task := b.newTask(i+1, d, calm)
		tasks = append(tasks, task)
		callers.Go(task.run)
	}
	callers.Go(b.newPlan(n, d, calm).run)
	b.tasks = append(b.tasks, tasks...)
	b.startSteeredTasks(n, d, calm, &callers)
	var over atomic.Bool
	go func() {
		callers.Wait()
		over.Store(true)
	}()
	defer callers.Wait()
	defer close(calm)
	if d.victim == "" {
		return
	}
	// Most disturbances come among running rounds, and some while the tasks are getting ready.
	calls := random.IntN(2 * batchSize)
	await(func() bool {
		made := 0
		for _, task := range tasks {
			made += task.calls()
		}
		return over.Load() || made >= calls && len(b.processes(d.victim)) > 0
	})
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	// A supervisor that lost the race for the lock looks like the real one until it leaves.
	if victims := b.processes(d.victim); len(victims) > 0 {
		b.tally.add("disturbances: "+d.name, 1)
		d.strike(b, victims, time.Duration(200+random.IntN(2000))*time.Millisecond)
	}
}

// finish audits last, which gives work that should have stopped the most time to show.
func (b *batchRunner) finish() {
	listing := harness.RunJSON[api.Listing](b.Caller, 0, "list")
	hasLateWork := len(listing.Active)+len(listing.Attention) > 0
	for _, task := range b.tasks {
		if hasLateWork {
			task.awaitLateWork()
		}
	}
	b.Run(0, "shutdown")
	if !await(func() bool { return len(b.processes("")) == 0 }) {
		b.breach(breachLeft, "after shutdown: %v", b.processes(""))
	}
	for _, task := range b.tasks {
		task.audit()
	}
	b.auditLocks()
	b.auditSteeredTasks()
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
